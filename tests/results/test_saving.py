import json
import os
import pickle
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eqsmith.errors import InputError
from eqsmith.model import Call, Constant, Coordinate, Equation, Factor, FieldAt, Term, Uncertainty
from eqsmith.results import load
from eqsmith.storage import write_atomically

VERSION_1 = Path(__file__).parent / "version_1.json"


@dataclass(frozen=True, eq=False)
class Delay(Factor):
    def values(self, sample):
        return 0.0


def test_a_result_reopens_whole(any_result, tmp_path):
    any_result.save(tmp_path / "r.json")
    reopened = load(tmp_path / "r.json")
    assert reopened == any_result
    assert (reopened.outcome, reopened.source) == (any_result.outcome, any_result.source)
    assert str(reopened) == str(any_result)
    for name, values in any_result.preview.runs[0].fields.items():
        np.testing.assert_array_equal(reopened.preview.runs[0].fields[name], values)


def test_results_differ_if_their_data_do_and_survive_pickling(make):
    assert make.burgers() != make.burgers(points=32)
    assert pickle.loads(pickle.dumps(make.burgers())) == make.burgers()


def test_custom_terms_and_infinite_figures_reopen(make, tmp_path):
    result = make.oscillator()
    delayed = Delay(FieldAt("x", (Call("+", (Coordinate("t"), Constant(-2.5))),)), cost=1.0)
    exact = Uncertainty(0.0, (1.0, 1.0), np.inf)
    law = Equation(result.equations[0].target, (Term.of(delayed),), (np.float64(1),), (exact,))
    result = replace(result, outcome=replace(result.outcome, equations=(law,)))
    result.save(tmp_path / "r.json")
    json.loads((tmp_path / "r.json").read_text(), parse_constant=pytest.fail)
    reopened = load(tmp_path / "r.json")
    assert reopened.equations == (law,)
    assert reopened.to_sympy() == result.to_sympy()
    assert type(reopened.equations[0].terms[0].factors[0]) is Factor


def test_a_version_1_file_still_opens():
    result = load(VERSION_1)
    assert result.equations[0].text == "x_tt = -4.0*x"
    assert result.equations[0].uncertainties[0].standard_error == 0.008
    assert result.doubts[0].relation.text == "x_t**2 = 4.0 - 4.0*x**2"
    assert result.source.units == {"x": "m", "t": "s"}
    (run,) = result.preview.runs
    np.testing.assert_allclose(run.fields["x"], np.cos(2 * run.axes["t"]), atol=1e-14)


def test_a_version_1_file_with_a_named_time_axis_opens(tmp_path):
    (tmp_path / "r.json").write_text(VERSION_1.read_text().replace('"t"', '"Time"'))
    result = load(tmp_path / "r.json")
    assert result.domain.time == "Time"
    assert result.equations[0].text == "x_tt = -4.0*x"
    assert result.doubts[0].relation.text == "x_t**2 = 4.0 - 4.0*x**2"
    simulated = result.simulate({"x": 1, "x_t": 0}, [0, 1])
    assert float(simulated["x"][-1]) == pytest.approx(np.cos(2))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "damaged, or is not"),
        (VERSION_1.read_bytes()[:900], "damaged, or is not"),
        (pickle.dumps([1.5]), "damaged, or is not"),
        (b"[" * 100_000, "damaged, or is not"),
        (b'{"equations": []}', "not a saved eqsmith result"),
        (b"[1]", "not a saved eqsmith result"),
        (b'{"format": "eqsmith-result", "version": 3}', "Upgrade eqsmith"),
        (b'{"format": "eqsmith-result"}', "no known format version"),
    ],
    ids=range(8),
)
def test_unusable_files_are_refused_by_name(content, cause, tmp_path):
    (tmp_path / "odd.json").write_bytes(content)
    with pytest.raises(InputError, match=rf"odd\.json.*{cause}"):
        load(tmp_path / "odd.json")


def test_an_absent_file_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match=r"absent\.json"):
        load(tmp_path / "absent.json")


def places(node):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


@settings(max_examples=150)
@given(st.data(), st.sampled_from([..., None, "w", "nan", -1, 0, 1e308, [], {}, [[]]]))
def test_a_file_damaged_anywhere_is_refused_or_still_usable(tmp_path_factory, data, damage):
    document = json.loads(VERSION_1.read_text())
    spots = list(places(document))
    parent, key = spots[data.draw(st.integers(0, len(spots) - 1))]
    if damage is ...:
        del parent[key]
    else:
        parent[key] = damage
    path = tmp_path_factory.getbasetemp() / "damaged.json"
    path.write_text(json.dumps(document))
    try:
        result = load(path)
    except InputError:
        return
    assert all([str(result), result.to_json(), result._repr_html_(), result.to_latex()])


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    write_atomically(tmp_path / "f", "θ")
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_atomically(tmp_path / "f", b"new")
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"f": "θ".encode()}


def test_writing_follows_a_link_and_keeps_permissions(tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to(tmp_path / "private")
    write_atomically(tmp_path / "link", b"new")
    assert (tmp_path / "private").read_bytes() == b"new"
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["absent/r.json", "."])
def test_a_place_that_cannot_be_written_is_an_input_error(name, tmp_path):
    with pytest.raises(InputError, match="Cannot write"):
        write_atomically(tmp_path / name, "text")


def test_a_relation_with_one_on_its_left_is_exported_and_reopened(make, tmp_path):
    result = make.oscillator()
    energy = make.equation(result.domain, "1", {"x**2": 1.0, "x_t**2": 0.25})
    doubts = (replace(result.doubts[0], relation=energy),)
    result = replace(result, outcome=replace(result.outcome, relations=(energy,), doubts=doubts))
    assert result.to_dict()["relations"][0]["field"] == "x"
    result.save(tmp_path / "r.json")
    assert load(tmp_path / "r.json").relations == (energy,)
