"""What ``fit`` and ``compare`` share: models as text or saved results, and the work on them."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from eqsmith.cli.delivery import Delivery
from eqsmith.cli.options import FitOptions, OutputOptions, WorkOptions
from eqsmith.cli.workers import check_workers, executor_for
from eqsmith.data import Observations
from eqsmith.errors import InputError


class Statement:
    """Whatever can be refused is refused before the data are read."""

    def __init__(
        self,
        models: Sequence[str],
        files: Sequence[Path],
        output: OutputOptions | None,
        fitting: FitOptions | None,
        working: WorkOptions | None,
    ) -> None:
        from eqsmith.results import load

        for entry in models:
            if not is_model(entry):
                raise InputError(
                    f"{entry!r} is no model. Give an equation in quotes, as in "
                    "'N_t = r*N*(1 - N/K)', or a saved result, and then the data files."
                )
        saved = {entry: Path(entry) for entry in models if _is_saved(entry)}
        self._files, self._working = list(files), working or WorkOptions()
        self._keywords = (fitting or FitOptions()).keywords()
        check_workers(self._working)
        self.delivery = Delivery(output, [*files, *saved.values()])
        self.models = [load(entry) if entry in saved else entry for entry in models]

    def run(self, work: Callable[..., Any], read: Callable[[Any], Observations]) -> Any:
        """``work`` takes the data and the keywords of ``fit``."""
        data = read(self._files)
        self.delivery.read_unseen(data, read)
        with executor_for(self._working) as executor:
            limit = self._working.time_limit
            return work(data, executor=executor, time_limit=limit, **self._keywords)


def is_model(entry: str) -> bool:
    return _is_saved(entry) or ("=" in entry and not _exists(entry))


def _is_saved(entry: str) -> bool:
    """``--save`` takes any name, so a file of another ending is known by how it begins."""
    if not _exists(entry) or not Path(entry).expanduser().is_file():
        return entry.lower().endswith(".json")
    with Path(entry).expanduser().open("rb") as file:
        return entry.lower().endswith(".json") or b'"eqsmith-result"' in file.read(40)


def _exists(entry: str) -> bool:
    return os.path.exists(os.path.expanduser(entry))  # unlike Path's, it takes text of any length
