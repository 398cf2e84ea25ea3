import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import eqsmith
from eqsmith import datasets
from eqsmith.builtin import AIC, BIC, STLSQ, InverseResidual, Lasso, Ridge
from eqsmith.plugin.contracts import Fits, Regression

TRUTH = np.array([1.0, 0, -0.5, 0, 0.004, 0.1])


def problem(seed, likeness=0.0):
    """Returns the regression and its rows. ``likeness`` is how much the columns share."""
    rng = np.random.default_rng(seed)
    columns = rng.standard_normal((200, len(TRUTH))) + likeness * rng.standard_normal((200, 1))
    columns /= np.linalg.norm(columns, axis=0)
    target = columns @ TRUTH + 1e-5 * rng.standard_normal(200)
    target /= np.linalg.norm(target)
    full = np.linalg.qr(np.column_stack([columns, target]), mode="r")
    rows = columns, target
    return Regression(full[:-1, :-1], full[:-1, -1], full[-1, -1] ** 2, 200, lambda: rows), *rows


@given(st.integers(0, 1000), st.sampled_from([0, 3, 300]), st.sampled_from([1e-5, 1e-2, 0.3]))
def test_the_plain_lasso_meets_its_conditions_of_optimality(seed, likeness, alpha):
    regression, columns, target = problem(seed, likeness)
    found = Lasso(alpha=alpha, threshold=0).fit(regression)
    pull = columns.T @ (target - columns @ found) / alpha
    assert np.abs(pull).max() < 1 + 1e-6
    assert pull[found != 0] == pytest.approx(np.sign(found[found != 0]))


@pytest.mark.parametrize("regressor", [Lasso(), STLSQ(), Ridge()], ids=repr)
def test_small_terms_are_dropped_and_the_rest_refitted(regressor):
    regression, columns, target = problem(0)
    found, large = regressor.fit(regression), np.abs(TRUTH) > 0.02
    assert not found[~large].any()
    assert found[large] == pytest.approx(np.linalg.lstsq(columns[:, large], target)[0], rel=1e-5)


def test_ridge_solves_the_penalised_normal_equations():
    regression, columns, target = problem(1, likeness=3)
    expected = np.linalg.solve(columns.T @ columns + 0.1 * np.eye(6), columns.T @ target)
    assert Ridge(alpha=0.1, threshold=0).fit(regression) == pytest.approx(expected)


@pytest.mark.parametrize("regressor", [Lasso(), STLSQ(), Ridge()], ids=repr)
def test_a_padded_batch_agrees_with_single_fits(regressor):
    regressions = [problem(seed, likeness=seed)[0] for seed in range(5)]
    triangles = np.tile(np.eye(8), (5, 1, 1))
    triangles[:, :6, :6] = [regression.triangle for regression in regressions]
    targets = np.pad([regression.target for regression in regressions], ((0, 0), (0, 2)))
    singly = np.pad([regressor.fit(regression) for regression in regressions], ((0, 0), (0, 2)))
    assert regressor.fit_many(triangles, targets, np.zeros(5)) == pytest.approx(singly)


def test_the_criteria_charge_for_terms_and_the_inverse_residual_does_not():
    fits = Fits(np.array([0.1, 0.0998]), np.array([2.0, 3.0]), np.array([2, 3]), rows=1000)
    gain = 2000 * np.log(0.1 / 0.0998)
    assert InverseResidual().score(fits) == pytest.approx(1 / fits.error)
    assert np.diff(AIC().score(fits)) == pytest.approx(gain - 2)
    assert np.diff(BIC().score(fits)) == pytest.approx(gain - np.log(1000))


@pytest.mark.parametrize(
    "choice",
    [
        {"regressor": "lasso"},
        {"regressor": "stlsq"},
        {"regressor": "ridge"},
        {"fitness": "bic"},
        {"fitness": "aic"},
        {"fitness": "inverse-residual", "regressor": "stlsq"},
    ],
    ids=str,
)
def test_each_finds_burgers_beside_the_default_parts(choice):
    result = eqsmith.discover(datasets.burgers(nt=128), **choice)
    assert result.equations[0].as_dict() == pytest.approx({"u*u_x": -1, "u_xx": 0.1}, rel=0.01)


@pytest.mark.parametrize(
    ("part", "name", "value"),
    [(Lasso, "alpha", -1), (STLSQ, "threshold", 2), (BIC, "resolution", "")],
)
def test_a_bad_parameter_is_named(part, name, value):
    with pytest.raises(eqsmith.InputError, match=f"`{name}` of {part.__name__}"):
        part(**{name: value})
