"""Protect existing files: an output replaces only an earlier output of the same kind."""

import re
from pathlib import Path
from typing import Literal

from eqsmith.errors import InputError
from eqsmith.storage import FilePath, draft_of

type OutputKind = Literal["saved result", "report", "plot", "data file"]

PLOT_MARKER = "eqsmith-plot"  # written to the metadata of each image
MAX_SCAN_BYTES = 2**25
# Each pattern matches from the start of a file. Data files have none: a forecast in CSV or NetCDF
# cannot be distinguished from measurements.
SIGNATURES: dict[OutputKind, tuple[bytes, ...]] = {
    "saved result": (rb'\s*\{\s*"format"\s*:\s*"eqsmith-result"',),
    "report": (rb'<!doctype html>.*?<body>\s*<header>\s*<p class="brand">eqsmith report',),
    "plot": (
        rb".{0,1024}" + PLOT_MARKER.encode(),
        # Matplotlib's PDF and WebP have their metadata at the end.
        rb"(%PDF-1\.\d\n%\xac\xdc \xab\xba|RIFF).*" + PLOT_MARKER.encode(),
        # An SVG without the marker has its width and, in a comment, the start of its caption.
        rb'<\?xml.{0,256}<svg [^>]*width="792pt".*<!-- '
        rb"(The data|All \d+ runs|\d+ of the \S+ runs), (in full\.|thinned to|cut short to)",
    ),
}


def check_replaceable(path: FilePath, kind: OutputKind, overwrite: bool = False) -> None:
    """Raise ``InputError`` unless an output of ``kind`` may be written to ``path``.

    ``path`` must be writable, and absent, empty or an earlier output of ``kind``. With
    ``overwrite``, any regular file is accepted.
    """
    with draft_of(path) as (_, target):
        if overwrite or not target.exists() or _is_empty_or_output(target, kind):
            return
    reason = f" and is not an eqsmith {kind}" if kind in SIGNATURES else ""
    remedy = "pass --overwrite" if kind in ("plot", "data file") else "delete the file"
    raise InputError(
        f"Cannot write {path}: it already exists{reason}. Choose another path, or {remedy}."
    )


def _is_empty_or_output(path: Path, kind: OutputKind) -> bool:
    with path.open("rb") as file:
        content = file.read(MAX_SCAN_BYTES)
    patterns = SIGNATURES.get(kind, ())
    return not content or any(re.match(pattern, content, re.DOTALL) for pattern in patterns)
