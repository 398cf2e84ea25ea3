"""The terms that can be built from the offered factors: listed simplest first, or bred."""

import heapq
import itertools
import random
from collections.abc import Iterable, Iterator, Sequence

from eqsmith.model import Call, Factor, Field, Number, Term
from eqsmith.plugin.contracts import GeneType, MutatingGeneType, Survey
from eqsmith.plugin.primitive import NestingGeneType

# By width: the complexity up to which products of fields and derivatives are listed.
SERIES_REACH = (1.81, 2.01, 2.01)
GRID_REACH = (1.61, 1.76, 2.21)


class Vocabulary:
    def __init__(self, genes: Sequence[GeneType], survey: Survey, degree: int) -> None:
        self._survey, self._degree = survey, degree
        self._owners: dict[Factor, GeneType] = {}
        for gene in genes:
            for factor in gene.factors(survey):
                self._owners.setdefault(factor, gene)
        self.factors = list(self._owners)

    def is_nestable(self, factor: Factor) -> bool:
        """Whether its gene type lets evolution build such formulas for itself."""
        gene = self._owners.get(factor)
        return isinstance(gene, NestingGeneType) and any(gene.primitives())

    def library(self, factors: Sequence[Factor]) -> Iterator[Term]:
        """Every product of ``factors`` with at most one derivative that is not a variable."""
        variables = set(self._survey.variables)
        free = [f for f in factors if variables.issuperset(f.fields)]
        derivatives = [f for f in factors if f not in free]
        for size in range(self._degree + 1):
            for chosen in itertools.combinations_with_replacement(free, size):
                yield Term(chosen)
                if size < self._degree:
                    yield from (Term((*chosen, derivative)) for derivative in derivatives)

    def simplest(self, factors: Sequence[Factor], budget: int) -> list[Term]:
        """About ``budget`` products of fields, and as many again that hold other factors."""
        is_series = len(self._survey.domain.axes) == 1
        reach = (SERIES_REACH if is_series else GRID_REACH)[self._survey.width]
        plain = [factor for factor in factors if isinstance(factor.expression, Field)]
        products = self._products(plain, reach, budget)
        special = [factor for factor in factors if not isinstance(factor.expression, Field)]
        heads = [Term((factor,)) for factor in special]
        fixed = [factor for factor in special if not factor.constants]
        cheap = set(heapq.nsmallest(budget // 2, fixed, key=lambda factor: factor.cost))
        cheapest = heapq.nsmallest(
            budget // 2,
            itertools.combinations_with_replacement(filter(cheap.__contains__, fixed), 2),
            key=lambda pair: pair[0].cost + pair[1].cost * (pair[0] is not pair[1]),
        )
        pairs = sorted(map(Term, cheapest), key=_simplest_first)
        heads += [
            Term((f,) * 3)
            for f in fixed
            if isinstance(f.expression, Call) and f.expression.name == "/"
        ]
        everything = [*heads, *pairs]
        # Every special factor is tried alone; the simpler ones get more partners.
        ranked = sorted(
            (
                (head.complexity - 0.6 * len(head.constants) + 3 * partner.complexity, i, j)
                for i, head in enumerate(everything)
                for j, partner in enumerate(products[:16])
                if i >= len(heads) or j
            ),
        )
        joined = (everything[i] * products[j] for _, i, j in ranked)
        return [*products, *heads, *itertools.islice(filter(self._is_sensible, joined), 2 * budget)]

    def offspring(
        self, parents: Sequence[Term], factors: Sequence[Factor], rng: random.Random
    ) -> Iterator[Term]:
        """Terms one factor away from a parent, in a random order that favours the simple."""
        changes: list[tuple[float, int, tuple[Factor, ...]]] = []
        costs = [Term((factor,)).complexity for factor in factors]
        for rank, parent in enumerate(parents):
            stems = dict.fromkeys(
                parent.factors[:i] + parent.factors[i + 1 :] for i in range(len(parent.factors) + 1)
            )
            for stem in stems:
                changes.append((rng.random() + 0.05 * rank, len(changes), stem))
                for factor, cost in zip(factors, costs, strict=True):
                    priority = cost + rng.random() + 0.05 * rank
                    changes.append((priority, len(changes), (*stem, factor)))
            for i, factor in enumerate(parent.factors):
                if isinstance(gene := self._owners.get(factor), MutatingGeneType):
                    mutant = gene.mutate(factor, self._survey, rng)
                    others = parent.factors[:i] + parent.factors[i + 1 :]
                    changes.append((rng.random(), len(changes), (*others, mutant)))
        return filter(self._is_sensible, (Term(change) for *_, change in sorted(changes)))

    def _products(self, factors: Sequence[Factor], reach: float, budget: int) -> list[Term]:
        terms = [Term(), *(Term((factor,)) for factor in factors)]
        layer = terms[1:]
        for _ in range(self._degree - 1):
            if len(layer) * len(factors) > 40 * budget:
                break
            grown = {term * Term((factor,)) for term in layer for factor in factors}
            layer = [term for term in grown if term.complexity <= reach]
            terms += layer
        terms.sort(key=_simplest_first)
        if len(terms) > budget:  # cut between levels of complexity, so that no field is favoured
            cut = max(terms[budget].complexity - 1e-9, 1.26)
            terms = [term for term in terms if term.complexity < cut or len(term.factors) == 1]
        return terms

    def _is_sensible(self, term: Term) -> bool:
        return len(term.factors) <= self._degree and not _cancels(term.factors)


def _simplest_first(term: Term) -> tuple[float, Term]:
    return round(term.complexity, 6), term


def _cancels(factors: Iterable[Factor]) -> bool:
    """Whether two factors multiply to something simpler, as ``u/u`` or ``Abs(u)**2`` do."""
    expressions = [factor.expression for factor in factors]
    for one, other in itertools.permutations(expressions, 2):
        match one:
            case Call("/", (Number(1.0), divisor)) if divisor == other:
                return True
            case Call("Abs" | "sqrt" | "sign") if one == other:
                return True
            case Call("sign", (argument,)) if other in (argument, Call("Abs", (argument,))):
                return True
    return False
