import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy.linalg import expm

from eqsmith import datasets
from eqsmith.errors import InputError, SimulationError
from eqsmith.simulation import simulate
from eqsmith.simulation.edges import Line
from eqsmith.simulation.exponential import ExponentialStepper

BURGERS = {"u_t": {"u*u_x": -1, "u_xx": 0.1}}
KDV = {"u_t": {"u*u_x": -6, "u_xxx": -1}}
HEAT = {"u_t": {"u_xx": 0.1}}


def axis(name, low, high, size, endpoint=True):
    values = np.linspace(low, high, size, endpoint=endpoint)
    return xr.DataArray(values, {name: values}, name)


t = axis("t", 0, 2, 41)
ring, ring_y = (axis(name, 0, 2 * np.pi, n, False) for name, n in (("x", 48), ("y", 25)))
wide, rod = axis("x", -30, 30, 256, False), axis("x", 0, 1, 41)
plate_y = axis("y", 0, 2, 33)


def sech(values):
    return 1 / np.cosh(values)


def error(law, laws, exact, boundary="periodic", inputs=None):
    """The largest error, from the exact solution's opening frames, as a share of its range."""
    exact = exact if isinstance(exact, xr.Dataset) else exact.to_dataset(name="u")
    space = sorted(set(exact.dims) - {"t"})
    model = law(laws, space, tuple(inputs or ()))
    edges = exact if isinstance(boundary, str) and boundary == "exact" else boundary
    found = simulate(*model, exact.isel(t=slice(9)), exact.t, edges, inputs)
    assert all(field.dims == ("t", *space) for field in found.values())
    assert found.sizes == exact.sizes
    return max(np.abs((found[n] - exact[n]).values).max() / np.ptp(exact[n].values) for n in found)


bright = sech(wide - t) * np.exp(0.5j * wide + 0.75j * t)
PERIODIC = {
    "burgers": (BURGERS, datasets.burgers(nx=128, nt=30)),
    "burgers on a coarse grid": (BURGERS, datasets.burgers(nx=16, nt=3)),
    "kdv": (KDV, 2 * sech(wide - 4 * t) ** 2),
    "wave": ({"u_tt": {"u_xx": 0.25}}, datasets.wave()),
    "damped beam": (
        {"u_tt": {"u_xxxx": -2, "u_txx": 2}},
        np.exp(-t) * np.cos(t) * np.sin(ring),
    ),
    "sine-gordon": (
        {"u_tt": {"u_xx": 1, "sin(u)": -1}},
        4 * np.arctan(4 / 3 * np.sin(0.6 * t) * sech(0.8 * wide)),
    ),
    "schroedinger": (
        {
            "a_t": {"b_xx": -1, "a**2*b": -2, "b**3": -2},
            "b_t": {"a_xx": 1, "a**3": 2, "a*b**2": 2},
        },
        xr.Dataset({"a": bright.real, "b": bright.imag}),
    ),
    "bbm": (
        {"u_t": {"u_txx": 1, "u_x": -1, "u*u_x": -1}},
        3 * sech(np.sqrt(1 / 8) * (wide - 2 * t + 2)) ** 2,
    ),
    "target in a product": (
        {"u_t": {"u**2*u_t": -0.3, "u**2*u_x": -0.3, "u_x": -1}},
        np.sin(ring - t),
    ),
    "varying coefficient": (
        {"u_t": {"u_xx": 1, "sin(x)*u_x": 1, "cos(x)*u": 1, "cos(t)*u": 1}},
        np.exp(np.cos(ring) + np.sin(t)),
    ),
    "stiff varying diffusion": (
        {"u_t": {"u_xxxx": -1, "sin(x)**2*u_xxxx": -30, "sin(x)**2*u": 30}},
        np.exp(-t) * np.cos(ring),
    ),
    "forcing from rest": ({"u_t": {"u_xx": 1, "sin(x)*t": 1}}, (t - 1 + np.exp(-t)) * np.sin(ring)),
    "repeated end": (HEAT, np.exp(-0.1 * t) * np.cos(axis("x", 0, 2 * np.pi, 33))),
    "cell centres": (
        HEAT,
        np.exp(-0.1 * t) * np.cos(axis("x", np.pi / 32, 63 * np.pi / 32, 32)),
    ),
    "two axes": (
        {"u_t": {"u_xx": 0.1, "u_yy": 0.2, "u_xy": 0.1, "u_y": -1, "u*u_x": 2, "u*u_y": -1}},
        np.exp(-1.1 * t) * np.sin(ring + 2 * (ring_y - t)),
    ),
    "three axes": (
        {"u_t": {"u_xx": 1, "u_y": 1, "u_z": -2}},
        np.exp(-t) * np.sin(ring[::4] + ring_y + axis("z", 0, 2 * np.pi, 8, False) - t),
    ),
}


@pytest.mark.parametrize("name", PERIODIC)
def test_periodic_closed_forms(law, name):
    assert error(law, *PERIODIC[name]) < 5e-5


uneven = rod.copy(data=rod.values**1.5).assign_coords(x=rod.values**1.5)
short = axis("x", -4, 6, 101)
decay = np.exp(-0.1 * np.pi**2 * t)
BOUNDED = {
    "fixed": (HEAT, 1 + rod + decay * np.sin(np.pi * rod), "fixed"),
    "number": (HEAT, 3 + decay * np.sin(np.pi * rod), 3),
    "pair, uneven": (HEAT, 2 * uneven + decay * np.sin(np.pi * uneven), {"u": (0, 2)}),
    "zero flux": (HEAT, decay * np.cos(np.pi * rod), "zero-flux"),
    "function": (HEAT, rod**2 + 0.2 * t, {"u": lambda t, x: x**2 + 0.2 * t}),
    "edges alone": (HEAT, rod**2 + 0.2 * t, (rod**2 + 0.2 * t)[[0, -1]].to_dataset(name="u")),
    "front": (BURGERS, 0.5 - 0.5 * np.tanh(2.5 * (short - 0.5 * t)), "exact"),
    "string": ({"u_tt": {"u_xx": 1}}, np.sin(np.pi * rod) * np.cos(np.pi * t + 1), 0),
    "advection": ({"u_t": {"u_x": -1}}, np.sin(3 * (rod - t)), "exact"),
    "acoustics": (
        {"p_t": {"v_x": -4}, "v_t": {"p_x": -0.25}},
        xr.Dataset({"p": 4 * np.sin(3 * (rod - t)), "v": np.sin(3 * (rod - t))}),
        "exact",
    ),
    "kdv": (KDV, sech((short - 2 * t) / np.sqrt(2)) ** 2, "exact"),
    "fourth order": ({"u_t": {"u_xxxx": -1}}, np.exp(-t) * np.sin(short), "exact"),
    "fourth order, zero flux": (
        {"u_t": {"u_xxxx": -0.01}},
        np.exp(-0.01 * np.pi**4 * t) * np.cos(np.pi * rod),
        "zero-flux",
    ),
    "bbm": (PERIODIC["bbm"][0], 3 * sech(np.sqrt(1 / 8) * (short - 2 * t)) ** 2, "exact"),
    "radial": (
        {"u_t": {"u_xx": 1, "u_x/x": 1}},
        np.exp(-((r := axis("x", 0.5, 4, 50)) ** 2) / (4 * (t + 1))) / (t + 1),
        "exact",
    ),
    "nonlinear diffusion": (
        {"u_t": {"u*u_xx": 1, "u_x**2": 1}},
        (t + 1) ** (-1 / 3) - rod**2 / (6 * (t + 1)),
        "exact",
    ),
    "plate": (
        {"u_t": {"u_xx": 0.1, "u_yy": 0.4}},
        np.exp(-0.2 * np.pi**2 * t) * np.sin(np.pi * rod + 1) * np.cos(np.pi * plate_y / 2),
        "exact",
    ),
    "membrane": (
        {"u_tt": {"u_xx": 0.5, "u_yy": 2}},
        np.cos(np.pi * t) * np.cos(np.pi * rod) * np.cos(np.pi * plate_y / 2),
        "zero-flux",
    ),
}


@pytest.mark.parametrize("name", BOUNDED)
def test_bounded_closed_forms(law, name):
    assert error(law, *BOUNDED[name]) < (3e-4 if name == "membrane" else 1e-4)


def test_a_pulse_leaves_through_a_fixed_end(law):
    def pulse(at):
        return np.exp(-(((at - 0.5) / 0.1) ** 2))

    x = axis("x", 0, 1, 101)
    found = simulate(*law({"u_t": {"u_x": -1}}, "x"), pulse(x), t, "fixed")
    assert abs(found.u - pulse(x - t))[:, :-6].max() < 0.01


@pytest.mark.parametrize("boundary", ["periodic", "exact"])
def test_input_fields_and_their_derivatives(law, boundary):
    inputs = {"v": np.sin(ring), "f": np.cos(t) * np.exp(np.cos(ring))}
    laws = {"u_t": {"u_xx": 1, "v*u_x": 1, "v_x*u": 1, "f": 1}}
    assert error(law, laws, np.sin(t) * np.exp(np.cos(ring)), boundary, inputs) < 1e-4


def test_axes_keep_the_direction_and_labels_of_the_start(law):
    laws, exact = PERIODIC["two axes"]
    start = exact.isel(t=0, x=slice(None, None, -1)).transpose("y", "x")
    found = simulate(*law(laws, "xy"), {"u": start}, t)
    assert_allclose(found.x, ring[::-1])
    assert_allclose(found.u, exact[:, ::-1], atol=1e-5)


def test_a_repeated_end_is_told_from_the_grid_when_the_data_are_flat_there(law):
    for x in (axis("x", -10, 10, 201), axis("x", -10, 10, 200, False)):
        found = simulate(*law({"u_t": {"u_x": -1}}, "x"), np.exp(-(x**2)), [0, 20])
        assert_allclose(found.u[1], found.u[0], atol=1e-8)


def test_a_jump_in_a_field_equation_brings_it_to_rest(law):
    found = simulate(*law({"u_t": {"sign(u)": -1}}, "x"), 1 + 0 * ring, t)
    assert abs(found.u - np.maximum(1 - t, 0)).max() < 1e-3


def test_a_noisy_start_disperses_without_growing(law):
    clean = datasets.kdv(nx=256, nt=5, duration=2)
    found = simulate(*law(KDV, "x"), datasets.add_noise(clean, 0.01).isel(t=0), clean.t)
    assert (found.u - clean.u).std() < 0.015 * clean.u.std()


def test_chaos_agrees_between_grids():
    coarse, fine = (datasets.kuramoto_sivashinsky(nx=n, nt=3, duration=30) for n in (64, 256))
    assert_allclose(coarse.u, fine.u[:, ::4], atol=1e-3)


def test_swift_hohenberg_saturates_at_its_amplitude(law):
    laws = {"u_t": {"u": 0.03 - 1, "u_xx": -2, "u_xxxx": -1, "u**3": -1}}
    found = simulate(*law(laws, "x"), 1e-6 * np.cos(ring), [0, 1000])
    assert float(found.u[-1].max()) == pytest.approx(np.sqrt(4 * 0.03 / 3), rel=2e-3)


@pytest.mark.parametrize("boundary", ["periodic", "fixed"])
@pytest.mark.parametrize(
    ("laws", "latest"),
    [
        ({"u_t": {"u_xx": -0.1}}, 1),
        ({"u_tt": {"u_xx": -1}}, 3),
        ({"u_t": {"u**2": 1, "u_xx": 0.01}}, 1.1),
    ],
)
def test_blow_ups_end_with_their_time(law, laws, latest, boundary):
    start = {"u": np.sin(ring), "u_t": 0}
    with pytest.raises(SimulationError, match="blow") as caught:
        simulate(*law(laws, "x"), start, np.linspace(0, 10, 101), boundary)
    assert 0 <= caught.value.time <= latest


def test_a_shock_is_reported_when_it_forms(law):
    with pytest.raises(SimulationError, match="shock") as caught:
        simulate(*law({"u_t": {"u*u_x": -1}}, "x"), np.sin(ring), t)
    assert 0.95 < caught.value.time < 1.4


def test_the_exponential_step_is_of_fourth_order():
    linear = np.array([[0, 1], [-9, -0.5]], complex)

    def miss(count):
        stepper = ExponentialStepper(linear[:, :, None], lambda _, y: -0.7 * y[::-1])
        state = np.array([[1], [0j]])
        for step in range(count):
            state = stepper.steps(step / count, state, 1 / count)[1]
        return np.abs(state[:, 0] - expm(linear - 0.7 * np.eye(2)[::-1])[:, 0]).max()

    assert np.log2(miss(8) / miss(16)) == pytest.approx(4, abs=0.3)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_inner_stencils_are_of_sixth_order(order):
    def miss(size):
        x = np.linspace(0, 2 * np.pi, size, endpoint=False)
        found = Line(x, 2 * np.pi, reach=3).derivative(order) @ np.sin(x)
        return np.abs(found - np.sin(x + order * np.pi / 2)).max()

    assert np.log2(miss(16) / miss(32)) == pytest.approx(6, abs=0.3)


@pytest.mark.parametrize(
    ("start", "boundary", "message"),
    [
        (np.sin(uneven), "periodic", "even steps"),
        (np.sin(rod), "open", "one of 'periodic', 'fixed'"),
        (np.sin(rod), {"v": 0}, "lacks 'u'"),
        (np.sin(rod), (rod * t)[:, :5].to_dataset(name="u"), "needed at 2"),
        (np.sin(rod).drop_vars("x"), "fixed", "axis 'x' with coordinates"),
        (rod * plate_y, "fixed", "has the axis 'y'"),
    ],
)
def test_bad_input_is_explained(law, start, boundary, message):
    with pytest.raises(InputError, match=message):
        simulate(*law(HEAT, "x"), {"u": start}, t, boundary)


def test_a_static_plane_is_refused(law):
    with pytest.raises(InputError, match="static"):
        simulate(*law({"u_xx": {"u_yy": -1}}, "xy", time=None), rod * plate_y, t)
