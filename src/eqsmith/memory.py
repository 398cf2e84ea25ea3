"""How much memory this process may still take."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from eqsmith.errors import InputError

ALWAYS_FITS = 64 * 2**20
CHUNKED_FORMAT = "Save the data as NetCDF or Zarr, which are read block by block."
OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, for versions 2 and 1: the limit, the use, and the cache that can be given up.
ACCOUNTS = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def require_memory(size: float, work: str, remedy: str = CHUNKED_FORMAT) -> None:
    """Refuse work that needs ``size`` bytes if they are not free."""
    if size > ALWAYS_FITS and size > (free := available()):
        raise InputError(
            f"{work} needs about {size / 1e9:.3g} GB of memory, and {free / 1e9:.3g} GB are free. "
            + remedy
        )


def available() -> int:
    """In bytes: the least that the machine or any enclosing container has left."""
    import psutil

    return max(min([psutil.virtual_memory().available, *_left_in_containers()]), 0)


def _left_in_containers() -> Iterator[int]:
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controller, own = line.split(":", 2)
        if controller not in ACCOUNTS:
            continue
        limit, used, cache = ACCOUNTS[controller]
        for group in (path := Path(own.lstrip("/")), *path.parents):
            folder = GROUPS / controller / group
            with suppress(OSError, ValueError):  # not mounted here, or with the limit "max"
                left = int((folder / limit).read_text()) - int((folder / used).read_text())
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield left + int(counts.get(cache, 0))
