"""Writing level 5 MAT-files.

SciPy's writer stamps the time, and stores text as UTF-8 with a length in characters, which Octave
takes for bytes and so cuts short. MATLAB and Octave both read UTF-16.
"""

import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from dbncli.arrays import Array
from dbncli.errors import InputError

_HEADER = b"MATLAB 5.0 MAT-file, written by dbn".ljust(116) + bytes(8) + b"\x00\x01IM"
_LARGEST_VARIABLE = 2**31 - 1
_FIELD_WIDTH = 32
_WHOLE_DOUBLES = 2**53

# The format's codes for types of data, and for classes of arrays.
_INT8, _INT32, _UINT32, _MATRIX, _UTF16 = 1, 5, 6, 14, 17
_CELL, _STRUCT, _CHAR = 1, 2, 4
_NUMERIC = {"<f4": (7, 7), "<f8": (9, 6), "<i8": (12, 14)}


def mat_file(variables: Mapping[str, Any]) -> bytes:
    """A dict becomes a struct, a list a row of cells, and a vector a row."""
    return b"".join([_HEADER, *(_variable(value, name) for name, value in variables.items())])


def check_size(size: int) -> None:
    if size > _LARGEST_VARIABLE:
        raise InputError(
            "This model is larger than the 2 GB that a variable in a .mat file can hold. "
            "Export it as .safetensors."
        )


def _variable(value: Any, name: str = "") -> bytes:
    def array(kind: int, shape: tuple[int, ...], *content: bytes) -> bytes:
        flags = _element(_UINT32, struct.pack("<II", kind, 0))
        sizes = _element(_INT32, struct.pack(f"<{len(shape)}i", *shape))
        return _element(_MATRIX, flags, sizes, _element(_INT8, name.encode()), *content)

    match value:
        case str():
            text = value.encode("utf-16-le")
            return array(_CHAR, (int(bool(text)), len(text) // 2), _element(_UTF16, text))
        case dict():
            width = struct.pack("<HHi", _INT32, 4, _FIELD_WIDTH)  # the short form of an element
            fields = _element(_INT8, *(key.encode().ljust(_FIELD_WIDTH, b"\0") for key in value))
            return array(_STRUCT, (1, 1), width, fields, *map(_variable, value.values()))
        case list():
            return array(_CELL, (1, len(value)), *map(_variable, value))
        case np.ndarray() if value.dtype.kind == "U":
            return _variable(value.tolist(), name)
    numbers = np.atleast_2d(value)
    stored = _storage(numbers)
    data_type, kind = _NUMERIC[stored]
    content = numbers.astype(stored, copy=False).tobytes(order="F")
    return array(kind, numbers.shape, _element(data_type, content))


def _storage(numbers: Array) -> str:
    """Integers become doubles where that is exact, since MATLAB's integer arithmetic rounds."""
    if numbers.dtype == np.float32:
        return "<f4"
    exact = numbers.dtype.kind != "i" or np.all(np.abs(numbers) <= _WHOLE_DOUBLES)
    return "<f8" if exact else "<i8"


def _element(data_type: int, *content: bytes) -> bytes:
    check_size(size := sum(map(len, content)))
    return b"".join([struct.pack("<II", data_type, size), *content, bytes(-size % 8)])
