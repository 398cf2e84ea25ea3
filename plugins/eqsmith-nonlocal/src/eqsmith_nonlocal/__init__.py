"""Non-local operators, and gene types that offer them to a search."""

import eqsmith
from eqsmith_nonlocal.genes import Convolutions, Dispersion, Memories
from eqsmith_nonlocal.memory import Memory
from eqsmith_nonlocal.waves import EXPONENTIAL, FRACTIONAL, GAUSSIAN, HILBERT

__all__ = ["Convolutions", "Dispersion", "Memories"]


@eqsmith.hookimpl
def eqsmith_operators() -> list[eqsmith.Operator]:
    return [HILBERT, FRACTIONAL, GAUSSIAN, EXPONENTIAL, Memory()]


@eqsmith.hookimpl
def eqsmith_gene_types() -> list[eqsmith.GeneType]:
    return [Dispersion(), Convolutions(), Memories()]
