"""MATLAB's .mat files, as a flat mapping of named arrays."""

import math
from collections.abc import Iterator, Mapping
from typing import IO, Any

import msgspec
import numpy as np
import scipy.sparse

from dbncli.data.formats import naming
from dbncli.data.formats.isolation import converted
from dbncli.data.formats.matlab.values import Unreadable, arrays_within
from dbncli.data.formats.npy import Archive
from dbncli.data.formats.sparse_npz import read_sparse_npz
from dbncli.data.matrices import Matrix
from dbncli.errors import InputError
from dbncli.system.inputs import peek, size_of

_SPARSE_PARTS = ("format", "shape", "data", "indices", "indptr")
_SHORT = 0.01  # A field that has less than this share of the longest one's numbers is a setting.


class _Entry(msgspec.Struct):
    """What the child process says of one array. The numbers travel beside it."""

    key: str
    is_variable: bool  # It is saved as a plain array, and is not a part of a struct or a cell.
    unreadable: Unreadable | None


class MatlabFile(naming.Described, Mapping[str, Matrix]):
    """What cannot be read keeps its key, and looking it up raises an InputError."""

    def __init__(
        self, name: str, arrays: dict[str, Matrix | Unreadable], variables: list[str]
    ) -> None:
        self._name, self._arrays = name, arrays
        self.texts = {key for key, array in arrays.items() if _is_text(array)}
        self.asides = _asides(arrays, variables)

    def __getitem__(self, key: str) -> Matrix:
        if isinstance(array := self._arrays[key], Unreadable):
            raise InputError(
                f"{self._name}: {key} {array.what}, so dbn cannot read it. "
                f"In MATLAB, {array.advice}."
            )
        return array

    def __contains__(self, key: object) -> bool:
        return key in self._arrays

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)


def read_matlab(file: IO[bytes], name: str) -> Mapping[str, Matrix]:
    """The arrays of numbers or text, in the shapes and under the names that MATLAB shows."""
    with converted(lambda npz: _convert(file, npz), name, size_of(file)) as npz:
        saved = Archive(npz, name)
        entries = msgspec.json.decode(saved["entries"].tobytes(), type=list[_Entry])
        arrays = {
            entry.key: entry.unreadable or _saved_array(saved, number, f"{name}:{entry.key}")
            for number, entry in enumerate(entries)
        }
    return MatlabFile(name, arrays, [entry.key for entry in entries if entry.is_variable])


def _saved_array(saved: Archive, number: int, name: str) -> Matrix:
    if f"dense{number}" in saved:
        return saved[f"dense{number}"]
    return read_sparse_npz({part: saved[f"{part}{number}"] for part in _SPARSE_PARTS}, name)


def _convert(file: IO[bytes], npz: IO[bytes]) -> None:
    if peek(file, 10) == b"MATLAB 7.3":
        from dbncli.data.formats.matlab.version73 import variables_in
    else:
        from dbncli.data.formats.matlab.version5 import variables_in

    variables = variables_in(file)
    arrays = dict(pair for key, value in variables.items() for pair in arrays_within(value, key))
    # Single numbers and texts are settings, except in a series that has longer arrays too.
    keys = [
        key
        for members in naming.series_in(arrays).values()
        if any(_size(arrays[member]) != 1 for member in members)
        for key in members
    ]
    entries: list[_Entry] = []
    saved: dict[str, Any] = {}
    for number, key in enumerate(keys):
        array = arrays[key]
        if isinstance(array, Unreadable):
            entries.append(_Entry(key, False, array))
            continue
        entries.append(_Entry(key, array is variables.get(key), None))
        if scipy.sparse.issparse(array):
            saved |= {f"{part}{number}": getattr(array, part) for part in _SPARSE_PARTS}
        else:
            saved[f"dense{number}"] = array
    saved["entries"] = np.frombuffer(msgspec.json.encode(entries), np.uint8)
    np.savez(npz, allow_pickle=False, **saved)


def _asides(arrays: dict[str, Matrix | Unreadable], variables: list[str]) -> set[str]:
    """The fields, cells and objects that are too slight to rival the file's main arrays.

    A plain matrix is rivalled only by something larger, and not at all if it is named like
    features. A table, whose size is unknown, rivals only vectors, which may be its labels.
    """
    numeric: dict[str, Matrix] = {key: a for key, a in arrays.items() if not _is_text(a)}
    plain = [key for key in variables if key in numeric and not naming.names_labels(key)]
    rest = numeric.keys() - variables
    asides = {key for key in arrays if key not in numeric and "." in key}
    if any(map(naming.names_features, plain)):
        return asides | rest
    tables = {key for key in rest if _size(arrays[key]) is None}
    if any(max(numeric[key].shape) != _size(numeric[key]) for key in plain):
        asides |= tables
    series = naming.series_in(rest - tables)
    sizes = {name: sum(_size(arrays[key]) or 0 for key in series[name]) for name in series}
    slight = max([_SHORT * max(sizes.values(), default=0), *(_size(arrays[k]) or 0 for k in plain)])
    return asides.union(*(series[name] for name in series if sizes[name] <= slight))


def _size(array: Matrix | Unreadable) -> int | None:
    return array.size if isinstance(array, Unreadable) else math.prod(array.shape)


def _is_text(array: Matrix | Unreadable) -> bool:
    return isinstance(array, np.ndarray) and array.dtype.kind == "U"
