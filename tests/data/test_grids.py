import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from eqsmith.data import ReadOptions, read, read_state, to_dataset
from eqsmith.data.view import View
from eqsmith.errors import InputError
from eqsmith.model import Domain

T, X = np.linspace(0, 1, 12), np.linspace(-1, 2, 9)
U = np.sin(T[:, None] + 2 * X)


def grid(**more):
    return xr.Dataset({"u": (("t", "x"), U), **more}, {"t": T, "x": X})


def noted(data, words):
    return any(words in note for note in data.notes)


@given(st.permutations(range(12)), st.booleans(), st.booleans(), st.booleans())
def test_order_and_direction_do_not_matter(order, flip, turn, chunk):
    data = grid().isel(t=list(order), x=slice(None, None, -1 if flip else 1))
    data = data.transpose("x", "t") if turn else data
    found = read(data.chunk(5) if chunk else data)
    assert found.domain == Domain(("u",), "t", ("x",))
    assert_array_equal(found.runs[0].axes["x"], X)
    assert_array_equal(np.asarray(found.runs[0].fields["u"]), U)


@given(st.slices(12), st.slices(9), st.slices(6))
def test_views_slice_as_arrays_do(rows, columns, again):
    view = View(da.from_array(U.T), ("x", "t"), {"t": range(12), "x": range(9)})
    assert_array_equal(np.asarray(view[rows, columns][again]), U[rows, columns][again])
    assert_array_equal(np.asarray(view[..., -2][rows]), U[rows, -2])


def test_single_precision_is_kept_uncopied_and_its_axis_made_even():
    t = np.arange(4000) * 0.0123
    values = np.sin(t).astype("f4")
    run = read(xr.DataArray(values, {"t": t.astype("f4")})).runs[0]
    assert np.shares_memory(run.fields["u"], values)
    assert_allclose(np.diff(run.axes["t"]), 0.0123, rtol=1e-8)


@pytest.mark.parametrize("form", [".2f", ".4f", ".5g", ".3e"])
def test_printed_times_are_made_even(form):
    t = np.arange(300) / 30
    printed = np.array([float(format(value, form)) for value in t])
    assert_allclose(read({"t": printed, "x": np.sin(t)}).runs[0].axes["t"], t, atol=2e-4)


@given(st.integers(0, 1000), st.sampled_from([1e-9, 1, 1e9]))
def test_uneven_steps_stay(seed, scale):
    t = np.cumsum(np.random.default_rng(seed).uniform(0.9, 1.1, 40)).round(3) * scale
    assert_array_equal(read({"t": t, "x": np.arange(40) ** 2}).runs[0].axes["t"], t)


def test_whole_days_with_gaps_stay():
    t = np.delete(np.arange(60), [7, 30, 31])
    assert_array_equal(read({"t": t, "x": t**2}).runs[0].axes["t"], t)


def test_integers_booleans_and_infinities():
    broken = U.copy()
    broken[3, 4] = np.inf
    data = grid(n=(("t", "x"), (9 * U).astype(int)), b=(("t", "x"), U > 0), w=(("t", "x"), broken))
    fields = read(data).runs[0].fields
    assert {values.dtype for values in fields.values()} == {np.dtype(float)}
    assert np.isnan(fields["w"][3, 4])
    assert np.isinf(broken[3, 4])


def test_complex_fields():
    found = read(grid(psi=(("t", "x"), U + 2j * U), w=(("t", "x"), U + 1e-14j)), inputs="psi")
    assert found.domain.fields == ("u", "psiRe", "psiIm", "w")
    assert found.domain.inputs == ("psiRe", "psiIm")
    assert_array_equal(found.runs[0].fields["psiIm"], 2 * U)


def test_partial_fields_are_inputs_and_constants_are_left_out():
    found = read(grid(V=("x", X**2), f=("t", T**2), nu=0.1, ones=(("t", "x"), U * 0 + 1)))
    assert found.domain == Domain(("u", "V", "f"), "t", ("x",), ("V", "f"))
    assert_array_equal(found.runs[0].fields["V"], np.tile(X**2, (12, 1)))
    assert noted(found, "ones is constant")


def test_grids_without_time_are_static():
    found = read(grid().isel(t=[3]))
    assert found.domain == Domain(("u",), None, ("x",))
    assert noted(found, "static")
    assert read(grid().rename(t="age"), time="age").domain.time == "age"


def test_dates_share_a_unit_and_an_origin():
    def run(start):
        return xr.DataArray(U[:, 0], {"time": pd.date_range(start, periods=12, freq="6h")})

    found = read([run("2024-03-02"), run("2024-03-01")])
    assert (found.units, found.time_origin) == ({"time": "h"}, "2024-03-01")
    assert_array_equal(found.runs[0].axes["time"], 24 + 6 * np.arange(12))
    part = read(run("2024-03-01"), time_unit="d", ranges="time=2024-03-02..")
    assert_array_equal(part.runs[0].axes["time"], 1 + np.arange(8) / 4)


@pytest.mark.parametrize(
    ("dim", "coords", "options"),
    [("trial", {}, {}), ("site", {"site": ["a", "b"]}, {}), ("k", {"k": [1, 2]}, {"runs": "k"})],
)
def test_dimensions_that_are_not_axes_split_into_runs(dim, coords, options):
    data = xr.Dataset(
        {"u": ((dim, "t", "x"), [U, 2 * U]), "a": (dim, [1, 3])}, {"t": T, "x": X, **coords}
    )
    found = read(data, **options)
    assert found.domain == Domain(("u", "a"), "t", ("x",), ("a",))
    assert_array_equal(found.runs[1].fields["u"], 2 * U)


def test_labels_may_name_fields_or_be_selected():
    data = xr.DataArray(U[:, :2], {"t": T, "variable": ["S", "I"]})
    assert read(data).domain.fields == ("S", "I")
    assert_array_equal(read(data, where="variable=I").runs[0].fields["u"], U[:, 1])
    assert read(grid(), where={"x": 2}).domain.axes == ("t",)


def test_positions_beside_a_counting_dimension():
    data = xr.Dataset({"u": (("t", "sensor"), U)}, {"t": T, "x": ("sensor", X)})
    assert to_dataset(read(data)).equals(grid())
    listed = xr.Dataset({"t": ("index", T), "N": ("index", U[:, 0])})
    assert read(listed).domain == Domain(("N",), "t")
    assert to_dataset(read(grid().drop_vars("x"), axes="x=-1:2")).equals(grid())


def test_names_are_safe_and_distinct():
    labels = ["lambda", "θ", "S", "mass (kg)", "mass [g]", "u_x", "2nd", "exp", "u_total"]
    found = read(grid(**dict.fromkeys(labels, (("t", "x"), U))))
    wanted = ("u", "lambda", "θ", "S", "mass", "mass2", "ux", "c2nd", "exp2", "u_total")
    assert found.domain.fields == wanted
    assert found.units == {"mass": "kg", "mass2": "g"}


@given(st.lists(st.text(max_size=8), min_size=1, max_size=4, unique=True))
def test_any_labels_become_identifiers(labels):
    labels = [label for label in labels if label not in ("t", "x", "u")]
    domain = read(grid(**dict.fromkeys(labels, (("t", "x"), U)))).domain
    assert all(name.isidentifier() for name in domain.fields)
    assert len({*domain.fields, *domain.axes}) == len(labels) + 3


def test_huge_chunked_data_stay_lazy():
    size = 200_000
    values = da.fromfunction(np.subtract, shape=(size, size), chunks=2000, dtype=float)
    axes = {"x": np.arange(size), "t": -np.arange(size)}
    found = read(xr.DataArray(values, axes))
    field = found.runs[0].fields["u"]
    assert field.shape == (size, size)
    assert np.asarray(pickle.loads(pickle.dumps(field[:2, 5:6]))).tolist() == [[-199994], [-199993]]
    with pytest.raises(InputError, match="GB of memory"):
        to_dataset(found)


def test_observations_take_new_roles():
    first = read(grid(f=(("t", "x"), U**2)))
    assert read(first) is first
    turned = read(first, time="x", inputs=["f"])
    assert turned.domain == Domain(("u", "f"), "x", ("t",), ("f",))
    assert_array_equal(turned.runs[0].fields["u"], U.T)
    assert read([turned, turned]).domain == turned.domain


def test_runs_may_differ_in_size_and_order():
    found = read([grid(), grid().isel(t=slice(10), x=slice(5)).transpose()])
    assert [run.shape for run in found.runs] == [(12, 9), (10, 5)]


def test_states(tmp_path):
    state = read_state({"x": 1, "x_t": 0, "angle (rad)": 2})
    assert {name: float(state[name]) for name in state} == {"x": 1, "x_t": 0, "angle": 2}
    assert read_state(pd.Series({"x": 1.0, "y": 2.0}))["y"] == 2
    assert read_state(grid().isel(t=[0])).sizes == {"t": 1, "x": 9}
    assert read_state(0 * grid().isel(t=0)).sizes == {"x": 9}
    path = tmp_path / "start.csv"
    for text, sizes in [
        ("x,y\n1,2\n", {}),
        ("t,y\n0,2\n", {"t": 1}),
        ("x,y\n0,2\n1,2\n", {"x": 2}),
    ]:
        path.write_text(text)
        assert read_state(path).sizes == sizes
        assert (read_state(path)["y"] == 2).all()


def test_options_take_strings_lists_and_mappings():
    assert ReadOptions(fields="a, 2", rename={"a": "b"}) == ReadOptions(
        fields=["a", 2], rename="a=b"
    )
    assert read(grid(), ranges={"x": (0.5, None)}).runs[0].shape == (12, 5)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (grid().isel(x=slice(4)), {}, "x has 4 samples"),
        (grid().assign_coords(x=0 * X), {}, "x is constant"),
        (grid().isel(t=[0, *range(12)]), {}, "repeats"),
        (grid() * np.nan, {}, "only missing values"),
        (grid() * 0, {}, "constant"),
        (grid().drop_vars("x"), {}, "no positions"),
        (grid(), {"time": "age"}, "Unknown name 'age'"),
        (grid(), {"time": "u"}, "not an axis"),
        (grid(), {"inputs": ["f"]}, "Unknown field 'f'"),
        (grid(), {"inputs": ["u"]}, "Every field is an input"),
        (grid(), {"fields": "v"}, "Unknown name 'v'"),
        (grid(), {"rename": "v=w"}, "Unknown name 'v'"),
        (grid(), {"ranges": "t=5:6"}, "No sample"),
        (grid(), {"colums": "u"}, "Unknown option"),
        (grid(), {"rows": "2:"}, "rows applies"),
        (grid(), {"decimal": ";"}, "Choose from"),
        ([grid(), grid().rename(u="v")], {}, "Run 1 has"),
        ([grid().rename(u="u (m)"), grid().rename(u="u (cm)")], {}, "one unit"),
        ([], {}, "empty"),
        (3, {}, "type int"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises(InputError, match=message):
        read(data, **options)
