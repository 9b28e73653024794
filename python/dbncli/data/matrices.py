"""Helpers for matrices that may be dense (NumPy) or sparse (SciPy, by rows)."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from dbncli.arrays import Array

Matrix = Any  # dense or sparse; SciPy is imported only by the readers that need it

_CELLS_PER_BLOCK = 1 << 21
_BLOCK_MULTIPLE = 240  # the height of the core's products (cpp/network/network.cpp)


def blocks(rows: int, width: int, threads: int = 1) -> Iterator[slice]:
    """Cut rows into blocks small enough that nothing as large as the data is ever made."""
    size = max(2 * threads, _CELLS_PER_BLOCK // width // _BLOCK_MULTIPLE) * _BLOCK_MULTIPLE
    for start in range(0, rows, size):
        yield slice(start, min(start + size, rows))


def is_sparse(matrix: Matrix) -> bool:
    return not isinstance(matrix, np.ndarray)


def dense(matrix: Matrix) -> Array:
    return np.asarray(matrix.toarray() if is_sparse(matrix) else matrix)


def compact(values: Array) -> Array:
    """In the smallest of uint8, float32 and float64 that loses nothing."""
    if values.dtype in (np.uint8, np.bool_):
        return np.ascontiguousarray(values, np.uint8)
    with np.errstate(invalid="ignore", over="ignore"):
        for dtype in (np.uint8, np.float32):
            parts = (values[block] for block in blocks(len(values), max(1, values[:1].size)))
            if all(np.array_equal(part, part.astype(dtype), equal_nan=True) for part in parts):
                return np.ascontiguousarray(values, dtype)
    return np.ascontiguousarray(values, np.float64)


def fingerprint(*matrices: Matrix) -> str:
    digest = hashlib.sha256()
    for matrix in matrices:
        digest.update(f"{matrix.dtype.str}{matrix.shape}".encode())
        arrays = (matrix.indptr, matrix.indices, matrix.data) if is_sparse(matrix) else (matrix,)
        for array in arrays:
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:32]
