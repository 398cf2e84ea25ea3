"""Operators that remember, such as a fading integral, simulated as further fields."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from eqsmith.errors import InputError
from eqsmith.evaluation.projection import central_differences
from eqsmith.evaluation.sample import GridSample
from eqsmith.model import Call, Domain, Equation, Expression, Factor, Field, Law, Model
from eqsmith.model.expression import Applied, rebuilt
from eqsmith.model.model import fresh_names
from eqsmith.model.nonlocal_operators import definition, nonlocal_parts
from eqsmith.simulation.signals import filled
from eqsmith.simulation.start import as_dataset, gridded, ordered
from eqsmith.simulation.system import System

WHAT = "`initial`"


def memories(equations: Sequence[Equation]) -> list[Applied]:
    nodes = nonlocal_parts(term.expression for equation in equations for term in equation.terms)
    return [node for node in nodes if hasattr(definition(node), "rate")]


def as_fields(
    equations: Sequence[Equation], domain: Domain, initial: Any
) -> tuple[tuple[Equation, ...], Domain, xr.Dataset]:
    """A memory starts from nothing in the first frame, and fills over any history."""
    nodes, system = memories(equations), System.of(equations, domain)
    names = dict(zip(nodes, fresh_names("memory", {*domain.names, *domain.axes}), strict=False))

    def plain(formula: Expression) -> Expression:
        if isinstance(formula, Applied) and formula in names:
            return Field(names[formula])
        if isinstance(formula, Call):
            return rebuilt(formula, *map(plain, formula.arguments))
        return formula

    wider = replace(domain, fields=(*domain.fields, *names.values()))
    laws = [Law(law.target, plain(law.right)) for law in map(Law.of, equations)]
    for node, name in names.items():
        rate = definition(node).rate(Field(name), *map(plain, node.arguments))
        laws.append(Law(wider.derivative(name, system.time), rate))
    given = as_dataset(initial, system, WHAT)
    data = ordered(given, system, WHAT)
    starts = {name: _course(node, system, data) for node, name in names.items()}
    return Model(tuple(laws)).equations(), wider, given.assign(starts)


def _course(node: Applied, system: System, data: xr.Dataset) -> xr.DataArray:
    axes = {axis: data[axis].values for axis in system.axes if axis in data.dims}
    shape = tuple(map(len, axes.values()))
    if system.time not in axes:
        return xr.DataArray(np.zeros(shape), axes, list(axes))
    read = {field.name for field in Factor(node).fields}
    if lacking := sorted(read - set(map(str, data))):
        raise InputError(f"{node.name}(...) remembers {lacking[0]}, so the history must hold it.")
    fields = {
        name: filled(np.broadcast_to(gridded(data, name, system, WHAT), shape), [*axes.values()], 3)
        for name in read
    }
    values = definition(node).values(node, GridSample(axes, fields, central_differences))
    return xr.DataArray(values, axes, list(axes))
