"""The plugins that ship with eqsmith. They register through the same hooks as any other."""

from eqsmith.builtin.differentiators.differences import FiniteDifference
from eqsmith.builtin.differentiators.polynomial import LocalPolynomial
from eqsmith.builtin.differentiators.spectral import Spectral
from eqsmith.builtin.differentiators.spline import Spline
from eqsmith.builtin.differentiators.weak import Weak
from eqsmith.builtin.fitness.classic import AIC, BIC, InverseResidual
from eqsmith.builtin.fitness.evidence import Evidence
from eqsmith.builtin.genes.functions import Exponential, Forcing, Powers, Rational, Trigonometric
from eqsmith.builtin.genes.operators import Operators
from eqsmith.builtin.genes.polynomial import Coordinates, Derivatives, Fields
from eqsmith.builtin.operators import OPERATORS
from eqsmith.builtin.presets import EPDE, SINDY
from eqsmith.builtin.regressors.lasso import Lasso
from eqsmith.builtin.regressors.least_squares import LeastSquares
from eqsmith.builtin.regressors.thresholded import STLSQ, Ridge
from eqsmith.builtin.searches import Library
from eqsmith.model.space import Operator
from eqsmith.plugin import contracts
from eqsmith.plugin.hooks import hookimpl
from eqsmith.search.evolution.algorithm import Evolution

__all__ = [
    "AIC",
    "BIC",
    "STLSQ",
    "Coordinates",
    "Derivatives",
    "Evidence",
    "Evolution",
    "Exponential",
    "Fields",
    "FiniteDifference",
    "Forcing",
    "InverseResidual",
    "Lasso",
    "LeastSquares",
    "Library",
    "LocalPolynomial",
    "Operators",
    "Powers",
    "Rational",
    "Ridge",
    "Spectral",
    "Spline",
    "Trigonometric",
    "Weak",
]


@hookimpl
def eqsmith_gene_types() -> list[contracts.GeneType]:
    functions = Trigonometric(), Forcing(), Exponential(), Powers(), Rational()
    return [Fields(), Derivatives(), Coordinates(), *functions, Operators()]


@hookimpl
def eqsmith_differentiators() -> list[contracts.Differentiator]:
    return [Weak(), FiniteDifference(), LocalPolynomial(), Spline(), Spectral()]


@hookimpl
def eqsmith_regressors() -> list[contracts.Regressor]:
    return [LeastSquares(), Lasso(), STLSQ(), Ridge()]


@hookimpl
def eqsmith_fitness_functions() -> list[contracts.FitnessFunction]:
    return [Evidence(), InverseResidual(), BIC(), AIC()]


@hookimpl
def eqsmith_operators() -> list[Operator]:
    return OPERATORS


@hookimpl
def eqsmith_searches() -> list[contracts.SearchMethod]:
    return [Evolution(), Library()]


@hookimpl
def eqsmith_presets() -> list[contracts.Preset]:
    return [contracts.Preset("auto"), EPDE, SINDY]
