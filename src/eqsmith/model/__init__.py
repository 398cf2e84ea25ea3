"""Formulas, terms, equations and models as immutable values."""

from eqsmith.model.domain import Domain
from eqsmith.model.equation import Equation, Uncertainty
from eqsmith.model.expression import (
    Call,
    Constant,
    Coordinate,
    Expression,
    Field,
    FieldAt,
    Number,
    Symbol,
)
from eqsmith.model.factor import Factor
from eqsmith.model.model import Law, Model, Parameter
from eqsmith.model.numeric import Array, Sample
from eqsmith.model.parsing import parse_expression, parse_term
from eqsmith.model.term import Term

__all__ = [
    "Array",
    "Call",
    "Constant",
    "Coordinate",
    "Domain",
    "Equation",
    "Expression",
    "Factor",
    "Field",
    "FieldAt",
    "Law",
    "Model",
    "Number",
    "Parameter",
    "Sample",
    "Symbol",
    "Term",
    "Uncertainty",
    "parse_expression",
    "parse_term",
]
