"""Two published methods, each no more than a choice of plugins."""

from eqsmith.builtin.differentiators.differences import FiniteDifference
from eqsmith.builtin.genes.polynomial import Derivatives
from eqsmith.builtin.regressors.lasso import Lasso
from eqsmith.plugin.contracts import Preset, Scope
from eqsmith.search.evolution.algorithm import Evolution

SINDY = Preset(
    "sindy",
    genes=("fields", "derivatives"),
    differentiator="finite-difference",
    regressor="stlsq",
    fitness="bic",
    search="library",
)

EPDE = Preset(
    "epde",
    genes=("fields", Derivatives(mixed=False)),
    differentiator=FiniteDifference(form="frames"),
    regressor=Lasso(alpha=1e-3, threshold=0.02),
    fitness="inverse-residual",
    search=Evolution(
        scope=Scope(listed=False, free_target=True),
        population=40,
        generations=100,
        patience=15,
        terms=7,
        guided=False,
    ),
)
