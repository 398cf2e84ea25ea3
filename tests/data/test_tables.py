import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from eqsmith.data import read, to_dataset
from eqsmith.errors import InputError
from eqsmith.model import Domain

T, X = np.arange(10) / 4, np.array([0, 0.3, 0.5, 1.1, 1.5, 2])
U = np.cos(T[:, None] - X)
WIDE = pd.DataFrame({"t": T, "x": U[:, 1], "y": U[:, 2], "z": U[:, 3]})
LONG = pd.DataFrame({"t": T.repeat(6), "x": np.tile(X, 10), "u": U.ravel()})


def test_unique_times_make_a_system_of_odes():
    assert read(WIDE).domain == Domain(("x", "y", "z"), "t")


@given(st.integers(0, 100), st.integers(0, 59))
def test_long_tables_are_pivoted_in_any_order(seed, absent):
    found = read(LONG.drop(absent).sample(frac=1, random_state=seed))
    wanted = U.copy()
    wanted.flat[absent] = np.nan
    assert found.domain == Domain(("u",), "t", ("x",))
    assert_array_equal(found.runs[0].fields["u"], wanted)


def test_a_long_table_may_hold_a_field_called_y_and_a_forcing():
    found = read(LONG.assign(y=LONG.u**2, f=LONG.t**2))
    assert found.domain == Domain(("u", "y", "f"), "t", ("x",), ("f",))


def test_a_few_repeated_or_timeless_rows_do_not_make_a_long_table():
    table = WIDE[["t", "z", "y"]].assign(y=T**2)
    untidy = pd.concat([table, table[:1], table[:2].assign(t=np.nan)])
    assert to_dataset(read(untidy)).equals(to_dataset(read(table)))


def test_a_table_of_positions_alone_is_static():
    found = read(LONG.rename(columns={"t": "y"}))
    assert found.domain == Domain(("u",), None, ("x", "y"))
    assert_array_equal(found.runs[0].fields["u"], U.T)


@pytest.mark.parametrize(
    ("table", "time", "fields"),
    [
        (WIDE.rename(columns={"t": "Year"}), "Year", "xyz"),
        (WIDE.rename(columns={"t": "age"}).set_index("age"), "age", "xyz"),
        (WIDE.set_index("t").rename_axis(None), "t", "xyz"),
        (WIDE.set_index("t")["x"], "t", "x"),
        (WIDE[["x", "y"]].set_axis(range(1900, 1910)), "t", "xy"),
        (WIDE.rename(columns={"t": "age"}).set_axis(range(50, 60)), "age", "xyz"),
        (WIDE.rename(columns={"t": "TIME", "x": "T"}), "TIME", "Tyz"),
        (pd.DataFrame({"Zeit": T, "T": np.exp(-T)}), "Zeit", "T"),
        (WIDE.reset_index(), "t", "xyz"),
        (WIDE.rename(columns={"t": "Year"}).to_xarray(), "Year", "xyz"),
        (dict(WIDE.set_index("t")), "t", "xyz"),
        (dict(WIDE.set_index("t").to_xarray()), "t", "xyz"),
        (WIDE[["x"]].set_axis(pd.date_range("2020", periods=10, tz="Europe/Oslo")), "t", "x"),
        (WIDE[["x"]].set_axis(pd.period_range("2020", periods=10, freq="M")), "t", "x"),
    ],
)
def test_which_column_is_time(table, time, fields):
    assert read(table).domain == Domain(tuple(fields), time)


def test_runs_names_and_filters():
    both = pd.concat([WIDE.assign(case="a"), (2 * WIDE).assign(case="b")])
    wanted = to_dataset(read(2 * WIDE))
    assert to_dataset(read(both, runs="case"), 1).equals(wanted)
    assert to_dataset(read(both.rename(columns={"case": "trial"})), 1).equals(wanted)
    assert to_dataset(read(both, where="case=b")).equals(wanted)
    assert to_dataset(read(both, rows="10:")).equals(wanted)
    assert to_dataset(read((2 * WIDE).melt("t"), names="variable")).equals(wanted)


def test_columns_are_chosen_by_header_name_or_number():
    table = WIDE.rename(columns={"x": "Pos. (m)"})
    found = read(table, fields=["Pos. (m)", 3], rename="Pos=p,3=q", inputs="y")
    assert found.domain == Domain(("p", "q", "y"), "t", (), ("y",))
    assert found.units == {"p": "m"}


def test_sensors_in_columns():
    wanted = to_dataset(read(LONG))
    table = pd.DataFrame(np.column_stack([T, U]))
    assert to_dataset(read(table, sensors=dict(zip(range(1, 7), X, strict=True)))).equals(wanted)
    assert to_dataset(read(LONG.pivot(index="t", columns="x", values="u"))).equals(wanted)
    assert to_dataset(read(U.T, axes={"x": X, "t": "0::0.25"})).equals(wanted)
    assert_array_equal(read(WIDE[["x"]], axes="t=0::0.25").runs[0].axes["t"], T)


def wave(t, x, y):
    return np.sin(3 * x - t) * np.cos(2 * y) + np.exp(-4 * (x**2 + y**2) - t)


@pytest.mark.parametrize(
    ("noise", "lost", "error"), [(0, 0, 1e-5), (0, 0.1, 1e-2), (0.05, 0.1, 0.03)]
)
def test_scattered_sensors_are_gridded_inside_their_hull(noise, lost, error):
    random = np.random.default_rng(0)
    radius, angle = np.sqrt(random.random(400)), random.uniform(0, 2 * np.pi, 400)
    x, y = np.tile(radius * np.cos(angle), 10), np.tile(radius * np.sin(angle), 10)
    t = T.repeat(400)
    table = pd.DataFrame(
        {"t": t, "x": x, "y": y, "u": wave(t, x, y) + random.normal(0, noise, 4000)}
    )
    found = to_dataset(read(table[random.random(4000) >= lost]))
    assert 0.9 < np.hypot(found.x, found.y).max() < 1
    assert np.sqrt(np.mean((found.u - wave(found.t, found.x, found.y)).values ** 2)) < error
    assert_allclose(np.diff(found.x, 2), 0, atol=1e-12)


def test_stations_in_a_dataset_are_gridded_too():
    import xarray as xr

    x, y = np.random.default_rng(1).random((2, 120))
    coords = {"t": T, "x": ("station", x), "y": ("station", y)}
    found = to_dataset(read(xr.Dataset({"u": (("t", "station"), wave(T[:, None], x, y))}, coords)))
    assert abs(found.u - wave(found.t, found.x, found.y)).max() < 1e-3


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (pd.concat([WIDE, WIDE.assign(x=U[:, 4], y=U[:, 5])]).sort_values("t"), {}, "in runs"),
        (LONG.rename(columns={"x": "depth"}).sort_values(["depth", "t"]), {}, "differ in depth"),
        (pd.concat([WIDE, WIDE.assign(t=2 * T)], axis=1), {}, "Two columns are called t"),
        (pd.concat([LONG, LONG.assign(u=0)]), {}, "Several rows have t = 0.0, x = 0.0"),
        (WIDE.assign(t=1), {}, "constant"),
        (WIDE.assign(t=np.nan), {}, "only missing"),
        (WIDE[["z", "y"]], {}, "No column is time"),
        (WIDE[["x", "y", "z"]], {}, "No column is time"),
        (WIDE["x"], {}, "No column is time"),
        (WIDE[["t"]], {}, "No column of numbers"),
        (WIDE[:0], {}, "no rows"),
        (WIDE[:1], {}, "Too few"),
        (WIDE.assign(case="a"), {"where": "case=b"}, "choose from a"),
        (WIDE, {"rows": "3"}, "start:stop"),
        (WIDE, {"rename": "x=a b"}, "Cannot rename"),
        (WIDE, {"axes": "t=0::1"}, "has a column t"),
        (U, {"axes": ["t=0:1", "x=1,2,3"]}, "lists 3 positions"),
    ],
)
def test_bad_tables(table, options, message):
    with pytest.raises(InputError, match=message):
        read(table, **options)


def test_a_code_for_missing_values_is_recognised_only_far_from_the_rest():
    coded = WIDE.assign(x=WIDE["x"].mask(T == 1, -9999), y=np.arange(10) * -111)
    fields = read(coded).runs[0].fields
    assert_array_equal(fields["x"], WIDE["x"].mask(T == 1))
    assert fields["y"][-1] == -999


def test_the_numbers_of_sensors_are_not_a_field():
    assert read(LONG.assign(sensor_id=np.tile(range(6), 10))).domain.fields == ("u",)


def test_one_string_may_hold_several_conditions():
    table = pd.concat([WIDE.assign(site="Bern, north", dose=dose, y=dose * T) for dose in (1, 2)])
    assert_array_equal(read(table, where="site=Bern, north,dose=2").runs[0].fields["y"], 2 * T)
