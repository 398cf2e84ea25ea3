"""Changes that are tried on the best equation in turn, and not left to chance."""

import itertools
from collections.abc import Iterator
from contextlib import suppress

from eqsmith.search.trees import genome
from eqsmith.search.trees.fitting import Fit
from eqsmith.search.trees.genome import Node, Product, raised
from eqsmith.search.trees.nursery import Nursery
from eqsmith.search.trees.operators import Terms, functions_in, varying, without


def shortenings(fit: Fit) -> Iterator[Terms]:
    """Shorter equations that a Wald test cannot judge, since their constants must move far."""
    functions = functions_in(fit)
    for one, other in itertools.permutations(functions, 2):
        if one.head == other.head and genome.leaves_of((one,)) == genome.leaves_of((other,)):
            yield genome.replaced(fit.terms, one, (other,))
    if fit.slots:
        yield from (without(fit.terms, term) for term in fit.terms)


def variants(nursery: Nursery, fit: Fit, node: Node) -> Iterator[Terms]:
    """Each primitive in a function's place, with the argument that suits it best.

    Screened together, the function that is already fitted would always win.
    """
    grammar, holders = nursery.grammar, [term for term in fit.terms if node in term]
    sums = [varying(node)]
    if len(leaves := genome.leaves_of((node,))) == 1:
        x: Product = (Node(leaves.pop()),)
        atoms = (x, raised(x, 2), raised(x, -1))
        sums = [[(atom, 1.0)] for atom in atoms if atom in grammar.atoms] or sums
    for primitive in grammar.primitives if holders else ():
        draws = (nursery.functions(9 // len(sums), (), own, primitive) for own in sums)
        functions = {genome.replaced(holders, node, f)[0]: f for own in draws for f in own}
        with suppress(IndexError, ArithmeticError):
            head, *company = nursery.best(without(fit.terms, *holders), list(functions))
            yield [*genome.replaced(fit.terms, node, functions[head]), *company]
