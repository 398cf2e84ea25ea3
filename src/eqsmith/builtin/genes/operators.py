"""Laplacians on curvilinear axes, and diffusion in the form of a flux."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from eqsmith.model import Factor, Field
from eqsmith.model.space import Space
from eqsmith.model.vectors import parts_of
from eqsmith.plugin.contracts import Survey

FLUXES = "div(f*grad(g))", "div(f**2*grad(f))", "dot(grad(f), grad(f))"
FLUX_COST = 0.3


@dataclass(frozen=True)
class Operators:
    """On straight axes a Laplacian is left to its plain terms. Fluxes wait for ``width``."""

    name: str = "operators"
    width: int = 2

    def factors(self, survey: Survey) -> Iterator[Factor]:
        domain, space = survey.domain, Space(survey.domain)
        if not (domain.space and domain.time and domain.operators):
            return
        fields = list(map(Field, domain.fields))
        if domain.geometry and domain.geometry.is_curved:
            yield from (Factor(space.apply("laplacian", field)) for field in fields)
        if survey.width >= self.width:
            pairs = itertools.product(FLUXES, fields, fields)
            fluxes = dict.fromkeys(space.formula(flux, f=f, g=g) for flux, f, g in pairs)
            # Along one straight axis, dot(grad(u), grad(u)) is just u_x**2.
            yield from (Factor(f, FLUX_COST) for f in fluxes if len(parts_of(f)) > 1)
