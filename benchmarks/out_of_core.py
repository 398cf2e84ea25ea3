"""Discover a law in data several times larger than a memory cap, and report the peak memory.

    python benchmarks/out_of_core.py --cap 1000
    python benchmarks/out_of_core.py --cap 1000 --workers 2
    python benchmarks/out_of_core.py --in-memory

The data are two fields that diffuse and turn into each other on a periodic square, with 1% noise.
Memory is the resident size of each whole process, libraries included.
"""

import argparse
import math
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import xarray as xr
from common import dask_client

import eqsmith

SIDE, CHUNK, MEGABYTE = 256, 16, 10**6
DIFFUSIVITY, TURNING = 0.02, 1.5


def frames(first: int, last: int, count: int) -> xr.Dataset:
    t, x = 4 * np.arange(first, last) / count, np.linspace(0, 2 * np.pi, SIDE, endpoint=False)
    k, rng = np.arange(-4, 5), np.random.default_rng(0)
    sizes = rng.normal(size=(9, 9)) + 1j * rng.normal(size=(9, 9))
    rates = 1j * TURNING - DIFFUSIVITY * (k[:, None] ** 2 + k**2)
    waves = np.exp(1j * np.outer(x, k))
    w = waves @ (sizes * np.exp(t[:, None, None] * rates)) @ waves.T
    rng = np.random.default_rng(first)
    parts = {"u": w.real, "v": w.imag}
    fields = {n: (("t", "x", "y"), f + rng.normal(0, 0.06, f.shape)) for n, f in parts.items()}
    return xr.Dataset(fields, {"t": t, "x": x, "y": x})


def write(store: Path, count: int) -> None:
    encoding = {name: {"chunks": (CHUNK, 64, 64)} for name in "uv"}
    for first in range(0, count, CHUNK):
        options = {"append_dim": "t"} if first else {"encoding": encoding}
        frames(first, min(first + CHUNK, count), count).to_zarr(
            store, consolidated=False, **options
        )


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / MEGABYTE


def measure(store: Path, cap: float, workers: int, in_memory: bool) -> bool:
    data = xr.open_zarr(store, consolidated=False, chunks=None if in_memory else {})
    data = data[["u", "v"]]  # a store lists its variables in no fixed order
    size = data.nbytes / MEGABYTE
    if in_memory:
        data, cap = data.load(), 5 * size
    with ExitStack() as stack:
        client = stack.enter_context(dask_client(workers)) if workers else None
        started = time.perf_counter()
        result = eqsmith.discover(data, executor=client)
        seconds = time.perf_counter() - started
        peaks = [peak_megabytes(), *(client.run(peak_megabytes).values() if client else ())]
    print(*result.equations, sep="\n")
    print(f"{dict(data.sizes)}: {size:.0f} MB in {seconds:.1f} s, {len(result.doubts)} doubts")
    print(f"peak memory by process: {', '.join(f'{p:.0f}' for p in peaks)} MB; cap {cap:.0f} MB")
    return max(peaks) < cap


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--cap", type=float, default=1000, help="MB; the data are four times it")
    parser.add_argument("--workers", type=int, default=0, help="of a local Dask cluster")
    parser.add_argument("--in-memory", action="store_true", help="256 x 256 x 200, loaded first")
    options = parser.parse_args()
    count = 200 if options.in_memory else math.ceil(4 * options.cap * MEGABYTE / (16 * SIDE**2))
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder) / "fields.zarr"
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as writer:
            writer.submit(write, store, count).result()  # its memory is not the search's
        fits = measure(store, options.cap, options.workers, options.in_memory)
    sys.exit(0 if fits else "The cap was exceeded.")


if __name__ == "__main__":
    main()
