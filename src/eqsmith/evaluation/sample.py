"""Fields on a grid, with their derivatives computed on demand."""

from collections.abc import Callable, Mapping

from eqsmith.evaluation.stencils import interpolation_matrix
from eqsmith.model import Array, Field, Sample, Term

Derivative = Callable[[Array, Array, int, int], Array]
"""``derivative(values, positions, axis, order)``; ``axis`` is negative, counted from the end."""

KEPT_VALUES, KEPT_PER_FIELD = 2_000_000, 3  # derivatives: whichever allows more


class GridSample:
    """The ``Sample`` that factors read. It keeps the derivatives that were last asked for."""

    def __init__(
        self, axes: Mapping[str, Array], fields: Mapping[str, Array], derivative: Derivative
    ) -> None:
        self.axes, self._fields = axes, fields
        self.known: Array | None = None  # False in holes, where the values are only stand-ins
        self.lines: dict[tuple[Term, int], Array] = {}  # projected along all axes but this one
        self._derivative = derivative
        self._derived: dict[Field, Array] = {}

    def __getstate__(self) -> dict[str, object]:
        """Derivatives cost less to compute than to send."""
        return vars(self) | {"_derived": {}, "lines": {}}

    def field(self, field: Field) -> Array:
        if not field.axes:
            return self._fields[field.name]
        if (values := self._derived.pop(field, None)) is None:
            last = field.axes[-1]
            order = field.axes.count(last)
            inner = self.field(Field(field.name, field.axes[:-order]))
            values = self.differentiate(inner, last, order)
            most = max(KEPT_VALUES // values.size, KEPT_PER_FIELD * len(self._fields))
            for oldest in list(self._derived)[:-most]:
                self._derived.pop(oldest, None)  # another thread may have been first
        self._derived[field] = values
        return values

    def coordinate(self, name: str) -> Array:
        return self.axes[name].reshape(-1, *[1] * (-self._index(name) - 1))

    def differentiate(self, values: Array, axis: str, order: int) -> Array:
        return self._derivative(values, self.axes[axis], self._index(axis), order)

    def _index(self, axis: str) -> int:
        return list(self.axes).index(axis) - len(self.axes)


class ResampledSeries:
    """A sample with one axis, read at other times."""

    def __init__(self, sample: Sample, axis: str, times: Array) -> None:
        self._sample, self._times = sample, times
        self._reading = interpolation_matrix(sample.coordinate(axis), times, 6)

    def field(self, field: Field) -> Array:
        return self._reading @ self._sample.field(field)

    def coordinate(self, name: str) -> Array:
        return self._times
