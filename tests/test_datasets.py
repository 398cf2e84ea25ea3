import numpy as np
import pytest
import xarray as xr

from eqsmith import datasets
from eqsmith.errors import InputError
from eqsmith.model import Domain, parse_expression
from eqsmith.model.numeric import evaluate


class Differenced:
    """Second-order central differences of a run, away from its edges."""

    def __init__(self, run):
        self.run = run
        space = tuple(axis for axis in run.dims if axis != "t")
        self.domain = Domain(tuple(run), "t", space)

    def field(self, field):
        values = self.run[field.name].values
        for index, axis in enumerate(self.domain.axes):
            step, order = float(self.run[axis][1] - self.run[axis][0]), field.axes.count(axis)
            for _ in range(order // 2):
                values = (
                    np.roll(values, 1, index) + np.roll(values, -1, index) - 2 * values
                ) / step**2
            if order % 2:
                values = np.gradient(values, step, axis=index)
        return values[(slice(2, -2),) * values.ndim].ravel()

    def __call__(self, text):
        return evaluate(parse_expression(text, self.domain), self)


def coefficient_error(run, target, terms):
    values = Differenced(run)
    found = np.linalg.lstsq(np.column_stack([values(term) for term in terms]), values(target))[0]
    return np.abs(found / list(terms.values()) - 1).max()


@pytest.mark.parametrize("name", sorted(set(datasets.DATASETS) - {"delayed_logistic"}))
def test_data_obey_their_stated_law(name):
    data = datasets.DATASETS[name]()
    for run in data if isinstance(data, list) else [data]:
        equations = run.attrs["law"].splitlines()
        assert len(equations) == len(run)
        for equation in equations:
            left, right = map(Differenced(run), equation.split(" = "))
            allowed = 0.15 if name == "kuramoto_sivashinsky" else 0.02  # its terms nearly cancel
            assert np.std(left - right) < allowed * np.std(left)


def test_the_delayed_logistic_obeys_its_law():
    run = datasets.delayed_logistic()
    assert run.attrs["law"] == "x_t = 0.9*x - 0.9*x*x(t - 2)"
    misfit = run.x.differentiate("t") - 0.9 * run.x * (1 - run.x.shift(t=100))
    assert abs(misfit[101:-1]).max() < 1e-3


@pytest.mark.parametrize(
    ("make", "target", "terms"),
    [
        (datasets.wave, "u_tt", {"u_xx": 0.25}),
        (datasets.burgers, "u_t", {"u*u_x": -1, "u_xx": 0.1}),
        (datasets.kdv, "u_t", {"u*u_x": -6, "u_xxx": -1}),
    ],
)
def test_central_differences_give_the_coefficients_at_second_order(make, target, terms):
    assert coefficient_error(make(), target, terms) < 1e-3
    coarse, fine = (coefficient_error(make(nx=n, nt=n), target, terms) for n in (200, 400))
    assert np.log2(coarse / fine) == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize("damping", [0, 0.3, 4, 6])
def test_the_oscillator_leaves_from_its_start(damping):
    (run,) = datasets.oscillator(damping=damping, starts=[(3, -2)], dt=1e-4, duration=0.5)
    assert float(run.x[0]) == 3
    assert float(run.x.differentiate("t", edge_order=2)[0]) == pytest.approx(-2, rel=1e-5)
    values = Differenced(run)
    assert np.abs(values(f"x_tt + 4*x + {damping}*x_t")).max() < 1e-5


def test_noise_is_seeded_and_scaled_by_each_field():
    clean = datasets.lorenz()
    noisy = datasets.add_noise(clean, 0.1, seed=3)
    xr.testing.assert_identical(noisy, datasets.add_noise(clean, 0.1, seed=3))
    assert noisy.attrs == clean.attrs
    assert np.allclose(((noisy - clean).std() / clean.std()).to_dataarray(), 0.1, rtol=0.06)
    first, second = datasets.add_noise([clean, clean], 0.1)
    assert not first.equals(second)
    with pytest.raises(InputError, match="share"):
        datasets.add_noise(clean, -1)
