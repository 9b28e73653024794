"""Encoded rows, as the core reads them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dbncli.arrays import Array, Floats, RowNumbers
from dbncli.data.matrices import Matrix, blocks, fingerprint
from dbncli.native import core

MEMORY_BUDGET = 256 << 20  # bytes, for rows that could be made again or kept on disk


def whole(values: Floats) -> core.Rows:
    return core.Rows(values, np.arange(len(values)))


@dataclass(frozen=True)
class RowStore:
    """Rows of unit values, each being stored * scale + offset: bytes stay bytes.

    Rows that would take much more room than their source, such as sparse ones, are not stored but
    made by a function whenever they are wanted.
    """

    stored: Array | Callable[[RowNumbers | slice], Floats]
    count: int
    units: int
    scale: float = 1
    offset: float = 0
    sources: Sequence[Matrix] = ()  # the columns that they come from
    notes: Sequence[str] = ()  # what the user should know of their encoding

    def __len__(self) -> int:
        return self.count

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the inputs by content, whatever file, order or number type they came in."""
        return fingerprint(*self.sources)

    def take(self, rows: RowNumbers | slice) -> core.Rows:
        if callable(self.stored):
            return whole(self.stored(rows))
        numbers = np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
        return core.Rows(self.stored, numbers, self.scale, self.offset)

    def values(self, rows: RowNumbers | slice) -> Floats:
        return np.asarray(self._stored(rows) * np.float32(self.scale) + np.float32(self.offset))

    def mean(self, rows: RowNumbers) -> Array:
        total = sum(
            self._stored(rows[block]).sum(axis=0, dtype=np.float64)
            for block in blocks(len(rows), self.units)
        )
        return np.asarray(total / len(rows) * self.scale + self.offset)

    def _stored(self, rows: RowNumbers | slice) -> Array:
        return self.stored(rows) if callable(self.stored) else self.stored[rows]
