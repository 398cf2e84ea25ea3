"""Detect truncated CDF-5 files, which the netCDF library pads with zeros and scipy cannot open."""

import math
import os
from pathlib import Path
from typing import BinaryIO

from eqsmith.errors import InputError

MAGIC = b"CDF\x05"
ITEM_SIZES = dict(enumerate((1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8), start=1))  # bytes, by nc_type


def check_file_size(path: Path) -> None:
    """Raise ``InputError`` if ``path`` ends before the last value that its header declares."""
    with path.open("rb") as file:
        expected_size = _read_expected_size(file)
    if (size := path.stat().st_size) < expected_size:
        raise InputError(
            f"The file is truncated: it has {size:,} bytes, and its header declares "
            f"{expected_size:,}. Copy or export it again."
        )


def _read_expected_size(file: BinaryIO) -> int:
    """Parse the header of ``file``, and return the offset at which its last value ends."""

    def read_integer(byte_count: int = 8) -> int:
        if len(content := file.read(byte_count)) < byte_count:
            raise EOFError("the header is incomplete")
        return int.from_bytes(content)

    def read_list_length() -> int:
        read_integer(4)  # the tag that gives the type of the list
        return read_integer()

    def skip_array(item_size: int = 1) -> None:
        file.seek(_pad_size(item_size * read_integer()), os.SEEK_CUR)

    def skip_attributes() -> None:
        for _ in range(read_list_length()):
            skip_array()  # name
            skip_array(ITEM_SIZES[read_integer(4)])

    file.seek(len(MAGIC))
    record_count, dimension_lengths = read_integer(), []
    for _ in range(read_list_length()):
        skip_array()  # name
        dimension_lengths.append(read_integer())  # 0 for the record dimension
    skip_attributes()

    end_offsets, record_variables = [], []
    for _ in range(read_list_length()):
        skip_array()  # name
        shape = [dimension_lengths[read_integer()] for _ in range(read_integer())]
        skip_attributes()
        size = ITEM_SIZES[read_integer(4)] * math.prod(filter(None, shape))
        read_integer()  # the padded size
        offset = read_integer()
        if 0 in shape:
            record_variables.append((offset, size))
        else:
            end_offsets.append(offset + size)

    if record_count:
        sizes = [size for _, size in record_variables]
        # Records are interleaved, and padded unless there is only one record variable.
        stride = sizes[0] if len(sizes) == 1 else sum(map(_pad_size, sizes))
        end_offsets += [
            offset + (record_count - 1) * stride + size for offset, size in record_variables
        ]
    return max(end_offsets, default=0)


def _pad_size(size: int) -> int:
    """Round ``size`` up to a multiple of four bytes."""
    return size + -size % 4
