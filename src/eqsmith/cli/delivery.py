"""A result, printed and written as the output options ask."""

import io
import json
import math
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from eqsmith.cli.files import check_outputs, format_of
from eqsmith.cli.options import OutputOptions
from eqsmith.cli.ranking import Ranking
from eqsmith.data import Observations
from eqsmith.data.units import check_unit
from eqsmith.errors import InputError
from eqsmith.outputs import PLOT_MARKER, check_replaceable
from eqsmith.storage import write_atomically

if TYPE_CHECKING:
    from eqsmith.results import Result
    from eqsmith.simulation import Validation

IMAGE_FORMATS = ("png", "svg", "pdf", "eps", "jpg", "jpeg", "tif", "tiff", "webp")


class Delivery:
    """Whatever can be refused is refused before the work starts."""

    def __init__(
        self,
        output: OutputOptions | None,
        reads: Sequence[Path] = (),
        writes: Sequence[Path | None] = (),
    ) -> None:
        self.output = output = output or OutputOptions()
        self._unseen: Observations | None = None
        if output.json and output.latex:
            raise InputError("Give --json or --latex, not both. The JSON holds the LaTeX too.")
        if output.plot:
            format_of(output.plot, IMAGE_FORMATS)
        check_outputs([output.save, output.report, output.plot, *writes], [*reads, output.validate])
        if output.save:
            check_replaceable(output.save, "saved result")
        if output.report:
            check_replaceable(output.report, "report")
        if output.plot:
            check_replaceable(output.plot, "plot", output.overwrite)

    def read_unseen(self, data: Observations, read: Callable[[Path], Observations]) -> None:
        """The run to validate on, if there is one."""
        if self.output.validate:
            self._unseen = _unseen(self.output.validate, read, data)

    def give(self, result: Result, ranking: Ranking | None = None) -> None:
        validation = None
        try:  # a closed pipe, a full disk or a failed simulation must not cost the other outputs
            if self.output.save:
                result.save(self.output.save)
            if self._unseen:
                validation = result.validate(self._unseen)
        finally:
            try:
                self._print(result, validation, ranking)
            finally:
                self._draw(result)

    def _print(
        self, result: Result, validation: Validation | None, ranking: Ranking | None
    ) -> None:
        remarks = [f"Validation on {self.output.validate}\n{validation}"] if validation else []
        if self.output.json:
            figures: dict[str, object] = {"validation": _figures(validation)} if validation else {}
            figures |= {"ranking": ranking.rows()} if ranking else {}
            text, remarks = json.dumps(result.to_dict() | figures, indent=2, allow_nan=False), []
        elif self.output.latex:
            text = ranking.latex() if ranking else result.to_latex()
            remarks = [*(f"doubt: {d}" for d in result.doubts), *remarks]
        else:
            text, remarks = (
                "\n\n".join([*([str(ranking)] if ranking else []), str(result), *remarks]),
                [],
            )
        print(text, flush=True)
        for remark in remarks:
            print(remark, file=sys.stderr)

    def _draw(self, result: Result) -> None:
        if self.output.report:
            result.report(self.output.report)
        if self.output.plot:
            import matplotlib

            matplotlib.use("agg")
            check_replaceable(self.output.plot, "plot", self.output.overwrite)
            image = _render_plot(result, format_of(self.output.plot, IMAGE_FORMATS))
            write_atomically(self.output.plot, image)


def _render_plot(result: Result, image_format: str) -> bytes:
    """Return the overview of ``result`` in ``image_format``, with ``PLOT_MARKER`` as metadata."""
    from PIL import ExifTags, Image

    image, figure = io.BytesIO(), result.plot()
    if image_format in ("png", "svg", "pdf", "eps"):
        figure.savefig(image, format=image_format, metadata={"Creator": PLOT_MARKER})
    else:
        exif = Image.Exif()
        exif[ExifTags.Base.Software] = PLOT_MARKER
        figure.savefig(image, format=image_format, pil_kwargs={"exif": exif})
    return image.getvalue()


def _unseen(path: Path, read: Callable[[Path], Observations], data: Observations) -> Observations:
    unseen = read(path)
    if len(unseen.runs) > 1:
        raise InputError(f"{path} holds {len(unseen.runs)} runs. --validate takes one.")
    ours, theirs = ([*each.domain.fields, *each.domain.space] for each in (data, unseen))
    if data.domain.time and not unseen.domain.time:
        ours.append(data.domain.time)
    if lacking := [name for name in ours if name not in theirs]:
        raise InputError(
            f"{path} lacks {', '.join(lacking)}; it has {', '.join(theirs)}. "
            "Validate on a run with the names of the data."
        )
    for name in (*data.domain.fields, *data.domain.space):  # validation converts time
        check_unit(f"{name} in {path}", unseen.units.get(name), data.units.get(name))
    return unseen


def _figures(validation: Validation) -> dict[str, dict[str, float | None]]:
    return {
        name: {k: v if math.isfinite(v) else None for k, v in getattr(validation, name).items()}
        for name in ("relative_error", "largest_difference")
    }
