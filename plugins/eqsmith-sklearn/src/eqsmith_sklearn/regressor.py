"""The estimator chooses the terms, and least squares gives their coefficients."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from eqsmith import Array, InputError, Regression

COUNTS = ("n_nonzero_coefs", "n_features_to_select", "max_features", "n_components", "k")
INNER_ESTIMATORS = ("best_estimator_", "regressor_", "estimator_")


@dataclass(frozen=True)
class SklearnRegressor:
    """Keeps the terms that an estimator, selector or pipeline makes use of.

    Args:
        estimator: An estimator, which is cloned for each fit, or a function that makes one.
        threshold: A term smaller than this share of the left side is dropped.
        most_rows: The estimator sees a fixed random choice of at most this many rows.
    """

    estimator: Any
    threshold: float = 0.01
    most_rows: int = 2000
    name: str = ""

    def __post_init__(self) -> None:
        if not (hasattr(self.estimator, "get_params") or callable(self.estimator)):
            raise InputError(f"{self.estimator!r} is not a scikit-learn estimator, as Lasso() is.")
        if not 0 <= self.threshold < 1 or self.most_rows < 10:
            raise InputError("`threshold` must be from 0 to below 1, and `most_rows` at least 10.")
        own = getattr(self.estimator, "__name__", type(self.estimator).__name__)
        object.__setattr__(self, "name", self.name or own)

    def fit(self, regression: Regression) -> Array:
        size = len(regression.target)
        kept = self._chosen(regression) if size > 1 else np.ones(1, bool)
        while True:
            coefficients = np.zeros(size)
            coefficients[kept] = np.linalg.lstsq(regression.triangle[:, kept], regression.target)[0]
            if not (small := kept & (np.abs(coefficients) < self.threshold)).any():
                return coefficients
            kept &= ~small

    def _chosen(self, regression: Regression) -> Array:
        from sklearn.exceptions import ConvergenceWarning

        columns, target = regression.rows()
        scale = np.sqrt(len(target))  # to a mean square of one, which penalties are tuned for
        if len(target) > self.most_rows:
            rows = np.sort(np.random.default_rng(0).choice(len(target), self.most_rows, False))
            columns, target = columns[rows], target[rows]
        columns, target = scale * columns, scale * target
        with warnings.catch_warnings():
            # Many individuals hold near twins, and a rough answer is enough to choose terms by.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", ".*linear dependence", RuntimeWarning)
            fitted = self._fresh(columns.shape[1]).fit(columns, target)
            used = _used(fitted, columns, self.threshold)
        # Trees and selectors are blind to the constant term, so the refit decides on it.
        return used | (np.ptp(columns, axis=0) < 1e-9)

    def _fresh(self, size: int) -> Any:
        from sklearn.base import clone

        given = self.estimator
        is_instance = hasattr(given, "get_params") and not isinstance(given, type)
        estimator = clone(given) if is_instance else given()
        changes: dict[str, Any] = {}
        for path, value in estimator.get_params().items():
            name = path.rpartition("__")[2]
            if name == "fit_intercept":  # the constant is a term like any other
                changes[path] = False
            elif name == "random_state" and value is None:
                changes[path] = 0
            elif name in COUNTS and isinstance(value, int) and value > size:
                changes[path] = size
        return estimator.set_params(**changes)


def _used(fitted: Any, columns: Array, threshold: float) -> Array:
    """Which columns a fitted estimator depends on."""
    size = columns.shape[1]
    if hasattr(fitted, "get_support"):
        return np.array(fitted.get_support())
    if np.size(getattr(fitted, "coef_", ())) == size:
        return np.abs(np.ravel(fitted.coef_)) > threshold
    if hasattr(fitted, "feature_importances_"):  # shares of variance, hence the square
        return fitted.feature_importances_ > threshold**2
    for inner in (getattr(fitted, name, None) for name in INNER_ESTIMATORS):
        if getattr(inner, "n_features_in_", None) == size:
            return _used(inner, columns, threshold)
    if not hasattr(fitted, "predict"):
        raise InputError(
            f"{type(fitted).__name__} neither predicts nor selects features. Use a regressor, a "
            "feature selector, or a pipeline that ends in a regressor."
        )
    return _effects(fitted, columns) > threshold


def _effects(fitted: Any, columns: Array) -> Array:
    """How far the predictions move when each column is shuffled; for a line, about its slope."""
    order = np.random.default_rng(0).permutation(len(columns))
    usual, effects = fitted.predict(columns), np.zeros(columns.shape[1])
    for index in range(len(effects)):
        shuffled = columns.copy()
        shuffled[:, index] = columns[order, index]
        effects[index] = np.sqrt(np.mean((fitted.predict(shuffled) - usual) ** 2) / 2)
    return effects
