"""What ``simulate`` and ``predict`` share: a saved result, what is given to it, and the output."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from cyclopts import Parameter

from eqsmith.cli.files import DATA_FORMATS, as_csv, check_outputs, format_of, write_data
from eqsmith.cli.options import pair
from eqsmith.data import ReadOptions
from eqsmith.data.options import number
from eqsmith.errors import InputError
from eqsmith.memory import require_memory
from eqsmith.outputs import check_replaceable

if TYPE_CHECKING:
    import xarray as xr

BOUNDARIES = ("periodic", "fixed", "zero-flux")
DEFAULT_COUNT = 201
Times = Annotated[str | None, Parameter(allow_leading_hyphen=True)]
Output = Annotated[Path | None, Parameter(alias="-o")]


class Continuation:
    """An entry is a file, or a value as name=number. Paths are checked before any work."""

    def __init__(
        self,
        result: Path,
        entries: Sequence[str],
        boundary: str,
        output: Path | None,
        overwrite: bool,
        time: str | None,
        reading: ReadOptions | None,
    ) -> None:
        from eqsmith.results import load

        self.files = [Path(entry) for entry in entries if _is_file(entry)]
        edges = None if boundary in BOUNDARIES or _is_number(boundary) else Path(boundary)
        check_outputs([output], [result, *self.files, edges])
        if output:
            format_of(output, DATA_FORMATS)
            check_replaceable(output, "data file", overwrite)
        self.result = load(result)
        if edges and not edges.expanduser().exists():
            raise InputError(
                f"--boundary {boundary!r} is not {', '.join(BOUNDARIES)}, a number or a file."
            )
        self._boundary, self._edges, self._output = boundary, edges, output
        self._options = {"time": time, **vars(reading or ReadOptions())}

    def boundary(self) -> Any:
        if self._edges:
            return self._read(self._edges)
        return self._boundary if self._boundary in BOUNDARIES else float(self._boundary)

    def gathered(self, entries: Sequence[str], what: str) -> xr.Dataset:
        """As one Dataset. A value takes the place of a file's."""
        import xarray as xr

        files = [self._read(Path(entry)) for entry in entries if _is_file(entry)]
        values = self.values(entries, what)
        try:
            merged = xr.merge(files, join="exact", compat="no_conflicts")
        except ValueError:
            raise InputError(
                f"The files for {what} disagree in grid or values. Give one."
            ) from None
        return merged.assign(values)

    def values(self, entries: Sequence[str], what: str) -> dict[str, float]:
        values = dict(pair(entry, what, "x=3") for entry in entries if not _is_file(entry))
        fields = self.result.domain.fields + self.result.model.hidden
        domain = replace(self.result.domain, fields=fields)
        for name, text in values.items():
            if name not in fields and not domain.parse_rate(name):
                raise InputError(
                    f"{name!r} in {what} is not a field or a rate. "
                    f"The fields are {', '.join(fields)}."
                )
            if not _is_number(text):
                raise InputError(f"{name} in {what} needs a number in place of {text!r}.")
        return {name: float(text) for name, text in values.items()}

    def searched_times(self) -> np.ndarray:
        extent = self.result.source.runs[0][self.result.domain.axes[0]]
        return np.linspace(extent.first, extent.last, extent.size)

    def write(self, data: xr.Dataset) -> None:
        if self._output:
            write_data(data, self._output)
        else:
            print_table(as_csv(data))

    def _read(self, path: Path) -> xr.Dataset:
        from eqsmith.results.given import prepared

        return prepared(path, self.result.source, **self._options)


def print_table(table: str) -> None:
    sys.stdout.writelines(table.splitlines(keepends=True))


def read_times(text: str) -> np.ndarray:
    parts = [number(part, "--times") for part in text.split(":")]
    first, last, count = [*parts, DEFAULT_COUNT][:3] if len(parts) in (2, 3) else (0, 0, 0)
    if last <= first or count < 2 or count % 1:
        raise InputError(
            f"Cannot read --times {text!r}. Write first:last or first:last:count, as in 0:10:101."
        )
    require_memory(64 * count, "Listing the times", "Ask for fewer.")
    times = np.linspace(first, last, int(count))
    if not (np.diff(times) > 0).all():
        raise InputError(f"The times {text!r} are too close to tell apart. Ask for fewer.")
    return times


def _is_file(entry: str) -> bool:
    return "=" not in entry or Path(entry).expanduser().exists()


def _is_number(text: str) -> bool:
    try:
        return bool(np.isfinite(float(text)))
    except ValueError:
        return False
