import io
import re
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import xarray as xr
from matplotlib import pyplot
from matplotlib.text import Text

import eqsmith
from eqsmith import datasets
from eqsmith.errors import InputError
from eqsmith.model import Domain
from eqsmith.results import load
from eqsmith.results.captions import Captions
from eqsmith.results.plots import KINDS
from eqsmith.results.replay import Replay
from eqsmith.selection.outcome import Doubt, DoubtKind, Outcome

HOSTILE = r"</p><script>$\frac{$&"


@pytest.fixture(autouse=True)
def headless():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def drawn_words(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())


def caption(result):
    return Captions(Replay(result)).of_figure(range(len(result.preview.runs)))


@pytest.fixture(scope="module")
def doses():
    """A hidden store g empties into c, which each run clears at its own rate."""
    t, rng, runs = np.linspace(0, 12, 25), np.random.default_rng(0), []
    for k in (0.1, 0.2, 0.3):
        c = 5 / (1 - k) * (np.exp(-k * t) - np.exp(-t)) + rng.normal(0, 0.01, 25)
        runs.append(xr.Dataset({"c": ("t", c)}, {"t": t}))
    return eqsmith.fit(["c_t = g - k*c", "g_t = -g"], runs, per_run="k")


def hostile(make):
    doubt = Doubt(DoubtKind.MARGINAL, "y", HOSTILE, HOSTILE)
    t = np.linspace(0, 1, 30)
    result = make.build(
        Domain(("y",), "t"),
        {"t": t},
        {"y": np.exp(-t)},
        {"y_t": {"y": -1.0}},
        findings={"doubts": (doubt,)},
        notes=(HOSTILE,),
        units={"y": HOSTILE, "t": HOSTILE},
    )
    return replace(result, settings={HOSTILE: HOSTILE})


def test_every_kind_of_problem_has_a_comparison(any_result):
    shown = drawn_words(any_result.plot("simulation"))
    assert all(name in shown for name in any_result.domain.modelled)


def test_the_overview_has_every_panel_and_is_known_to_pyplot(make):
    figure = make.burgers().plot()
    shown = drawn_words(figure)
    for title in ("u_t = -1.000*u*u_x", "simulation − data", "Pareto", "Singular", "Progress"):
        assert title in shown
    assert pyplot.gcf() is figure


def test_panels_show_the_recorded_figures(make):
    result = make.burgers()
    figures = result.diagnostics["u"]
    for kind, values in {
        "front": [entry.error for entry in result.front],
        "singular_values": figures.singular_values,
        "progress": figures.progress,
    }.items():
        np.testing.assert_array_equal(result.plot(kind).axes[0].lines[0].get_ydata(), values)
    bars = result.plot("contributions").axes[0].patches
    assert tuple(bar.get_width() for bar in bars) == figures.contributions


def test_absent_figures_and_impossible_simulations_are_explained(make):
    result = make.static()
    bare = replace(result, outcome=Outcome(result.equations, ()))
    assert "static problem" in drawn_words(bare.plot())
    assert "No search recorded any" in drawn_words(bare.plot("front"))


def test_a_blow_up_is_shown_as_far_as_it_went(make):
    result = make.blow_up()
    replayed = Replay(result).simulation(0)
    reached = replayed.times[np.isfinite(replayed.mean["y"])]
    assert 0.8 < reached[-1] < 1.01
    shown = drawn_words(result.plot("simulation"))
    assert "The simulation stops at t = " in shown
    assert "RMS error" not in shown


@pytest.mark.parametrize(
    ("case", "sizes"),
    [
        ("burgers", (300, 4096)),
        ("oscillator", (300_000,)),
        ("forced", ()),
        ("wave", (8001, 64)),
        ("plane", (30, 160)),
    ],
)
def test_the_simulation_of_a_reopened_preview_follows_the_data(make, case, sizes, tmp_path):
    getattr(make, case)(*sizes).save(tmp_path / "r.json")
    result = load(tmp_path / "r.json")
    replayed, (run,) = Replay(result).simulation(0), result.preview.runs
    assert not replayed.trouble
    for name in result.domain.modelled:
        assert np.abs(replayed.misses(run, name)).max() < 0.01 * np.abs(run.fields[name]).max()


def test_noise_and_gaps_do_not_derail_the_simulation(make):
    t = np.linspace(0, 10, 400)
    x = np.cos(2 * t) + 0.02 * np.random.default_rng(0).normal(size=400)
    x[[0, 50]] = np.nan
    result = make.build(Domain(("x",), "t"), {"t": t}, {"x": x}, {"x_tt": {"x": -4.0}})
    simulated = Replay(result).simulation(0).mean["x"]
    assert np.abs(simulated - np.cos(2 * t[1:])).max() < 0.05


def test_users_text_is_not_read_as_a_formula(make):
    assert r"\$\frac{\$" in drawn_words(hostile(make).plot("simulation"))


def test_unknown_kinds_and_fields_list_the_valid_ones(make):
    with pytest.raises(InputError, match="overview, simulation, phase"):
        make.burgers().plot("pareto")
    with pytest.raises(InputError, match="Choose from u"):
        make.burgers().plot(fields="w")
    with pytest.raises(InputError, match="keeps the runs 1 to 1"):
        make.burgers().plot(runs=0)
    assert not pyplot.get_fignums()


def test_the_report_is_one_escaped_file_that_needs_nothing_else(make, tmp_path):
    hostile(make).report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert page.count("&lt;script&gt;") == 7
    assert re.findall(r'(?:src|href)="(\w+):', page) == ["data"] * 6
    assert not pyplot.get_fignums()


def test_the_notebook_view_is_well_formed_and_typeset(any_result):
    view = ElementTree.fromstring(any_result._repr_html_().replace("<wbr>", ""))
    shown = ["".join(line.itertext()) for line in view.findall("p[@class='equation']")]
    assert [line[0] for line in shown] == [
        {"phi": "φ"}.get(name, name) for name in any_result.domain.modelled
    ]
    assert all(doubt.remedy in "".join(view.itertext()) for doubt in any_result.doubts)


def test_the_error_of_the_simulation_is_set_beside_the_noise(make):
    t = np.linspace(0, 10, 400)
    x = np.cos(2 * t) + np.random.default_rng(0).normal(0, 0.001, 400)
    result = make.build(Domain(("x",), "t"), {"t": t}, {"x": x}, {"x_tt": {"x": -4.0}})
    assert caption(result).endswith("error is 0.14% of the spread (noise alone gives 0.14%).")


def test_long_tick_labels_do_not_overlap(make):
    t = np.arange(1900.0, 1921)
    result = make.build(Domain(("y",), "t"), {"t": t}, {"y": t - 1900}, {"y_t": {"1": 1.0}})
    figure = result.plot("simulation")
    figure.draw_without_rendering()
    for axes in figure.axes:
        boxes = [label.get_window_extent() for label in axes.get_xticklabels()]
        assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


@pytest.mark.parametrize("kind", KINDS[2:])
def test_every_kind_draws_a_fit_or_says_why_not(doses, kind):
    figure = doses.plot(kind)
    assert drawn_words(figure)
    assert figure.axes[0].has_data() == (kind in ("phase", "by_run", "contributions"))


def test_the_overview_of_a_fit_has_every_run_and_no_empty_panel(doses):
    shown = drawn_words(doses.plot())
    for words in ("Run 3: error", "g (hidden)", "All 3 runs, in full", "Parameters by run"):
        assert words in shown
    assert "Pareto" not in shown
    assert "1 of the 3 runs" in drawn_words(doses.plot("simulation", runs=2))


def test_hidden_fields_are_given_by_run_also_after_saving(doses, make, tmp_path):
    doses.save(tmp_path / "r.json")
    courses = load(tmp_path / "r.json").hidden
    assert [list(course) for course in courses] == [["g"]] * 3
    for course in courses:
        np.testing.assert_allclose(course.g, 5 * np.exp(-course.t), atol=0.06)
    assert make.forced().hidden == ()


def test_the_report_has_parameters_alternatives_and_costs(doses, tmp_path):
    rival = replace(doses.outcome, probability=0.25, costs={HOSTILE: 4.5})
    outcome = replace(doses.outcome, probability=0.75, costs={"terms": 2}, alternatives=(rival,))
    result = replace(doses, outcome=outcome)
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    for cell in (*result.parameters["k"].by_run, result.parameters["k"].value):
        assert f"<td>{cell:#.4g}</td>" in page
    assert "<td>25%</td>" in page
    assert "<td>total</td><td>2.00</td><td>4.50</td>" in page
    assert [bar.get_width() for bar in result.plot("alternatives").axes[0].patches] == [0.75, 0.25]


def test_the_error_covers_a_flaw_late_in_a_long_record(make):
    t = np.linspace(0, 2000, 20_000)
    f = np.sin(t)
    y = (np.sin(t) - np.cos(t)) / 2 * np.where(t > 1500, 1.2, 1)
    domain = Domain(("y", "f"), "t", inputs=("f",))
    result = make.build(domain, {"t": t}, {"y": y, "f": f}, {"y_t": {"y": -1.0, "f": 1.0}})
    assert "the RMS error is 9.5% of the spread" in caption(result)


def test_no_error_is_quoted_for_a_part_of_the_record(make):
    t = np.arange(200_000.0)
    result = make.build(Domain(("x",), "t"), {"t": t}, {"x": np.cos(t / 2)}, {"x_t": {}})
    assert "cut short to 125,000 of 200,000" in caption(result)
    assert "No error is given" in caption(result)


def test_chaos_is_drawn_as_a_forecast_and_not_as_a_steered_fit():
    laws = ["x_t = 10*(y - x)", "y_t = x*(r - z) - y", "z_t = x*y - 8/3*z"]
    result = eqsmith.fit(laws, datasets.add_noise(datasets.lorenz(), 0.01), start={"r": 28})
    words = caption(result)
    assert 1 < float(re.search(r"as in chaos.* for a time of ([\d.]+)\.", words)[1]) < 15
    assert float(re.search(r"RMS error is ([\d.]+)%", words)[1]) > 50


def test_the_given_edges_of_a_field_do_not_lower_its_error():
    t, x = np.linspace(0, 3, 8), np.linspace(0, 2, 6)
    u = np.exp(-0.2 * t[:, None]) * np.cos(x) + np.random.default_rng(0).normal(0, 0.02, (8, 6))
    result = eqsmith.fit("u_t = D*u_xx", xr.Dataset({"u": (("t", "x"), u)}, {"t": t, "x": x}))
    quoted = float(re.search(r"RMS error is ([\d.]+)%", caption(result))[1])
    assert quoted == pytest.approx(100 * result.diagnostics["u"].error, rel=0.03)


def test_a_version_1_file_still_plots():
    assert "RMS error" in drawn_words(load(Path(__file__).with_name("version_1.json")).plot())


def test_a_map_is_forecast_and_its_portrait_is_its_graph():
    x = [0.2]
    for _ in range(60):
        x.append(3.8 * x[-1] * (1 - x[-1]))
    result = eqsmith.fit("x(t + 1) = r*x*(1 - x)", xr.Dataset({"x": ("t", x)}, {"t": range(61)}))
    assert "Since this is a map, the line is a forecast" in caption(result)
    before, after = result.plot("phase").axes[0].lines[1].get_xydata()[1:].T
    np.testing.assert_allclose(after, 3.8 * before * (1 - before), atol=1e-4)


def test_a_run_that_begins_with_blanks_is_not_taken_for_chaos(make):
    t = np.linspace(0, 3, 40)
    y = np.where(t < 1.5, np.nan, np.exp(-t))
    result = make.build(Domain(("y",), "t"), {"t": t}, {"y": y}, {"y_t": {"y": -1.0}})
    shown = drawn_words(result.plot())
    assert "Over the whole record" in shown
    assert "opening" not in shown
