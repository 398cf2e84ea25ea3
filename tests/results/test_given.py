"""Real discoveries, saved and reopened, then used on data in every form that can be read."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import eqsmith
from eqsmith.model import Domain


def tank(first, hours, count, level=2.0):
    """level_t = -0.5*level + rain, by the day."""
    days = np.arange(count) * hours / 24
    rain = np.sin(days) + np.sin(2.7 * days)
    steady = sum((np.sin(w * days) / 2 - w * np.cos(w * days)) / (0.25 + w * w) for w in (1, 2.7))
    return pd.DataFrame(
        {
            "Date": pd.date_range(first, periods=count, freq=f"{hours}h"),
            "level [m]": steady + (level - steady[0]) * np.exp(-days / 2),
            "rain": rain,
        }
    )


@pytest.fixture(scope="module")
def dated(tmp_path_factory):
    path = tmp_path_factory.mktemp("dated") / "result.json"
    eqsmith.discover(tank("2020-03-01", 3, 200), inputs=["rain"]).save(path)
    return eqsmith.load(path)


def written(frame, path):
    frame.to_csv(path, index=False)
    return path


FORMS = {
    "frame": lambda frame, _: frame,
    "indexed": lambda frame, _: frame.set_index("Date"),
    "zoned": lambda frame, _: frame.assign(Date=frame["Date"].dt.tz_localize("UTC")),
    "other name": lambda frame, _: frame.rename(columns={"Date": "time"}),
    "path": written,
    "text": lambda frame, path: str(written(frame, path)),
    "arrays": lambda frame, _: {name: frame[name].to_numpy() for name in frame},
    "dataset": lambda frame, _: frame.set_index("Date").to_xarray(),
    "zoned dataset": lambda frame, _: (
        frame.set_axis(["Date", "level", "rain"], axis=1)
        .set_index("Date")
        .tz_localize("UTC")
        .tz_convert("Asia/Tokyo")
        .to_xarray()
    ),
    "tidy dataset": lambda frame, _: (
        frame.set_axis(["when", "level", "rain"], axis=1).set_index("when").to_xarray()
    ),
    "observations": lambda frame, _: eqsmith.read(frame, time_unit="min"),
    "state": lambda frame, _: eqsmith.data.read_state(frame, time_unit="yr"),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_run_with_other_dates_and_steps(dated, form, tmp_path):
    frame = tank("2023-07-09 06:00", 2, 60, level=-1.0)
    run, dates = form(frame, tmp_path / "run.csv"), frame["Date"]
    assert dated.validate(run).relative_error["level"] < 1e-4
    for initial, inputs in ((run, None), ({"level": -1.0}, run), (frame.iloc[0], run)):
        simulated = dated.simulate(initial, dates, inputs=inputs)
        np.testing.assert_allclose(simulated["level"], frame["level [m]"], atol=1e-4)
        np.testing.assert_array_equal(simulated["Date"], dates)


def test_zoned_coordinates_as_times_and_as_a_single_state(dated):
    frame = tank("2023-07-09", 2, 60)
    run = FORMS["zoned dataset"](frame, None)
    for times in (run["Date"], run.indexes["Date"], run.indexes["Date"].to_series()):
        simulated = dated.simulate(run.isel(Date=0), times, inputs=run)
        np.testing.assert_allclose(simulated["level"], frame["level [m]"], atol=1e-4)
        np.testing.assert_array_equal(simulated["Date"], frame["Date"])


def test_an_input_as_a_series(dated):
    frame = tank("2023-07-09", 2, 60).set_index("Date")
    for inputs in (frame["rain"], {"rain": frame["rain"].rename("mm")}):
        simulated = dated.simulate(frame.iloc[:1], frame.index, inputs=inputs)
        np.testing.assert_allclose(simulated["level"], frame["level [m]"], atol=1e-4)


def test_a_constant_input_in_a_table_is_kept(dated):
    frame = tank("2023-07-09", 24, 3).assign(rain=1.0)[["Date", "rain"]]
    level = dated.simulate({"level": 0}, frame["Date"], inputs=frame)["level"]
    np.testing.assert_allclose(level, 2 - 2 * np.exp(-np.arange(3) / 2), atol=1e-4)


def test_durations_and_other_units_of_time_are_converted(make):
    result, t = make.oscillator(), np.linspace(0, 3, 61)
    for name, times in (("t [ms]", 1000 * t), ("t", pd.to_timedelta(t, "s"))):
        run = pd.DataFrame({name: times, "x": np.sin(2 * t)})
        assert result.validate(run).relative_error["x"] < 1e-5
    simulated = result.simulate({"x": 1, "x_t": 0}, pd.to_timedelta([0, 500], "ms"))
    assert float(simulated["x"][-1]) == pytest.approx(np.cos(1))


@pytest.fixture(scope="module")
def culture(make):
    """N_t = -N + f, with N in g/L, f in mL and t in h."""
    t = np.linspace(0, 3, 31)
    domain = Domain(("N", "f"), "t", inputs=("f",))
    fields, laws = {"N": 1 + np.exp(-t), "f": np.ones_like(t)}, {"N_t": {"N": -1.0, "f": 1.0}}
    return make.build(domain, {"t": t}, fields, laws, units={"N": "g/L", "f": "mL", "t": "h"})


def create_run(**units):
    t, units = np.linspace(0, 2, 21), {"t": "h", "N": "g/L", "f": "mL"} | units
    values = {"t": t, "N": 1 + np.exp(-t), "f": np.ones_like(t)}
    return xr.Dataset({name: ("t", values[name], {"units": units[name]}) for name in values})


def create_table(run):
    return pd.DataFrame({f"{name} ({run[name].units})": run[name].values for name in run.variables})


UNIT_FORMS = {
    "dataset": lambda run: run,
    "table": create_table,
    "observations": lambda run: eqsmith.data.read_state(run),
    "data arrays": lambda run: {name: run[name].rename(None) for name in run},
    "data arrays and axis": lambda run: {name: run[name] for name in run.variables},
    "series": lambda run: dict(
        zip("Nf", (column for _, column in index_by_time(run).items()), strict=True)
    ),
}


def index_by_time(run):
    return create_table(run).set_index(f"t ({run.t.units})")


@pytest.mark.parametrize("form", UNIT_FORMS.values(), ids=UNIT_FORMS)
@pytest.mark.parametrize(("name", "unit"), [("N", "mg/L"), ("f", "L"), ("t", "min"), ("t", "wk")])
def test_other_units_are_refused(culture, form, name, unit):
    given, run = form(create_run(**{name: unit})), create_run()
    for call in (
        lambda: culture.predict(given, [0, 1], run),
        lambda: culture.simulate(given, [0, 1], inputs=run),
        lambda: culture.simulate({"N": 2}, [0, 1], inputs=given),
        lambda: culture.simulate(run, [0, 1], boundary=given),
        lambda: culture.rate_function(given),
    ):
        with pytest.raises(eqsmith.InputError, match=f"{name} is given in {unit}, but"):
            call()


@pytest.mark.parametrize("form", UNIT_FORMS.values(), ids=UNIT_FORMS)
def test_other_spellings_of_the_units_are_accepted(culture, form):
    given = form(create_run(N="g l-1", f="ml", t="Hours"))
    simulated = culture.simulate(given, [0, 1], inputs=given)
    assert float(simulated["N"][-1]) == pytest.approx(1 + np.exp(-1), rel=1e-4)


def test_units_of_times_arrays_rates_and_validation_runs_are_checked(culture, make):
    state = pd.DataFrame({"x [m]": [0.0], "x_t [m s-1]": [2.0]})
    simulated = make.oscillator().simulate(state, [0, 1])
    assert float(simulated["x"][-1]) == pytest.approx(np.sin(2))
    for unit, call in {
        "min": lambda: culture.simulate(create_run(), create_run(t="min").t),
        "mg/L": lambda: culture.simulate(create_run(N="mg/L").N.rename(None), [0, 1]),
        "L": lambda: culture.validate(create_run(f="L")),
        "wk": lambda: culture.validate(create_run(t="wk")),
        "cm/s": lambda: make.oscillator().simulate(
            state.set_axis(["x [m]", "x_t [cm/s]"], axis=1), [0, 1]
        ),
    }.items():
        with pytest.raises(eqsmith.InputError, match=f"is given in {unit}, but"):
            call()


def test_a_history_of_durations_is_converted_to_the_unit_of_the_model(culture):
    t = np.linspace(0, 2, 21)
    history = pd.DataFrame({"t": pd.to_timedelta(t, "h"), "N": 1 + np.exp(-t), "f": 1.0})
    simulated = culture.simulate(history, [1, 2])
    np.testing.assert_allclose(simulated["N"], 1 + np.exp([-1, -2]), rtol=1e-4)


def test_columns_have_the_roles_that_they_had_in_the_search(make, tmp_path):
    age, depth = np.linspace(0, 1, 11), np.linspace(0, np.pi, 41)
    x = np.exp(-age)[:, None] * np.sin(depth)
    axes, laws = {"age": age, "depth": depth}, {"x_t": {"x_depthdepth": 1.0}}
    result = make.build(Domain(("x",), "age", ("depth",)), axes, {"x": x}, laws)
    run = xr.Dataset({"x": (tuple(axes), x)}, axes).to_dataframe().reset_index()
    run = run[["x", "depth", "age"]]
    assert result.validate(run).relative_error["x"] < 1e-3
    start = run[run["age"] == 0].drop(columns="age")
    edges = str(written(run[run["depth"].isin(depth[[0, -1]])], tmp_path / "edges.csv"))
    np.testing.assert_allclose(result.simulate(start, age, edges)["x"], x, atol=1e-4)


def test_a_complex_start_is_split_as_the_data_were(make):
    t = np.linspace(0, 1, 20)
    laws = {"zRe_t": {"zIm": -1.0}, "zIm_t": {"zRe": 1.0}}
    fields = {"zRe": np.cos(t), "zIm": np.sin(t)}
    result = make.build(Domain(tuple(fields), "t"), {"t": t}, fields, laws)
    run = xr.Dataset({"z": ("t", 2j * np.exp(1j * t))}, {"t": t})
    assert max(result.validate(run).relative_error.values()) < 1e-6


def test_inputs_in_a_model_calendar(make, tmp_path):
    def forcing(days, since, calendar="360_day"):
        attrs = {"units": f"days since {since}-01-01", "calendar": calendar}
        return xr.Dataset({"f": ("t", days % 3600)}, {"t": ("t", days, attrs)})

    days = np.arange(90.0)
    data = eqsmith.read(forcing(days, 2000).assign(u=("t", days**2 / 2)), inputs="f")
    reading = {name: getattr(data, name) for name in ("units", "time_origin", "calendar")}
    built = make.build(data.domain, *vars(data.runs[0]).values(), {"u_t": {"f": 1.0}}, **reading)
    built.save(tmp_path / "a.json")
    result = eqsmith.load(tmp_path / "a.json")
    given = forcing(3600 + np.arange(400.0), 1990)
    given.to_netcdf(tmp_path / "f.nc")
    for inputs in (given, xr.decode_cf(given), tmp_path / "f.nc"):
        simulated = result.simulate({"u": 0}, ["2000-01-01", "2001-01-01"], inputs=inputs)
        assert float(simulated["u"][-1]) == pytest.approx(360**2 / 2, rel=1e-5)
    with pytest.raises(eqsmith.InputError, match="noleap calendar"):
        result.simulate({"u": 0}, [0, 1], inputs=forcing(days, 2000, "noleap"))


def test_an_initial_rate_has_the_subscript_t(make, tmp_path):
    t = np.linspace(0, 9, 50)
    built = make.build(Domain(("x",), "Time"), {"Time": t}, {"x": np.sin(t)}, {"x_tt": {"x": -1.0}})
    built.save(tmp_path / "a.json")
    for result in (built, eqsmith.load(tmp_path / "a.json")):
        assert str(result.equations[0]) == "x_tt = -1.000*x"
        for start in ({"x": 0, "x_t": 1}, pd.DataFrame({"x": [0], "x_t": [1]})):
            np.testing.assert_allclose(result.simulate(start, t)["x"], np.sin(t), atol=1e-4)
        with pytest.raises(eqsmith.InputError, match="needs 'x_t'"):
            result.simulate({"x": 0, "x_Time": 1}, t)
