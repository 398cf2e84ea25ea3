"""The terms of laws for vectors and for the scalars beside them, in vector notation."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from eqsmith.errors import InputError
from eqsmith.model.domain import Domain
from eqsmith.model.expression import ZERO, Direction
from eqsmith.model.factor import Factor
from eqsmith.model.space import Space
from eqsmith.model.term import Term
from eqsmith.model.vectors import places

DIRECTION_COST = 0.4  # for a term that singles out an axis
# U and V stand for any vectors, and f, g and h for any scalars. Spaces part the
# factors. The second list of each pair waits until the first has failed.
VECTOR_TERMS = (
    "U, laplacian(U), advect(U,V), grad(f), perp(U), grad(div(U)), curl(U), dot(U,U) U, f U, "
    "f grad(g)",
    "laplacian(laplacian(U)), div(U) V, grad(dot(U,V)), sqrt(dot(U,U)) U, f laplacian(U), "
    "f perp(U), perp(grad(f)), perp(laplacian(U)), cross(U,V), f g U, 1/f grad(g), "
    "1/f laplacian(U), grad(laplacian(f)), laplacian(f) grad(g), advect(grad(f),U)",
)
SCALAR_TERMS = (
    "1, f, f g, f f f, laplacian(f), div(U), div(f*U), advect(U,f), f div(U), dot(U,V), "
    "div(f*grad(g))",
    "f g h, laplacian(laplacian(f)), laplacian(f**3), dot(grad(f),grad(g)), f laplacian(g), "
    "curl(U), f dot(U,U)",
)


def isotropic_terms(domain: Domain, tier: int, solenoidal: Collection[str] = ()) -> list[Term]:
    """Vectors and scalars. None holds the divergence of a vector that is ``solenoidal``."""
    return list(_instances(f"{VECTOR_TERMS[tier]}, {SCALAR_TERMS[tier]}", domain, solenoidal))


def stretched_terms(domain: Domain) -> list[Term]:
    """The vectors' derivatives along single axes."""
    space = Space(domain)
    orders = (itertools.combinations_with_replacement(domain.frame, n) for n in (1, 2))
    return [
        Term((Factor(space.field(vector.name, *axes), DIRECTION_COST),))
        for axes in itertools.chain(*orders)
        for vector in domain.vectors
    ]


def directed_terms(domain: Domain, scalars: Iterable[Term]) -> list[Term]:
    """Each plain term along each axis, and by itself, at the cost of its direction."""
    components, terms = dict(places(domain)), []
    for term in scalars:
        terms += [term * Term((Factor(Direction(a), DIRECTION_COST),)) for a in domain.frame]
        if any(field.name in components or field.axes for field in term.fields):
            first, *rest = term.factors
            term = Term((replace(first, cost=first.cost + DIRECTION_COST), *rest))
        terms.append(term)
    return terms


def _instances(patterns: str, domain: Domain, solenoidal: Collection[str]) -> Iterator[Term]:
    space, components = Space(domain), dict(places(domain))
    scalars = [name for name in domain.fields if name not in components]
    vectors = [vector.name for vector in domain.vectors]
    for pattern in patterns.split(", "):
        letters = list(dict.fromkeys(re.findall(r"\b[UVfgh]\b", pattern)))
        choices = (vectors if letter.isupper() else scalars for letter in letters)
        for chosen in itertools.product(*choices):
            names = dict(zip(letters, chosen, strict=True))
            if re.search(r"div\((f\*)?U\)", pattern) and names["U"] in solenoidal:
                continue
            if re.search(r"(dot|cross)\((U,V|grad\(f\),grad)", pattern) and chosen[0] > chosen[1]:
                continue
            meanings = {letter: space.field(name) for letter, name in names.items()}
            try:
                factors = [space.formula(f, **meanings) for f in pattern.split() if f != "1"]
            except InputError:  # it has no meaning with this many axes
                break
            if ZERO not in factors:
                yield Term.of(*factors)
