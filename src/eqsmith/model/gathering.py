"""The equations of a vector's components, gathered into one for the vector."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from eqsmith.model.domain import Domain, Vector
from eqsmith.model.equation import Equation, Uncertainty
from eqsmith.model.expression import Direction
from eqsmith.model.isotropy import isotropic_terms, stretched_terms
from eqsmith.model.space import Space
from eqsmith.model.term import Term
from eqsmith.model.vectors import component, is_vector, parts_of

MOST_OVERLAPPING = 3  # vector terms that share parts, as laplacian(U) and grad(div(U)) do
Parts = dict[tuple[str, Term], float]  # by axis and term


def gathered(equations: Sequence[Equation], domain: Domain) -> tuple[Equation, ...]:
    """For show. Components stay apart where they share few coefficients."""
    by_field = {equation.field: equation for equation in equations}
    for vector in domain.vectors if domain.operators else ():
        own = [by_field[name] for name in vector.components if name in by_field]
        if len(own) == len(vector.components) and (whole := _whole(vector, own, domain)):
            by_field = {f: e for f, e in by_field.items() if f not in vector.components[1:]}
            by_field[vector.components[0]] = whole
    return tuple(by_field.values()) if domain.vectors else tuple(equations)


def _whole(vector: Vector, equations: Sequence[Equation], domain: Domain) -> Equation | None:
    rates = {e.target.as_field and e.target.as_field.axes for e in equations}
    if len(rates) > 1 or not (axes := rates.pop()):
        return None
    left: Parts = {}
    known: dict[tuple[str, Term], Uncertainty] = {}
    for axis, equation in zip(domain.frame, equations, strict=True):
        keys = [(axis, term) for term in equation.terms]
        left |= zip(keys, equation.coefficients, strict=True)
        known |= zip(keys, equation.uncertainties, strict=False)
    found: list[tuple[Term, float, Uncertainty | None]] = []
    isotropic, *others = _candidates(domain)
    while match := _match(left, [isotropic | _modulated(left, vector, domain), *others]):
        for term, parts, value in match:
            key = min(parts, key=lambda key: sum(key in other for _, other, _ in match))
            found.append((term, value, known.get(key) and _moved(known[key], value, parts[key])))
        left = {k: v for k, v in left.items() if not any(k in parts for _, parts, _ in match)}
    if len(found) < max(len(left) / len(equations), 1):
        return None
    found += [(t * Term.of(Direction(a)), v, known.get((a, t))) for (a, t), v in left.items()]
    terms, values, spreads = zip(*found, strict=True)
    target = Term.of(Space(domain).field(vector.name, *axes))
    whole = replace(equations[0], target=target, terms=terms, coefficients=values)
    return replace(whole, uncertainties=spreads if all(spreads) else ())


def _match(left: Parts, candidates: Sequence[dict[Term, Parts]]) -> list[tuple[Term, Parts, float]]:
    """The fewest vector terms that account exactly for all the parts that they have."""
    for tier, size in itertools.product(candidates, range(1, MOST_OVERLAPPING + 1)):
        present = [term for term, parts in tier.items() if parts and parts.keys() <= left.keys()]
        for terms in itertools.combinations(present, size):
            keys = list(dict.fromkeys(key for term in terms for key in tier[term]))
            design = np.array([[tier[term].get(key, 0.0) for term in terms] for key in keys])
            wanted = np.array([left[key] for key in keys])
            values = np.linalg.lstsq(design, wanted)[0]
            if np.allclose(design @ values, wanted, rtol=1e-9, atol=0):
                return [(t, tier[t], float(v)) for t, v in zip(terms, values, strict=True)]
    return []


@lru_cache(maxsize=8)
def _candidates(domain: Domain) -> list[dict[Term, Parts]]:
    space = Space(domain)
    pressures = [Term.of(space.apply("grad", space.field(name))) for name in domain.pressures]
    isotropic = [*isotropic_terms(domain, 0), *isotropic_terms(domain, 1)]
    tiers = [t for t in isotropic if is_vector(t.expression)], stretched_terms(domain), pressures
    return [{term: _parts(term, domain) for term in tier} for tier in tiers]


def _modulated(left: Parts, vector: Vector, domain: Domain) -> dict[Term, Parts]:
    """The vector, also turned, times each function of the axes that the components have."""
    space = Space(domain)
    wholes = [space.field(vector.name)]
    wholes += [space.apply("perp", wholes[0])] if len(domain.frame) == 2 else []
    weights = dict.fromkeys(f for _, term in left for f in term.factors if not f.fields)
    terms = (Term.of(weight, whole) for weight in weights for whole in wholes)
    return {term: _parts(term, domain) for term in terms}


def _parts(term: Term, domain: Domain) -> Parts:
    return {
        (axis, part): number
        for axis in domain.frame
        for part, number in parts_of(component(term.expression, axis)).items()
    }


def _moved(known: Uncertainty, value: float, multiple: float) -> Uncertainty:
    error, reach = known.standard_error / abs(multiple), np.ptp(known.interval) / abs(2 * multiple)
    support = abs(value) / error if error else known.support
    return Uncertainty(error, (value - float(reach), value + float(reach)), support)
