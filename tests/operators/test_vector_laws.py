import numpy as np
import pytest

import eqsmith
from eqsmith.datasets import add_noise
from eqsmith.model.gathering import gathered

PLANE = {"U": ["u", "v"]}
NAVIER_STOKES = {"laplacian(U)": 0.05, "advect(U, U)": -1, "grad(p)": -1}


def law(result):
    (equation,) = gathered(result.equations, result.domain)
    assert str(result).startswith(f"{equation}\n")
    return equation.as_dict()


@pytest.fixture(scope="module")
def velocity(flow):
    return flow(48, frames=30)


@pytest.fixture(scope="module")
def found(velocity):
    return eqsmith.discover(add_noise(velocity, 0.02), vectors=PLANE)


def test_velocity_alone_gives_navier_stokes(found):
    assert law(found) == pytest.approx(NAVIER_STOKES, rel=0.02)
    assert list(map(str, found.relations)) == ["div(U) = 0"]
    assert len(found.parameters) == 1  # the advection's coefficient is exact
    assert not found.doubts


def test_the_law_reopens_and_forecasts_without_its_pressure(found, flow, tmp_path):
    found.save(tmp_path / "flow.json")
    reopened, unseen = eqsmith.load(tmp_path / "flow.json"), flow(seed=1, frames=12, end=0.8)
    assert str(reopened) == str(found)
    mean = reopened.predict(unseen.isel(t=slice(4)), unseen.t.values).mean
    assert float((mean.u - unseen.u).std() / unseen.u.std()) < 0.03
    assert reopened.validate(unseen).relative_error["u"] < 0.01
    with pytest.raises(eqsmith.InputError, match="periodic box"):
        reopened.simulate(unseen.isel(t=0), [0, 1], boundary="fixed")


@pytest.mark.parametrize("radius", [0.35, 0.8])
def test_an_obstacle_is_left_out(velocity, radius):
    masked = velocity.where((velocity.x - 3) ** 2 + (velocity.y - 3) ** 2 > radius**2)
    assert law(eqsmith.discover(masked, vectors=PLANE)) == pytest.approx(NAVIER_STOKES, rel=1e-3)


def test_components_follow_x_and_y_in_any_order_of_the_axes(flow):
    result = eqsmith.discover(flow().transpose("t", "y", "x"), vectors=PLANE)
    assert law(result) == pytest.approx(NAVIER_STOKES, rel=0.01)


def test_three_dimensions(flow):
    data = flow(24, 3, frames=12, end=0.5)
    result = eqsmith.discover(data, vectors={"U": ["u", "v", "w"]})
    assert law(result) == pytest.approx(NAVIER_STOKES, rel=0.05)


def test_a_real_anisotropy_is_found(flow):
    result = eqsmith.discover(flow(48, viscosity=(0.05, 0.03)), vectors=PLANE)
    wanted = {"advect(U, U)": -1, "U_xx": 0.05, "U_yy": 0.03, "grad(p)": -1}
    assert law(result) == pytest.approx(wanted, rel=0.01)


def test_a_compressible_flow_gets_no_pressure(flow):
    data = flow(is_pressed=False, force=lambda u, _: 0.5 * np.array([u[1], -u[0]]))
    result = eqsmith.discover(data, vectors=PLANE, require=["laplacian(U)"])
    wanted = {"laplacian(U)": 0.05, "advect(U, U)": -1, "perp(U)": -0.5}
    assert law(result) == pytest.approx(wanted, rel=0.01)
    assert not result.relations


def test_a_stated_vector_law_is_fitted_by_its_curl(velocity):
    model = "U_t + advect(U, U) = nu*laplacian(U) - grad(p)"
    result = eqsmith.fit(model, add_noise(velocity, 0.02), vectors=PLANE)
    assert law(result) == pytest.approx(NAVIER_STOKES, rel=0.02)
    with pytest.raises(eqsmith.InputError, match="unmeasured pressure"):
        eqsmith.fit("U_t = p*laplacian(U)", velocity, vectors=PLANE)


@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        (["u", "v"], "maps names to components"),
        ({"U": ["u"]}, "one field for each space axis"),
        ({"U": ["u", "w"]}, "has 'w'"),
        ({"U": ["u", "u"]}, "twice"),
        ({"u": ["u", "v"]}, "plain name"),
    ],
)
def test_bad_vectors_are_refused(velocity, vectors, message):
    with pytest.raises(eqsmith.InputError, match=message):
        eqsmith.discover(velocity, vectors=vectors)


def test_a_result_is_fitted_again_with_its_vectors(found, flow):
    assert law(eqsmith.fit(found, flow(seed=2))) == pytest.approx(NAVIER_STOKES, rel=0.01)


def test_a_model_without_the_pressure_is_not_given_one(flow):
    bare = "U_t = -advect(U, U) + nu*laplacian(U)"
    table = eqsmith.compare([bare, f"{bare} - grad(p)"], add_noise(flow(), 0.02), vectors=PLANE)
    assert table.model[0].endswith("grad(p)")
    assert table.probability[0] > 0.99


def test_a_power_series_does_not_pass_for_a_rarer_term(flow):
    data = flow(48, frames=40, force=lambda u, _: -0.3 * u * np.hypot(*u))
    result = eqsmith.discover(add_noise(data, 0.02), vectors=PLANE)
    assert law(result) == pytest.approx(NAVIER_STOKES | {"U*sqrt(dot(U, U))": -0.3}, rel=0.05)
