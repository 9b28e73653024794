"""Naming data by its content."""

import hashlib
from collections.abc import Sequence

import numpy as np

from dbncli.arrays import Array
from dbncli.data.matrices import Matrix, is_sparse, smallest_type

_CELLS_PER_GROUP = 1 << 20


def fingerprint(*arrays: Array) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:32]


class RowsFingerprint:
    """A hash of the rows of some matrices, set side by side. It is the same whatever their types of
    number, and whatever the blocks in which their rows are added: those are regrouped."""

    def __init__(self) -> None:
        self._digest = hashlib.sha256()
        self._waiting: list[list[Matrix]] = []  # blocks that do not yet fill a group

    def add(self, matrices: Sequence[Matrix]) -> None:
        cells = sum(100 if is_sparse(matrix) else matrix.shape[1] for matrix in matrices)
        group, start = 1 + _CELLS_PER_GROUP // cells, 0
        while start < matrices[0].shape[0]:
            room = group - sum(block[0].shape[0] for block in self._waiting)
            self._waiting.append([matrix[start : start + room] for matrix in matrices])
            if (start := start + room) <= matrices[0].shape[0]:
                self._digest_group()

    def finish(self) -> str:
        self._digest_group()
        return self._digest.hexdigest()[:32]

    def _digest_group(self) -> None:
        for parts in zip(*self._waiting, strict=True):
            if is_sparse(parts[0]):
                pieces = [(np.diff(part.indptr), part.indices, part.data) for part in parts]
                arrays = [np.concatenate(each, dtype=float) for each in zip(*pieces, strict=True)]
            else:
                values = np.concatenate(parts)
                arrays = [values.astype(smallest_type(values), copy=False)]
            self._digest.update(fingerprint(*arrays).encode())
        self._waiting = []
