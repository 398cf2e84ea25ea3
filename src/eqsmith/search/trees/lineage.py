"""The evolution of trees for one left side, over many epochs."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from eqsmith.evaluation.sketch import Rows
from eqsmith.model import Equation
from eqsmith.search.evolution.loop import Breeding
from eqsmith.search.trees import genome
from eqsmith.search.trees.genome import Product
from eqsmith.search.trees.habitat import Habitat
from eqsmith.search.trees.island import Brood, Finalist, TreeIsland
from eqsmith.search.trees.translation import Untranslatable, Writer, read
from eqsmith.search.trees.values import Values
from eqsmith.selection.adequacy import USELESS_ERROR

CONTENDERS = 5
CHILDREN = 240  # in an epoch; then the rows are whitened anew, and migrants move
EXPLAINED = 1.6  # the misfit of a true law on so few rows
EXACT = 1e-6  # of the left side
CLEAN = 3e-6  # noise, as a share of the left side
PROGRESS = 2.5  # the factor by which an epoch must lower the misfit beyond the noise
# Complexities: of the main island at first; of those that start afresh, in turn; and those above
# which an equation that fits earns one more epoch of search for a shorter one.
LONGEST, SHORT, SUSPECT = 10.0, (6.5, 8.5, 5.5, 7.5), (4.0, 6.0, 9.0)


class Lineage:
    """Hands out islands, and carries the best of each epoch into the next as migrants."""

    def __init__(self, habitat: Habitat, breeding: Breeding) -> None:
        self.habitat = habitat
        # A tree is dear to fit, and changes in small steps.
        self._breeding = breeding._replace(
            generations=min(breeding.generations, CHILDREN // breeding.population),
            patience=2 * breeding.patience,
            tournament_size=min(breeding.tournament_size, 1),
            crossover_rate=breeding.crossover_rate / 3,
            mutation_rate=1 - (1 - breeding.mutation_rate) ** 2,
        )
        self._write = Writer(habitat.leaves, Values(habitat.values, habitat.primitives))
        self.finalists: list[Finalist] = []
        self.epochs = self._idle = 0

    @property
    def best(self) -> Finalist:
        return self.finalists[0]

    @property
    def is_explained(self) -> bool:
        return bool(self.finalists) and self.best.misfit < EXPLAINED

    @property
    def is_hopeful(self) -> bool:
        return bool(self.finalists) and self.best.error < USELESS_ERROR

    @property
    def is_advancing(self) -> bool:
        return self._idle < 1 + self.is_explained

    def contenders(self) -> list[Equation]:
        """The best few finalists, and the best of those that are shorter still."""
        shortest = min((one.complexity for one in self.finalists[:CONTENDERS]), default=0.0)
        shorter = [one for one in self.finalists if one.complexity < shortest]
        return list(self._written([*self.finalists[:CONTENDERS], *shorter[:CONTENDERS]]))

    def _written(self, finalists: Iterable[Finalist]) -> Iterator[Equation]:
        for terms, coefficients, *_ in finalists:
            with suppress(Untranslatable):
                written = tuple(map(self._write, terms))
                yield Equation(self.habitat.target, written, tuple(coefficients))

    @property
    def functions(self) -> list[Product]:
        """Those of the best equation, for the other equations of a system to borrow."""
        terms = self.best.terms if self.finalists else ()
        return [part for term in terms if (part := genome.functions_of(term))]

    def wants_more(self, is_explained: bool) -> bool:
        """``is_explained`` is the word of a likelihood that knows more of the data's flaws."""
        if not self.epochs:
            return True
        if not self.is_hopeful:
            return False
        best = self.best
        if is_explained or self.is_explained:  # only a shorter law is left to find
            is_plain = all(term in self.habitat.listed for term in best.terms)
            if best.error < EXACT:
                return self._idle < sum(best.complexity > c + 0.5 for c in SUSPECT[2 * is_plain :])
            return self._idle <= sum(best.complexity > length for length in SUSPECT[is_plain:2])
        # Data with no noise to speak of come from a solver, and so from a law.
        return self._idle < (5 if best.misfit * CLEAN**2 > best.error**2 else 2)

    def equation(self, otherwise: Equation) -> Equation:
        """The best so far."""
        return next(self._written(self.finalists), otherwise)

    def islands(
        self, rows: Rows, leaders: Sequence[Equation], borrowed: Iterable[Product], seed: str
    ) -> list[TreeIsland]:
        """``leaders`` are the best equations that were found otherwise."""
        migrants = [finalist.terms for finalist in self.finalists] + list(self._read(leaders))
        known = self.habitat.values.keys()
        parts = [part for part in dict.fromkeys(borrowed) if known >= genome.leaves_of(part)]
        label = f"{seed} {self.habitat.target} {self.epochs}"
        longest = max([LONGEST + self.epochs, *(e.complexity for e in leaders[:1] if e.is_plain)])
        main = TreeIsland(self.habitat, rows, migrants, parts, self._breeding, longest, label)
        if not self.finalists:
            return [main]
        # A long sum that fits closely crowds out the ancestors of a short law, so one island
        # starts afresh, and may only breed short equations.
        short = SHORT[(self.epochs - 1) % len(SHORT)]
        if self.is_explained:
            short = min(self.best.complexity + 0.5, short)
        return [main, replace(main, settlers=[], longest=short, seed=f"{label} afresh")]

    def absorb(self, broods: Sequence[Brood]) -> None:
        self.epochs += 1
        arrivals: dict[frozenset[str], Finalist] = {}
        for one in sorted((f for brood in broods for f in brood.finalists), key=lambda f: f.loss):
            arrivals.setdefault(frozenset(map(genome.shape, one.terms)), one)
        self.finalists = list(arrivals.values())
        self._idle += 1
        for before in broods[0].settlers if self.finalists else ():
            best = self.best
            is_closer = best.misfit - 1 < (before.misfit - 1) / PROGRESS
            if self.is_explained:  # what a longer equation gains then is mostly noise
                is_shorter = best.loss < before.loss - 2 and best.complexity <= before.complexity
                is_closer = is_shorter or before.misfit > EXPLAINED
            if is_closer:
                self._idle = 0

    def _read(self, equations: Iterable[Equation]) -> Iterator[list[Product]]:
        for equation in equations:
            with suppress(Untranslatable, ArithmeticError):
                yield [
                    read(t, self.habitat.leaves, self.habitat.primitives) for t in equation.terms
                ]
