"""Helpers for matrices that may be dense (NumPy) or sparse (SciPy, by rows)."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from dbncli.arrays import Array
from dbncli.system import storage
from dbncli.system.threads import in_threads

Matrix = Any  # dense or sparse; SciPy is imported only by the readers that need it
Outcome = TypeVar("Outcome")

_CELLS_PER_BLOCK = 1 << 21
_CELLS_PER_GLANCE = 1 << 12
_ENOUGH_ROWS = 480  # for the core's threads to share
_MOST_CELLS, _FEWEST_ROWS = 1 << 24, 32  # for very wide rows, such as large images


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Cut rows into blocks small enough that nothing as large as the data is ever made. A row's
    last bits may depend on its block, so the cut depends on sizes alone."""
    size = max(_ENOUGH_ROWS, _CELLS_PER_BLOCK // width)
    size = max(_FEWEST_ROWS, min(size, _MOST_CELLS // width))
    for start in range(0, rows, size):
        yield slice(start, min(start + size, rows))


def computed_blocks(
    compute: Callable[[slice, int], Outcome], rows: int, width: int, threads: int
) -> Iterator[Outcome]:
    """Compute each block of rows, several at a time. `compute` is given the block, and the number
    of threads that it may use itself."""
    cuts = list(blocks(rows, width))
    at_once = max(1, min(threads, len(cuts)))
    return in_threads(lambda block: compute(block, threads // at_once), cuts, at_once)


def is_sparse(matrix: Matrix) -> bool:
    return not isinstance(matrix, np.ndarray)


def dense(matrix: Matrix) -> Array:
    return np.asarray(matrix.toarray() if is_sparse(matrix) else matrix)


def spread_sample(values: Matrix, cells: int) -> Array:
    """Evenly spaced rows, of about so many cells in all."""
    return dense(values[:: max(1, math.prod(values.shape) // cells)])


def every(values: Array, test: Callable[[Array], Array]) -> bool:
    """Whether a test holds throughout, asked block by block."""
    width = max(1, values[:1].size)
    cuts = blocks(len(values), width)
    if values.size > _CELLS_PER_GLANCE:  # a test that fails mostly does so at once
        cuts = itertools.chain([slice(1 + _CELLS_PER_GLANCE // width)], cuts)
    return all(test(values[block]).all() for block in cuts)


def smallest_type(values: Array) -> type[np.number[Any]]:
    """The first of uint8, float32 and float64 that loses nothing."""
    if values.dtype in (np.uint8, np.bool_):
        return np.uint8
    with np.errstate(invalid="ignore", over="ignore"):
        if every(values, lambda part: part == part.astype(np.uint8)):
            return np.uint8
        single = values.dtype == np.float32 or every(
            values, lambda part: (part == part.astype(np.float32)) | (part != part)
        )
    return np.float32 if single else np.float64


def compact(values: Array) -> Array:
    """The values in the smallest type that holds them, row after row; the same array if it is so
    already."""
    dtype = smallest_type(values)
    if values.dtype == dtype and values.flags.c_contiguous and values.flags.aligned:
        return values
    kept = storage.empty(values.shape, dtype)
    for block in blocks(len(values), max(1, values[:1].size)):
        kept[block] = values[block]
    return kept


def assembled(
    rows: int, width: int, dtype: Any, block_of: Callable[[slice], Array], threads: int = 1
) -> Array:
    """A matrix that is made block by block."""
    matrix = storage.empty((rows, width), dtype)

    def fill(block: slice) -> None:
        matrix[block] = block_of(block)

    list(in_threads(fill, list(blocks(rows, width)), threads))
    return matrix


def assembled_sparse(parts: Iterable[Matrix]) -> Matrix:
    """Sparse blocks, one below the other, as wide as the widest."""
    import scipy.sparse

    kept = [
        (storage.keep(part.data), storage.keep(part.indices), np.diff(part.indptr), part.shape[1])
        for part in parts
    ]
    values, indices, lengths, widths = zip(*kept, strict=True)
    starts = np.concatenate([[0], *lengths]).cumsum()
    index = np.int32 if starts[-1] < 2**31 else np.int64  # as SciPy has them, or it would copy
    arrays = storage.concatenate(values, np.float64), storage.concatenate(indices, index)
    return scipy.sparse.csr_array((*arrays, starts.astype(index)), (len(starts) - 1, max(widths)))


def sparse_blocks(matrix: Matrix) -> Iterator[Matrix]:
    return (matrix[block] for block in blocks(matrix.shape[0], 1 + matrix.nnz // matrix.shape[0]))


def bytes_in(matrix: Matrix) -> int:
    return int(12 * matrix.nnz if is_sparse(matrix) else matrix.nbytes)
