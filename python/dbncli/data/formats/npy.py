"""NumPy's .npy files and .npz archives, read without trusting their headers or unpickling."""

import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO

from numpy.lib import format as npy_format

from dbncli.arrays import Array
from dbncli.errors import InputError
from dbncli.system import storage
from dbncli.system.inputs import size_of

try:
    from lzma import LZMAError
except ImportError:  # This Python was built without liblzma, so only zlib can fail.
    from zlib import error as LZMAError  # type: ignore[assignment]

NPY_MAGIC = b"\x93NUMPY"

_MOST_DEFLATION = 1032  # the format's own limit
# What the libraries raise on damaged bytes. NumPy parses a header as Python source; zipfile gives
# RuntimeError for an encrypted member, and OSError for a bad offset or bzip2 stream.
_HEADER_ERRORS = (
    ValueError,
    SyntaxError,
    TypeError,
    LookupError,
    RecursionError,
    tokenize.TokenError,
)
_DIRECTORY_ERRORS = (zipfile.BadZipFile, OSError, RuntimeError, ValueError, OverflowError)
_STREAM_ERRORS = (zipfile.BadZipFile, OSError, EOFError, LZMAError, zlib.error)


def read_npy(file: IO[bytes], size: int, name: str, in_place: bool = True) -> Array:
    with _as_damage(name, *_HEADER_ERRORS, *_STREAM_ERRORS):
        if npy_format.read_magic(file) == (1, 0):
            shape, by_columns, dtype = npy_format.read_array_header_1_0(file)
        else:
            shape, by_columns, dtype = npy_format.read_array_header_2_0(file)
    if dtype.hasobject:
        raise InputError(
            f"{name} holds pickled Python objects, which are unsafe to load. Save numbers or "
            "text instead, for example with array.astype(float) or array.astype(str)."
        )
    promised = math.prod(shape) * max(dtype.itemsize, 1)
    if min(shape, default=0) < 0 or promised > size - file.tell():
        raise InputError(
            f"{name} is truncated: its header promises {promised:,} bytes, "
            f"and it holds {size - file.tell():,}."
        )
    with _as_damage(name, *_STREAM_ERRORS):
        content = storage.read(file, promised, in_place)
    with _as_damage(name, ValueError, TypeError):  # the header's shape or type is impossible
        return content.view(dtype).reshape(shape, order="F" if by_columns else "C")


class Archive(Mapping[str, Array]):
    """The arrays of a .npz file, each read when it is asked for."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._name, self._size = name, size_of(file)
        with _as_damage(name, *_DIRECTORY_ERRORS):
            self._zip = zipfile.ZipFile(file)
        self._members = {
            member.filename.removesuffix(".npy"): member
            for member in self._zip.infolist()
            if member.filename.endswith(".npy")
        }

    def __getitem__(self, key: str) -> Array:
        member, name = self._members[key], f"{self._name}:{key}"
        growth = 1 if member.compress_type == zipfile.ZIP_STORED else _MOST_DEFLATION
        with _as_damage(name, *_DIRECTORY_ERRORS, *_STREAM_ERRORS):
            file = self._zip.open(member)
        with file:
            return read_npy(file, min(member.file_size, growth * self._size), name, in_place=False)

    def __contains__(self, key: object) -> bool:
        return key in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)


@contextmanager
def _as_damage(name: str, *errors: type[Exception]) -> Iterator[None]:
    """Report these errors, which one call to a library may raise, as damage to the file."""
    try:
        yield
    except InputError:
        raise
    except errors as error:
        raise InputError(f"{name} is truncated or damaged ({error}).") from error
