"""Give the data's domain its operators, its geometry and its vectors."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eqsmith.data import Observations, Run
from eqsmith.errors import InputError
from eqsmith.model import Domain, parse_expression
from eqsmith.model.domain import Span, Vector
from eqsmith.model.geometry import CARTESIAN, SCALES, Geometry

RADIUS, HEIGHT = ("r", "rho", "radius"), ("z",)
POLAR, AZIMUTH = ("theta", "θ", "colatitude"), ("phi", "φ", "azimuth")
ANGLE = (*POLAR, *AZIMUTH, "angle")
# The names that show a geometry, axis by axis. A radius alone shows none.
NAMES = {
    "polar": (RADIUS, ANGLE),
    "cylindrical": (RADIUS, ANGLE, HEIGHT),
    "axisymmetric": (RADIUS, HEIGHT),
    "spherical": (RADIUS, POLAR, AZIMUTH),
    "sphere": (POLAR, AZIMUTH),
    "geographic": (("lon", "long", "longitude"), ("lat", "latitude")),
}
SOME_LINES = 8  # along each other axis, to tell a period by
WIDEST_RADIANS = 2.02 * math.pi


def equipped(
    observations: Observations, operators: Mapping[str, Any], vectors: Any, geometry: Any
) -> Observations:
    domain = replace(observations.domain, operators=operators)
    domain = replace(domain, geometry=_geometry(observations, geometry))
    domain = replace(domain, vectors=_vectors(vectors, domain))
    if any(hasattr(operator, "values") for operator, _ in operators.values()):
        domain = replace(domain, spans=_spans(observations))
    notes = [
        f"{v.name} is the vector ({', '.join(v.components)}) along ({', '.join(domain.frame)})."
        for v in domain.vectors
    ]
    if (shape := domain.geometry) and shape.is_curved:
        degrees = f", with {' and '.join(shape.degrees)} in degrees" * bool(shape.degrees)
        notes.append(f"Operators take ({', '.join(shape.axes)}) as {shape.kind} axes{degrees}.")
    return replace(observations, domain=domain, notes=(*observations.notes, *notes))


def _spans(observations: Observations) -> tuple[Span, ...]:
    spans = {}
    for run in observations.runs:
        for index, (axis, points) in enumerate(run.axes.items()):
            if (ends := (axis, float(points[0]), float(points[-1]))) not in spans:
                spans[ends] = Span(*ends, _period(run, index) if index else math.inf)
    return tuple(spans.values())


def _period(run: Run, index: int) -> float:
    """The last sample may repeat the first, or lie a step before it."""
    from eqsmith.simulation.seams import FEWEST_POINTS, distinct_points, is_regular

    axis, points = list(run.axes.items())[index]
    size = count = len(points)
    if size >= FEWEST_POINTS and is_regular(points):
        some = [slice(None if i == index else SOME_LINES) for i in range(len(run.axes))]
        lines = np.nan_to_num(next(iter(run.fields.values()))[*some])
        count = distinct_points(axis, points, [lines], index)
    return float(count * (points[-1] - points[0]) / max(size - 1, 1))


def _geometry(observations: Observations, kind: Any) -> Geometry | None:
    space = observations.domain.space
    if kind is not None and kind not in (kinds := (CARTESIAN, *SCALES)):
        raise InputError(f"There is no geometry {kind!r}. Choose from: {', '.join(kinds)}.")
    named = {name: axes for name, roles in NAMES.items() if (axes := _in_roles(space, roles))}
    kind = kind or next(iter(named), CARTESIAN)
    if kind == CARTESIAN:  # files often hold (t, y, x), while vectors are still (x, y)
        axes = tuple(sorted(space, key=str.lower))
        is_turned = axes != space and {axis.lower() for axis in axes} <= set("xyz")
        return Geometry(kind, axes) if is_turned else None
    if len(space) != (wanted := len(SCALES[kind]) - 1):
        raise InputError(
            f"The geometry {kind!r} has {wanted} space axes; the data have {len(space)}."
        )
    axes = named.get(kind, space)
    roles = zip(axes, NAMES.get(kind, ()), strict=False)
    angles = [axis for axis, role in roles if role not in (RADIUS, HEIGHT)]
    return Geometry(kind, axes, _in_degrees(observations, angles, kind == "geographic"))


def _in_roles(space: tuple[str, ...], roles: Sequence[Sequence[str]]) -> tuple[str, ...]:
    for axes in itertools.permutations(space) if len(space) == len(roles) else ():
        if all(axis.lower() in names for axis, names in zip(axes, roles, strict=True)):
            return axes
    return ()


def _in_degrees(observations: Observations, angles: list[str], is_map: bool) -> tuple[str, ...]:
    """By their units or, without any, if some angle is too large for radians."""
    reach = [max(np.abs(run.axes[a]).max() for run in observations.runs) for a in angles]
    are_large = max(reach, default=0) > WIDEST_RADIANS or (is_map and reach[1] > WIDEST_RADIANS / 4)
    units = {axis: observations.units.get(axis, "").lower() for axis in angles}
    return tuple(a for a, unit in units.items() if (unit[:1] in "d°" if unit else are_large))


def _vectors(given: Any, domain: Domain) -> tuple[Vector, ...]:
    if given is not None and not isinstance(given, Mapping):
        raise InputError("`vectors` maps names to components, as in {'U': ['u', 'v']}.")
    taken = {*domain.fields, *domain.axes, *(given or ())}
    names = itertools.chain("p", (f"p{number}" for number in itertools.count(2)))
    pressures = (name for name in names if name not in taken)
    vectors = tuple(
        Vector(_free_name(name, domain), _components(name, parts, domain), next(pressures))
        for name, parts in (given or {}).items()
    )
    used = [name for vector in vectors for name in vector.components]
    if twice := [name for name in used if used.count(name) > 1]:
        raise InputError(f"`vectors` has {twice[0]} twice. A field is one component of one vector.")
    return vectors


def _free_name(name: Any, domain: Domain) -> str:
    if isinstance(name, str) and name.isidentifier():
        try:
            parse_expression(name, domain)
        except InputError:
            return name
    raise InputError(f"A vector needs a plain name that the data do not use, and {name!r} is none.")


def _components(name: str, given: Any, domain: Domain) -> tuple[str, ...]:
    if isinstance(given, Mapping) and set(given) == set(domain.frame):
        given = [given[axis] for axis in domain.frame]
    if not isinstance(given, list | tuple) or not given or len(given) != len(domain.frame):
        raise InputError(
            f"The vector {name} needs one field for each space axis "
            f"({', '.join(domain.frame) or 'the data have none'}), not {given!r}."
        )
    if unknown := [part for part in given if part not in domain.fields]:
        raise InputError(
            f"The vector {name} has {unknown[0]!r}, but the fields are {', '.join(domain.fields)}."
        )
    if len({part in domain.inputs for part in given}) > 1:
        raise InputError(f"Make all the components of {name} inputs, or none of them.")
    return tuple(given)
