"""The contracts of the parts that fit and score equations."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from eqsmith.model import Array, Equation, Field, Term
from eqsmith.plugin.contracts import BatchRegressor, FitnessFunction, Fits, Regression, Regressor
from eqsmith.testing.contract import Contract

ROWS = 200
LAW = np.array([1.0, 0.0, -0.7, 0.0, 0.0])


class RegressorContract(Contract):
    kind = "regressor"

    def test_gives_one_finite_coefficient_per_column(self, part: Regressor) -> None:
        for regression in (_regression(LAW), _regression(LAW[:1]), _regression(0 * LAW)):
            _fit(part, regression)

    def test_keeps_the_terms_that_matter(self, part: Regressor) -> None:
        for noise in (0.0, 0.05):
            signs = np.sign(_fit(part, _regression(LAW, noise)))
            assert (signs * LAW > 0)[LAW != 0].all(), f"For the law {LAW} its signs are {signs}."

    def test_copes_with_twin_columns(self, part: Regressor) -> None:
        coefficients = _fit(part, _regression(LAW, has_twins=True))
        assert coefficients[:2].any(), "It dropped both of two equal columns that the law needs."

    def test_repeats_and_leaves_its_input_alone(self, part: Regressor) -> None:
        regression, fresh = _regression(LAW), _regression(LAW)
        first = _fit(part, regression)
        before, after = ((r.triangle, r.target, *r.rows()) for r in (fresh, regression))
        assert all(map(np.array_equal, before, after, strict=True)), (
            "It changed the arrays that it was given."
        )
        _fit(part, _regression(-LAW[::-1]))
        assert np.array_equal(first, _fit(part, fresh)), "It must not be random or keep state."

    def test_a_batch_is_fitted_like_single_regressions(self, part: Regressor) -> None:
        if not isinstance(part, BatchRegressor):
            return
        batch = [_regression(LAW), _regression(LAW[:3])]
        triangles, targets = np.array([np.eye(len(LAW))] * 2), np.zeros((2, len(LAW)))
        for triangle, target, single in zip(triangles, targets, batch, strict=True):
            size = len(single.target)
            triangle[:size, :size], target[:size] = single.triangle, single.target
        unexplained = np.array([single.unexplained for single in batch])
        together = np.asarray(part.fit_many(triangles, targets, unexplained))
        assert together.shape == targets.shape, "`fit_many` must give one row per regression."
        for row, single in zip(together, batch, strict=True):
            alone = _fit(part, single)
            assert np.allclose(row[: len(alone)], alone), "`fit_many` disagrees with `fit`."

    def test_takes_part_in_a_search(self, part: Regressor) -> None:
        self._assert_finds_diffusion(regressor=part, differentiator="finite-difference")


class FitnessFunctionContract(Contract):
    kind = "fitness function"

    def test_gives_one_finite_score_per_equation(self, part: FitnessFunction) -> None:
        for fits in _fits(np.array([0.0, 1e-12, 0.3, 1.0]), np.array([2, 30, 1, 0])):
            _score(part, fits)

    def test_prefers_the_smaller_error(self, part: FitnessFunction) -> None:
        for fits in _fits(np.geomspace(1e-6, 1, 13), np.full(13, 2)):
            scores = _score(part, fits)
            is_falling = (np.diff(scores) <= 0).all() and scores[0] > scores[-1]
            assert is_falling, "Higher is better, so the score must fall as the error grows."

    def test_never_rewards_a_needless_term(self, part: FitnessFunction) -> None:
        for fits in _fits(np.full(8, 0.01), np.arange(1, 9)):
            assert (np.diff(_score(part, fits)) <= 0).all(), "At equal error, longer scores higher."

    def test_scores_each_equation_on_its_own(self, part: FitnessFunction) -> None:
        error, size = np.array([0.5, 0.02, 0.01]), np.array([1, 2, 5])
        for whole, last in zip(_fits(error, size), _fits(error[2:], size[2:]), strict=True):
            assert np.isclose(_score(part, whole)[2], _score(part, last)[0]), (
                "Scores from different calls are compared, so none may depend on the others."
            )

    def test_takes_part_in_a_search(self, part: FitnessFunction) -> None:
        self._assert_finds_diffusion(fitness=part, regressor="stlsq")


def _regression(law: Array, noise: float = 0.01, has_twins: bool = False) -> Regression:
    rng = np.random.default_rng(0)
    columns = rng.standard_normal((ROWS, len(law))) + 0.3 * rng.standard_normal((ROWS, 1))
    if has_twins:
        columns[:, 1] = columns[:, 0]
    rows = np.column_stack([columns, columns @ law + noise * rng.standard_normal(ROWS)])
    rows /= np.linalg.norm(rows, axis=0)
    factor = np.linalg.cholesky(rows.T @ rows + 1e-13 * np.eye(rows.shape[1]), upper=True)
    unexplained = float(factor[-1, -1] ** 2)
    return Regression(
        factor[:-1, :-1], factor[:-1, -1], unexplained, ROWS, lambda: (rows[:, :-1], rows[:, -1])
    )


def _fit(part: Regressor, regression: Regression) -> Array:
    return _finite(part.fit(regression), regression.target, "coefficient per column")


def _fits(error: Array, size: Array) -> Iterator[Fits]:
    """With the noise unknown, then with noise of 1%. The arrays cannot be written to."""
    error, size = np.broadcast_to(error, error.shape), np.broadcast_to(size, size.shape)
    terms = [Term.of(*[Field("u")] * power) for power in range(1, size.max() + 1)]
    target, noise = Term.of(Field("u", ("t",))), np.random.default_rng(0).standard_normal(ROWS)
    equations = [Equation(target, tuple(terms[:count]), (1.0,) * count) for count in size]
    residuals = [length * noise / np.linalg.norm(noise) for length in error]
    fits = Fits(error, 1.25 * size, size, ROWS, equations=equations, residuals=residuals)
    yield fits
    yield replace(fits, chance=14 / ROWS, misfit=(error / 0.01) ** 2 + 1e-12)


def _score(part: FitnessFunction, fits: Fits) -> Array:
    return _finite(part.score(fits), fits.error, "score per equation")


def _finite(answer: Array, like: Array, what: str) -> Array:
    assert np.shape(answer) == like.shape, f"It must give one {what}, not {answer!r}."
    assert np.isfinite(answer).all(), f"It must give a finite {what}, not {answer!r}."
    return np.asarray(answer)
