"""Mutation and crossover of trees. Each takes fitted parents and gives the terms of a child.

A change is screened against the parent's residual before it is fitted. An operator that does not
apply to its parent raises ``IndexError`` or ``ArithmeticError``, and another is drawn.
"""

import itertools
from collections.abc import Callable

import numpy as np

from eqsmith.search.trees import genome
from eqsmith.search.trees.fitting import Fit
from eqsmith.search.trees.genome import (
    EXPONENT,
    SUM,
    UNITY,
    Node,
    Product,
    Summand,
    multiplied,
    raised,
)
from eqsmith.search.trees.nursery import Nursery
from eqsmith.search.trees.values import Undefined

Terms = list[Product]
Operator = Callable[[Nursery, Fit], Terms]
NUDGE = 1.003  # makes a round constant a fitted one


def functions_in(fit: Fit) -> list[Node]:
    return [node for node in genome.nodes_of(fit.terms) if node.argument]


def _nested(fit: Fit) -> Terms:
    return [term for term in fit.terms if genome.functions_of(term)]


def varying(node: Node) -> list[Summand]:
    return [summand for summand in node.argument if summand[0]]


def without(terms: Terms, *unwanted: Product) -> Terms:
    return [term for term in terms if term not in unwanted]


def _loosened(nursery: Nursery, fit: Fit) -> Terms:
    """The terms less a few, which a better one may stand in for."""
    rng, chance = nursery.rng, nursery.rng.random()
    if chance < 0.35 or not fit.terms:
        return fit.terms
    if chance < 0.8:
        return without(fit.terms, *rng.choices(fit.terms, k=rng.choice((1, 1, 2))))
    if chance < 0.9:
        return without(fit.terms, *_nested(fit))
    leaf = nursery.grammar.variable()[0].head
    return [term for term in fit.terms if leaf not in genome.leaves_of(term)]


def add_listed(nursery: Nursery, fit: Fit) -> Terms:
    """The greedy step: the listed term that helps most joins, or takes another's place."""
    return nursery.joined(_loosened(nursery, fit), nursery.library, nursery.rng.choice((0, 1)))


def add_function(nursery: Nursery, fit: Fit) -> Terms:
    return nursery.joined(
        _loosened(nursery, fit), nursery.some_functions(), nursery.rng.randrange(3)
    )


def drop(nursery: Nursery, fit: Fit) -> Terms:
    """Drop a term, a factor or a summand."""
    rng = nursery.rng
    node = rng.choice(genome.nodes_of(fit.terms))
    if node.argument and rng.random() < 0.6:
        return genome.retuned(fit.terms, {node: {rng.randrange(len(node.argument)): 0.0}})
    return without(fit.terms, rng.choice(fit.terms))


def multiply(nursery: Nursery, fit: Fit) -> Terms:
    """Breed products: a term gains, loses or swaps one factor."""
    rng, term = nursery.rng, nursery.rng.choice(fit.terms)
    stems = [term, *(multiplied(term, [n._replace(exponent=-np.sign(n.exponent))]) for n in term)]
    relatives = [multiplied(stem, step) for stem in stems for step in nursery.steps]
    kept = fit.terms if rng.random() < 0.4 else without(fit.terms, term)
    return nursery.joined(kept, nursery.shelved(without(relatives, term)), rng.choice((0, 1)))


def wrap(nursery: Nursery, fit: Fit) -> Terms:
    """A term gains a function, or one of its factors becomes the argument of one."""
    rng, term = nursery.rng, nursery.rng.choice(fit.terms)
    rest, atoms = term, []
    if term and rng.random() < 0.5:
        node = rng.choice(term)
        inner = node if rng.random() < 0.6 else node._replace(exponent=rng.choice((1.0, 2.0)))
        rest, atoms = tuple(n for n in term if n != node), [(inner,)]
    options = [multiplied(rest, function) for function in nursery.functions(8, atoms)]
    return nursery.joined(without(fit.terms, term), nursery.shelved(options), rng.choice((0, 1)))


def divide(nursery: Nursery, fit: Fit) -> Terms:
    """Divide by the sum that an implicit regression suggests."""
    rng = nursery.rng
    kept = [term for term in fit.terms if not genome.functions_of(term) or rng.random() < 0.5]
    divisor = nursery.divisor(kept + [UNITY] * (rng.random() < 0.5), functions_in(fit))
    if rng.random() < 0.25:
        return [multiplied(term, divisor) for term in kept]
    return nursery.rebuilt([*kept, *(multiplied(term, divisor) for term in kept)], [divisor])


def extend(nursery: Nursery, fit: Fit) -> Terms:
    """An argument gains the summand that helps most. A power of a leaf becomes one of a sum."""
    values, fitter = nursery.values, nursery.fitter
    nodes = genome.nodes_of(fit.terms)
    node = nursery.rng.choice([n for n in nodes if n.argument or n.exponent not in (1, 2, 3, 4)])
    head, argument = (node.head, node.argument)
    if not argument:
        head, argument = SUM, (((Node(node.head),), 1.0),)
    present = dict(argument)
    options = [atom for atom in (UNITY, *nursery.grammar.atoms) if atom not in present]
    if not options:
        raise Undefined
    slope = values.slopes(fit.terms, fit.coefficients.tolist(), set(nodes))[node][0]
    columns = fitter.rows.project(np.array([values.product(atom) for atom in options]) * slope)
    (atom,) = nursery.choose(fit.basis, nursery.shelved(options, columns), 0)
    weight = 1e-3 * values.node(node).argument.std() / np.abs(values.product(atom)).max()
    grown = genome.applied(head, [*argument, (atom, float(weight))], node.exponent)
    return genome.replaced(fit.terms, node, grown)


def set_free(nursery: Nursery, fit: Fit) -> Terms:
    """A round constant or exponent becomes a fitted one."""
    rng, grammar = nursery.rng, nursery.grammar
    if grammar.takes_roots and grammar.positive and rng.random() < 0.25:
        term = rng.choice(fit.terms)
        bent = multiplied(term, raised(rng.choice(grammar.positive), NUDGE - 1))
        return [*without(fit.terms, term), bent]
    options = []
    for node in genome.nodes_of(fit.terms):
        may_bend = node.head == SUM or (Node(node.head),) in grammar.positive
        options += [
            (node, place, value)
            for place, value in genome.constants_of(node)
            if genome.is_round(value) and (place != EXPONENT or (may_bend and grammar.takes_roots))
        ]
    node, place, value = rng.choice(options)
    return genome.retuned(fit.terms, {node: {place: value * NUDGE}})


def reuse(nursery: Nursery, fit: Fit) -> Terms:
    """A function that the equation holds gets another partner."""
    rng, term = nursery.rng, nursery.rng.choice(_nested(fit))
    part = genome.functions_of(term)
    part = part if rng.random() < 0.7 else (rng.choice(part),)
    return nursery.partnered(without(fit.terms, term) if rng.random() < 0.6 else fit.terms, part)


def borrow(nursery: Nursery, fit: Fit) -> Terms:
    """Take a function from another equation of the system."""
    part = nursery.rng.choice(nursery.borrowed)
    if nursery.rng.random() < 0.3:
        return nursery.rebuilt(_loosened(nursery, fit), [part])
    return nursery.partnered(_loosened(nursery, fit), part)


def rebuild(nursery: Nursery, fit: Fit) -> Terms:
    """Keep the functions, and choose all their partners and the plain terms anew."""
    parts = list(dict.fromkeys(map(genome.functions_of, _nested(fit))))
    kept = nursery.rng.sample(parts, min(len(parts), nursery.rng.choice((1, 1, 2))))
    return nursery.rebuilt([t for t in fit.terms if genome.functions_of(t) in (UNITY, *kept)], kept)


def recast(nursery: Nursery, fit: Fit) -> Terms:
    """Another function of the same argument."""
    node = nursery.rng.choice(functions_in(fit))
    if nursery.rng.random() < 0.6:
        functions = nursery.functions(12, summands=varying(node))
    else:
        power = nursery.rng.choice((1.0, 2.0))
        atoms = [(Node(leaf, (), power),) for leaf in sorted(genome.leaves_of((node,)))]
        functions = nursery.functions(12, atoms)
    holders = [term for term in fit.terms if node in term]
    if len(holders) != 1:
        return genome.replaced(fit.terms, node, functions[0])
    options = [genome.replaced(holders, node, function)[0] for function in functions]
    kept = without(fit.terms, *holders, *nursery.rng.choices(fit.terms, k=nursery.rng.randrange(2)))
    return nursery.joined(kept, nursery.shelved(options), 2)


def imitate(nursery: Nursery, fit: Fit) -> Terms:
    """The same function of other products, weighted to match the old argument."""
    rng, values = nursery.rng, nursery.values
    node = rng.choice(functions_in(fit))
    leaves: Terms = [(Node(leaf),) for leaf in sorted(genome.leaves_of((node,)))]
    options: list[Terms] = [
        leaves,
        [raised(x, 2) for x in leaves],
        [raised(rng.choice(leaves), rng.randint(1, 5))],
    ]
    options += [[multiplied(*leaves)]] * (len(leaves) == 2)
    options += [[raised(x, -1) for x in leaves]] * all(
        x in nursery.grammar.positive for x in leaves
    )
    atoms = [UNITY, *rng.choice(options)]
    design = np.array([values.product(atom)[::4] for atom in atoms])
    weights = np.linalg.lstsq(design.T, values.node(node).argument[::4])[0] * NUDGE
    summands = zip(atoms, weights.tolist(), strict=True)
    return genome.replaced(fit.terms, node, genome.applied(node.head, summands, node.exponent))


def twin(nursery: Nursery, fit: Fit) -> Terms:
    """A second copy of a term, with other constants."""
    term = nursery.rng.choice(_nested(fit))
    node = nursery.rng.choice([node for node in term if node.argument])
    primitive = nursery.grammar.primitive_of(node)
    functions = nursery.functions(8, summands=varying(node), primitive=primitive)
    options = [genome.replaced([term], node, function)[0] for function in functions]
    return nursery.joined(fit.terms, nursery.shelved(options), nursery.rng.choice((0, 1)))


def unwrap(nursery: Nursery, fit: Fit) -> Terms:
    """A function gives way to the first terms of its power series."""
    node = nursery.rng.choice(functions_in(fit))
    parts = dict.fromkeys([UNITY, *(product for product, _ in node.argument)])
    return [term for part in parts for term in genome.replaced(fit.terms, node, part)]


def merge(nursery: Nursery, fit: Fit) -> Terms:
    """Two denominators, or one that is squared, become one sum."""
    divisors = [n for n in functions_in(fit) if n.head == SUM and n.exponent in (-1, -2)]
    one = nursery.rng.choice(divisors)
    other = one if one.exponent == -2 else nursery.rng.choice([n for n in divisors if n != one])
    pairs = itertools.product(one.argument, other.argument)
    expanded = [(multiplied(p, q), v * w * NUDGE) for (p, v), (q, w) in pairs]
    divisor = genome.applied(SUM, expanded, -1.0)
    terms = genome.replaced(genome.replaced(fit.terms, one, divisor), other, divisor)
    return nursery.rebuilt(terms, [divisor])


def shift_power(nursery: Nursery, fit: Fit) -> Terms:
    """A power changes by a step, wherever it stands."""
    node = nursery.rng.choice(genome.nodes_of(_nested(fit)))
    may_halve = node.head == SUM and nursery.grammar.takes_roots
    step = nursery.rng.choice((-1, 1, -0.5, 0.5) if may_halve else (-1, 1))
    if node.head == SUM and node.exponent + step in (1, 2):
        raise Undefined
    return genome.retuned(fit.terms, {node: {EXPONENT: round(2 * node.exponent) / 2 + step}})


def crossover(nursery: Nursery, mother: Fit, father: Fit) -> Terms:
    """Swap a subtree, or take some terms from each parent."""
    rng, hers, his = nursery.rng, functions_in(mother), functions_in(father)
    if hers and his and rng.random() < 0.3:
        old, new = rng.choice(hers), rng.choice(his)
        graft = (
            (new,) if rng.random() < 0.5 else genome.applied(old.head, new.argument, old.exponent)
        )
        return genome.replaced(mother.terms, old, graft)
    mixed = {
        genome.shape(term): term for term in father.terms + mother.terms if rng.random() < 0.75
    }
    return list(mixed.values())


MUTATIONS: dict[Operator, float] = {
    add_listed: 2.0,
    add_function: 3.5,
    drop: 1.0,
    multiply: 1.5,
    wrap: 2.0,
    divide: 1.5,
    extend: 2.5,
    set_free: 1.5,
    reuse: 1.5,
    borrow: 1.5,
    rebuild: 1.5,
    recast: 1.5,
    imitate: 1.0,
    twin: 0.7,
    unwrap: 0.5,
    merge: 1.0,
    shift_power: 0.7,
}
