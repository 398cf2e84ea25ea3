"""The pluggy hooks. Each only registers parts; ``contracts`` says what the parts must do."""

from collections.abc import Iterable

import pluggy

from eqsmith.model.space import Operator
from eqsmith.plugin import contracts

PROJECT = "eqsmith"
hookimpl = pluggy.HookimplMarker(PROJECT)
hookspec = pluggy.HookspecMarker(PROJECT)

# Each kind of part, with its hook and its contract.
KINDS: dict[str, tuple[str, type]] = {
    "gene type": ("eqsmith_gene_types", contracts.GeneType),
    "differentiator": ("eqsmith_differentiators", contracts.Differentiator),
    "regressor": ("eqsmith_regressors", contracts.Regressor),
    "fitness function": ("eqsmith_fitness_functions", contracts.FitnessFunction),
    "term filter": ("eqsmith_term_filters", contracts.TermFilter),
    "operator": ("eqsmith_operators", Operator),
    "search": ("eqsmith_searches", contracts.SearchMethod),
    "preset": ("eqsmith_presets", contracts.Preset),
}


@hookspec
def eqsmith_gene_types() -> Iterable[contracts.GeneType]:
    """Gene types. They join every default search, unless they have ``default = False``."""
    return ()


@hookspec
def eqsmith_differentiators() -> Iterable[contracts.Differentiator]:
    return ()


@hookspec
def eqsmith_regressors() -> Iterable[contracts.Regressor]:
    return ()


@hookspec
def eqsmith_fitness_functions() -> Iterable[contracts.FitnessFunction]:
    return ()


@hookspec
def eqsmith_term_filters() -> Iterable[contracts.TermFilter]:
    """Term filters. Every registered one applies to every search."""
    return ()


@hookspec
def eqsmith_operators() -> Iterable[Operator]:
    """Operators. Every formula may use every registered one."""
    return ()


@hookspec
def eqsmith_searches() -> Iterable[contracts.SearchMethod]:
    return ()


@hookspec
def eqsmith_presets() -> Iterable[contracts.Preset]:
    return ()
