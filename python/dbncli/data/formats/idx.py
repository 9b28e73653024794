"""IDX, the format in which MNIST is published: a type code, big-endian sizes, then the values."""

import math
from typing import IO

import numpy as np

from dbncli.arrays import Array
from dbncli.errors import InputError
from dbncli.system import storage

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def is_idx(head: bytes) -> bool:
    return len(head) >= 4 and head[:2] == b"\0\0" and head[2] in _TYPES and 0 < head[3] <= 32


def read_idx(file: IO[bytes], size: int, name: str) -> Array:
    _, _, code, axes = file.read(4)
    dtype = np.dtype(_TYPES[code])
    shape = [int.from_bytes(file.read(4)) for _ in range(axes)]
    promised = 4 + 4 * axes + math.prod(shape) * dtype.itemsize
    if promised != size:
        raise InputError(
            f"{name} is truncated or damaged: its header promises {promised:,} bytes, "
            f"and it holds {size:,}."
        )
    if 0 in shape:
        raise InputError(f"{name} has no rows.")
    return storage.read(file, promised - file.tell(), in_place=True).view(dtype).reshape(shape)
