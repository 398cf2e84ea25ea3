"""Contract tests for plugins. Subclass the contract of your kind of part, and run pytest::

class TestMine(eqsmith.testing.RegressorContract):
    parts = (Mine(), Mine(alpha=0.1))
"""

from eqsmith.testing.contract import Contract
from eqsmith.testing.differentiators import DifferentiatorContract
from eqsmith.testing.fitting import FitnessFunctionContract, RegressorContract
from eqsmith.testing.operators import OperatorContract
from eqsmith.testing.terms import GeneTypeContract, TermFilterContract

__all__ = [
    "Contract",
    "DifferentiatorContract",
    "FitnessFunctionContract",
    "GeneTypeContract",
    "OperatorContract",
    "RegressorContract",
    "TermFilterContract",
]
