"""Turn the user's choices of plugins into objects, guarded so that a failure names its plugin."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from eqsmith.api.guards import (
    GuardedDifferentiator,
    GuardedFilter,
    GuardedFitness,
    GuardedGene,
    GuardedRegressor,
    GuardedSearch,
    Problems,
)
from eqsmith.builtin.installed import installed_registry
from eqsmith.errors import InputError
from eqsmith.plugin.contracts import Differentiator, GeneType, Method, TermFilter

DEFAULT_GENES = "default"


@dataclass(frozen=True)
class Settings:
    preset: str
    genes: Sequence[GeneType]
    filters: Sequence[TermFilter]
    differentiator: Differentiator
    method: Method
    problems: Problems
    operators: Mapping[str, Any]

    @property
    def names(self) -> dict[str, str]:
        parts = {"differentiator": self.differentiator, **vars(self.method)}
        names = {"preset": self.preset, "genes": ", ".join(gene.name for gene in self.genes)}
        return names | {kind: part.name for kind, part in parts.items()}


def choose(
    plugins: Any,
    preset: Any,
    genes: Any,
    differentiator: Any,
    regressor: Any,
    fitness: Any,
    search: Any,
) -> Settings:
    registry, problems = installed_registry(), Problems()
    passed = [entry for plugin in _many(plugins) for entry in registry.add(plugin)]
    for message in registry.problems:
        problems.report(message)
    bundle = registry.resolve("preset", preset)
    chosen: list[Any] = []
    for choice in _many(genes if genes is not None else bundle.genes or DEFAULT_GENES):
        if choice == DEFAULT_GENES:
            parts = [entry.part for entry in registry.entries["gene type"].values()]
            chosen += [part for part in parts if getattr(part, "default", True)]
        else:
            chosen.append(registry.resolve("gene type", choice))
    if genes is None:
        chosen += [entry.part for entry in passed if entry.kind == "gene type"]
    if not chosen:
        raise InputError(
            f"`genes` is empty. Name some of: {', '.join(registry.entries['gene type'])}."
        )

    def part(kind: str, given: Any, usual: Any) -> Any:
        return registry.resolve(kind, usual if given is None else given)

    return Settings(
        bundle.name,
        [GuardedGene(gene, problems) for gene in {id(gene): gene for gene in chosen}.values()],
        [GuardedFilter(entry.part, problems) for entry in registry.entries["term filter"].values()],
        GuardedDifferentiator(part("differentiator", differentiator, bundle.differentiator)),
        Method(
            GuardedSearch(part("search", search, bundle.search)),
            GuardedRegressor(part("regressor", regressor, bundle.regressor)),
            GuardedFitness(part("fitness function", fitness, bundle.fitness)),
        ),
        problems,
        registry.operators,
    )


def check_limits(seed: Any, time_limit: Any) -> None:
    if not hasattr(seed, "__index__") or seed < 0:
        raise InputError(f"`seed` must be a whole number from 0 up, not {seed!r}.")
    if time_limit is not None and not (isinstance(time_limit, int | float) and time_limit > 0):
        raise InputError(f"`time_limit` must be a positive number of seconds, not {time_limit!r}.")


def _many(given: Any) -> Iterable[Any]:
    return given if isinstance(given, list | tuple) else () if given is None else [given]
