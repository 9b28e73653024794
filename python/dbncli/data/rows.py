"""Encoded rows, as the core reads them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dbncli.arrays import Array, Floats, RowNumbers
from dbncli.native import core

_CELLS_PER_BLOCK = 1 << 21
_BLOCK_MULTIPLE = 240  # the height of the core's products (cpp/network/network.cpp)


def blocks(rows: int, width: int, threads: int = 1) -> Iterator[slice]:
    """Cut rows into blocks small enough that nothing as large as the data is ever made."""
    size = max(2 * threads, _CELLS_PER_BLOCK // width // _BLOCK_MULTIPLE) * _BLOCK_MULTIPLE
    for start in range(0, rows, size):
        yield slice(start, min(start + size, rows))


def whole(values: Floats) -> core.Rows:
    return core.Rows(values, np.arange(len(values)))


@dataclass(frozen=True)
class RowStore:
    """Rows of unit values, each being stored * scale + offset: bytes stay bytes."""

    stored: Array
    scale: float = 1
    offset: float = 0

    def __len__(self) -> int:
        return len(self.stored)

    @property
    def units(self) -> int:
        return int(self.stored.shape[1])

    def take(self, rows: RowNumbers | slice) -> core.Rows:
        numbers = np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
        return core.Rows(self.stored, numbers, self.scale, self.offset)

    def values(self, rows: RowNumbers | slice) -> Floats:
        return np.asarray(self.stored[rows] * np.float32(self.scale) + np.float32(self.offset))

    def mean(self, rows: RowNumbers) -> Array:
        total = sum(
            self.stored[rows[block]].sum(axis=0, dtype=np.float64)
            for block in blocks(len(rows), self.units)
        )
        return np.asarray(total / len(rows) * self.scale + self.offset)
