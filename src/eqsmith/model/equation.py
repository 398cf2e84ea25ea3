"""An equation with its coefficients."""

from dataclasses import dataclass, replace
from dataclasses import field as attribute
from functools import reduce
from typing import Any

from eqsmith.model.curves import is_scaled_by_curve
from eqsmith.model.notation import PRODUCT, joined, number_text, text
from eqsmith.model.numeric import Sample
from eqsmith.model.term import Term

FEWEST_DIGITS = 4
SHORT = f"#.{FEWEST_DIGITS}g"


@dataclass(frozen=True)
class Uncertainty:
    """How well the data fix one coefficient."""

    standard_error: float
    interval: tuple[float, float]  # 95%
    support: float  # the coefficient's distance from zero, in standard errors


@dataclass(frozen=True)
class Equation:
    """``target = sum(coefficient * term)``. ``format(equation, ".4f")`` sets the digits."""

    target: Term
    terms: tuple[Term, ...]
    coefficients: tuple[float, ...]
    uncertainties: tuple[Uncertainty, ...] = ()  # one per term, or none if not estimated
    digits: int = attribute(default=FEWEST_DIGITS, compare=False)  # that its printed numbers need

    @property
    def number_format(self) -> str:
        """For every number of the equation that is shown to people."""
        return f"#.{min(max(self.digits, 1), 17)}g"

    @property
    def field(self) -> str:
        """The field that the equation is about. A relation such as 1 = x**2 has it on the right."""
        fields = self.target.fields or [field for term in self.terms for field in term.fields]
        return max(fields, key=lambda field: len(field.axes)).name

    @property
    def complexity(self) -> float:
        return self.target.complexity - 1 + sum(term.complexity for term in self.terms)

    @property
    def is_plain(self) -> bool:
        return all(term.is_plain for term in self.terms)

    @property
    def text(self) -> str:
        """Python syntax at full precision."""
        return self._written("")

    def ordered(self) -> Equation:
        """The same equation with its terms in the usual order: by field, then by derivative."""
        order = sorted(range(len(self.terms)), key=lambda index: self.terms[index].key)
        return replace(
            self,
            terms=tuple(self.terms[index] for index in order),
            coefficients=tuple(self.coefficients[index] for index in order),
            uncertainties=tuple(self.uncertainties[index] for index in order if self.uncertainties),
        )

    def as_dict(self) -> dict[str, float]:
        """Each term's text with its coefficient."""
        return {str(t): c for t, c in zip(self.terms, self.coefficients, strict=True)}

    def right_side(self, sample: Sample) -> Any:
        pairs = zip(self.terms, self.coefficients, strict=True)
        return sum((coefficient * term.values(sample) for term, coefficient in pairs), 0.0)

    def _written(self, spec: str) -> str:
        pairs = zip(self.terms, self.coefficients, strict=True)
        parts = [_scaled(term, coefficient, spec) for term, coefficient in pairs]
        return f"{self.target:{spec}} = {reduce(joined, parts) if parts else 0}"

    def __format__(self, spec: str) -> str:
        return self._written(spec or self.number_format)

    def __str__(self) -> str:
        return self._written(self.number_format)


def _scaled(term: Term, coefficient: float, spec: str) -> str:
    number, body = number_text(coefficient, spec), text(term.expression, spec, PRODUCT)
    if is_scaled_by_curve(coefficient, term.expression):
        return "-" * (coefficient < 0) + body
    if body == "1" or body.startswith("1/"):
        return number + body[1:]
    return f"{number}*({body})" if body.startswith("-") else f"{number}*{body}"
