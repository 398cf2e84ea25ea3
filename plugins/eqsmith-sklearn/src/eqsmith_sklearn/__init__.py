"""Any scikit-learn estimator as a regressor."""

from functools import partial
from typing import Any

import eqsmith
from eqsmith_sklearn.regressor import SklearnRegressor

__all__ = ["SklearnRegressor"]

READY_MADE: dict[str, tuple[str, dict[str, Any]]] = {
    "sklearn-ard": ("ARDRegression", {}),
    "sklearn-elastic-net": ("ElasticNet", {"alpha": 1e-3, "l1_ratio": 0.9}),
    "sklearn-huber": ("HuberRegressor", {}),
    "sklearn-lars": ("LassoLars", {"alpha": 1e-4}),
}


def _linear_model(kind: str, parameters: dict[str, Any]) -> Any:
    from sklearn import linear_model  # on use: every search loads this plugin

    return getattr(linear_model, kind)(**parameters)


@eqsmith.hookimpl
def eqsmith_regressors() -> list[eqsmith.Regressor]:
    return [
        SklearnRegressor(partial(_linear_model, *recipe), name=name)
        for name, recipe in READY_MADE.items()
    ]
