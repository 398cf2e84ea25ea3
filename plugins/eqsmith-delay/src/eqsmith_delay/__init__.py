"""Delay terms, u(t - tau), with tau fitted to the data."""

import eqsmith
from eqsmith_delay.factor import Delayed
from eqsmith_delay.gene import Delay

__all__ = ["Delay", "Delayed"]


@eqsmith.hookimpl
def eqsmith_gene_types() -> list[eqsmith.GeneType]:
    return [Delay()]
