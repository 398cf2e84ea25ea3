"""A fitted model, with how well the data fix its parameters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from eqsmith.model.calculus import derivative
from eqsmith.model.encoding import encode
from eqsmith.model.equation import Equation, Uncertainty
from eqsmith.model.expression import Symbol
from eqsmith.model.model import Model
from eqsmith.model.monomials import value_of
from eqsmith.model.numeric import Array


@dataclass(frozen=True)
class FittedParameter:
    value: float  # the mean over the runs, if it varies
    standard_error: float
    interval: tuple[float, float]  # 95%
    by_run: tuple[float, ...] | None = None


@dataclass(frozen=True, eq=False)
class Estimate:
    model: Model
    covariance: Array  # over the model's parameters
    freedom: float = math.inf  # the degrees of freedom with which it was estimated

    @classmethod
    def of(cls, equations: Sequence[Equation]) -> Estimate:
        """From the coefficients' standard errors alone, for want of their correlations."""
        model = Model.of(equations)
        errors = {
            coefficient: known.standard_error
            for equation in equations
            for coefficient, known in zip(
                equation.coefficients, equation.uncertainties, strict=False
            )
        }
        return cls(model, np.diag([errors.get(value, 0.0) ** 2 for value in model.values]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Estimate) and encode(self) == encode(other)

    @property
    def reach(self) -> float:
        """Half the width of a 95% interval, in standard errors."""
        if self.freedom == math.inf:
            return NormalDist().inv_cdf(0.975)
        from scipy import special

        return float(special.stdtrit(min(max(self.freedom, 1), 1e9), 0.975))

    def parameters(self) -> dict[str, FittedParameter]:
        errors = np.sqrt(self.covariance.diagonal().clip(0)).tolist()
        return {
            p.name: FittedParameter(
                p.value,
                error,
                (
                    max(p.value - self.reach * error, p.low),
                    min(p.value + self.reach * error, p.high),
                ),
                p.by_run,
            )
            for p, error in zip(self.model.parameters, errors, strict=True)
        }

    def equations(self) -> tuple[Equation, ...]:
        """With the uncertainty that the parameters give each coefficient."""
        model, assessed = self.model, []
        values = dict(zip(model.names, model.values, strict=True))
        for law, equation in zip(model.laws, model.equations(), strict=True):
            slopes = np.array(
                [
                    [value_of(derivative(m.coefficient, Symbol(name)), values) for name in values]
                    for m in law.monomials
                ]
            ).reshape(len(law.monomials), len(values))
            variances = np.einsum("ki,ij,kj->k", slopes, self.covariance, slopes)
            errors = np.sqrt(variances.clip(0)).tolist()
            known = map(self._uncertainty, equation.coefficients, errors, strict=True)
            assessed.append(replace(equation, uncertainties=tuple(known)))
        return tuple(assessed)

    def _uncertainty(self, value: float, error: float) -> Uncertainty:
        interval = value - self.reach * error, value + self.reach * error
        return Uncertainty(error, interval, abs(value) / error if error else math.inf)
