"""The one type that every reader yields."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dbncli.arrays import Array
from dbncli.data.labels import tidy_labels
from dbncli.data.rows import blocks
from dbncli.errors import InputError


@dataclass(frozen=True)
class Dataset:
    name: str  # for messages
    values: Array  # rows by columns; uint8 where that loses nothing, else float32
    shape: tuple[int, ...]  # of one row before it was flattened
    labels: Array | None = None

    @classmethod
    def from_array(cls, array: Array, labels: Array | None = None, name: str = "data") -> "Dataset":
        if array.dtype.kind not in "buif":
            raise InputError(f"{name} holds values of type {array.dtype}, not numbers.")
        if array.ndim == 0 or array.size == 0:
            raise InputError(f"{name} has no rows, or no columns (its shape is {array.shape}).")
        if labels is not None:
            labels = tidy_labels(labels, len(array), name)
        values = array.reshape(len(array), math.prod(array.shape[1:]))
        return cls(name, _compact(values, name), array.shape[1:] or (1,), labels)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def columns(self) -> int:
        return int(self.values.shape[1])

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the features by content, whatever file or number type they came in."""
        return fingerprint(self.values)


def fingerprint(*arrays: Array) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:32]


def _compact(values: Array, name: str) -> Array:
    if values.dtype in (np.uint8, np.bool_):
        return np.ascontiguousarray(values, np.uint8)
    fits_bytes = True
    for block in blocks(*values.shape):
        part = values[block]
        if (bad := ~(np.abs(part) <= np.finfo(np.float32).max)).any():
            row, column = np.argwhere(bad)[0]
            raise InputError(
                f"{name}: row {block.start + row + 1}, column {column + 1} is {part[row, column]}. "
                "Every value must be a finite number."
            )
        fits_bytes = fits_bytes and bool(np.all(part == np.clip(part, 0, 255).astype(np.uint8)))
    return np.ascontiguousarray(values, np.uint8 if fits_bytes else np.float32)
