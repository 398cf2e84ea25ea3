"""What the trees for one left side are made of."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from eqsmith.evaluation.sketch import Sketch
from eqsmith.model import Array, Coordinate, Domain, Factor, Field, Term
from eqsmith.plugin.primitive import Mutation, Primitive
from eqsmith.search.trees import genome
from eqsmith.search.trees.genome import Head, Product
from eqsmith.search.trees.translation import Untranslatable, leaf_of, read

MOST_LISTED = 150
MOST_OFFERED = 120
MOST_OPAQUE = 24


@dataclass(frozen=True)
class Habitat:
    """What all islands of one left side share."""

    target: Term
    left_side: Array  # at the points of the sketch, as the leaves' values are
    leaves: Mapping[Factor, Head]
    values: Mapping[Head, Array]
    variables: Sequence[tuple[Head, float]]
    primitives: Sequence[Primitive]
    mutations: Sequence[Mutation]
    listed: Sequence[Product]  # plain terms, simplest first
    offered: Sequence[Product]  # the gene types' functions
    required: Sequence[Product]
    allows: Callable[[Term], bool] | None  # None where any term is allowed


def habitat_of(
    sketch: Sketch,
    domain: Domain,
    target: Term,
    factors: Sequence[Factor],
    listed: Sequence[Term],
    primitives: Sequence[Primitive],
    mutations: Sequence[Mutation] = (),
    required: Sequence[Term] = (),
    allows: Callable[[Term], bool] | None = None,
    held: Iterable[Term] = (),
) -> Habitat:
    """``factors`` are those on offer, ``listed`` their simplest products, and ``held`` the terms
    of the leading equations. A formula that trees cannot spell becomes a leaf as it is."""
    leaves = {f: leaf_of(f) for f in factors if isinstance(f.expression, Field | Coordinate)}
    leaves |= {f: leaf_of(f) for t in listed for f in t.factors if isinstance(f.expression, Field)}
    leaves |= {factor: leaf_of(factor) for term in required for factor in term.factors}
    offered: list[Product] = []
    opaque = 0
    wanted = [factor for term in held for factor in term.factors]
    for factor in dict.fromkeys(
        [*wanted, *sorted(factors, key=lambda f: bool(f.constants and f.fields))]
    ):
        try:
            tree = read(Term((factor,)), leaves, primitives)
        except Untranslatable, ArithmeticError:
            opaque += 1
            if opaque > MOST_OPAQUE:
                continue
            leaves[factor] = leaf_of(factor)
            tree = (genome.Node(leaves[factor]),)
        if factor.cost and len(offered) < MOST_OFFERED:
            offered.append(tree)
    values = {head: sketch.values(Term((factor,))) for factor, head in leaves.items()}
    variables = [(head, _weight(factor, domain)) for factor, head in leaves.items()]
    plain = [term for term in listed if term.is_plain and leaves.keys() >= {*term.factors}]
    plain.sort(key=lambda term: term.complexity)
    return Habitat(
        target,
        sketch.values(target),
        leaves,
        values,
        [(head, weight) for head, weight in variables if weight and np.ptp(values[head]) > 0],
        primitives,
        mutations,
        [read(term, leaves, ()) for term in plain[:MOST_LISTED]],
        offered,
        [read(term, leaves, ()) for term in required],
        allows,
    )


def _weight(factor: Factor, domain: Domain) -> float:
    """How often a leaf stands inside a function."""
    match factor.expression:
        case Field(_, ()):
            return 1.0
        case Field(_, (_,)):
            return 1.0 if len(domain.axes) == 1 else 0.4
        case Coordinate(name):
            return 0.04 if name == domain.time else 0.25
    return 0.0
