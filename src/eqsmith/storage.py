"""Files that are either whole or absent."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from eqsmith.errors import InputError

FilePath = str | os.PathLike[str]


def write_atomically(path: FilePath, content: str | bytes) -> None:
    """Write text as UTF-8, or bytes. If interrupted, whatever was at ``path`` stays as it was."""
    with draft_of(path) as (draft, target):
        with draft.open("wb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)


@contextmanager
def draft_of(path: FilePath) -> Iterator[tuple[Path, Path]]:
    """An empty file beside the target, and the target. The draft is gone afterwards."""
    target = Path(os.path.realpath(Path(path).expanduser()))
    # Not from tempfile: on Windows it takes a refusal for a name in use, and tries for ever.
    draft = target.parent / f".{uuid.uuid4().hex}.part"
    try:
        if target.exists() and not target.is_file():
            raise InputError(
                f"Cannot write {path}: it is not an ordinary file. Give a file's name."
            )
        draft.open("xb").close()
        try:
            yield draft, target
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Choose a folder that exists and is writable."
        ) from error
