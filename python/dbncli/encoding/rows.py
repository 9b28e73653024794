"""Encoded rows, as the core reads them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dbncli.arrays import Array, Floats, RowNumbers
from dbncli.caching import cached
from dbncli.data.matrices import Matrix, assembled, blocks, bytes_in
from dbncli.encoding.codes import Codebook, View
from dbncli.encoding.fingerprint import RowsFingerprint
from dbncli.system.native import core

# Past both, encoded rows are made again whenever they are wanted. Sparse ones usually are.
_MOST_GROWTH = 16
_SMALL_BYTES = 256 << 20


def whole(values: Floats) -> core.Rows:
    return core.Rows(values, np.arange(len(values)))


@dataclass(frozen=True)
class RowStore:
    """Rows of unit values, each being stored * scale + offset: bytes stay bytes.

    They are an array, or a function that encodes the ones that are wanted. With a codebook, what is
    stored is codes, and the view says which units they are read as.
    """

    stored: Array | Callable[[RowNumbers | slice], Floats]
    count: int
    units: int
    scale: float = 1
    offset: float = 0
    sources: Sequence[Matrix] = ()  # the columns that they come from
    notes: Sequence[str] = ()  # what the user should know of their encoding
    threads: int = 1  # that may encode them when all are wanted
    codebook: Codebook | None = None
    view: View = "visible"

    def __len__(self) -> int:
        return self.count

    def seen_as(self, view: View) -> "RowStore":
        if self.codebook is None or view == self.view:
            return self
        return replace(self, view=view, units=self.codebook.width(view))

    @cached
    def fingerprint(self) -> str:
        """Identifies the inputs by content, whatever file, order or number type they came in."""
        fingerprint = RowsFingerprint()
        fingerprint.add(self.sources)
        return fingerprint.finish()

    def held(self, rows: RowNumbers | None = None) -> "RowStore":
        """Ready to be read many times: all rows, or a store of only some."""
        if rows is None and not callable(self.stored):
            return self
        chosen = np.arange(self.count) if rows is None else rows

        def stored(wanted: RowNumbers | slice) -> Array:
            return self._stored(chosen[wanted])

        part = replace(self, stored=stored, count=len(chosen), sources=())
        first = stored(slice(1))
        if self.sources and first.nbytes * self.count > max(
            _SMALL_BYTES, _MOST_GROWTH * sum(map(bytes_in, self.sources))
        ):
            return part
        whole_array = assembled(len(chosen), first.shape[1], first.dtype, stored, self.threads)
        return replace(part, stored=whole_array)

    def beside(self, classes: Array, count: int) -> "RowStore":
        """These rows with `count` label units after their own, one-hot for each row's class."""
        off, on = (round((value - self.offset) / self.scale) for value in (0, 1))

        def stored(rows: RowNumbers | slice) -> Array:
            values = self._units(rows)
            labels = np.where(classes[rows, None] == np.arange(count), on, off)
            return np.hstack([values, labels.astype(values.dtype)])

        return replace(
            self, stored=stored, units=self.units + count, sources=(), codebook=None
        ).held()

    def take(self, rows: RowNumbers | slice) -> core.Rows:
        if callable(self.stored):
            values = self.stored(rows)
            numbers = np.arange(len(values))
        else:
            values = self.stored
            numbers = np.arange(*rows.indices(self.count)) if isinstance(rows, slice) else rows
        expansion = self.codebook.expansion(self.view) if self.codebook else None
        return core.Rows(values, numbers, self.scale, self.offset, expansion)

    def values(self, rows: RowNumbers | slice) -> Floats:
        if self.codebook:
            return self.take(rows).values()
        return np.asarray(self._stored(rows) * np.float32(self.scale) + np.float32(self.offset))

    def mean(self, rows: RowNumbers) -> Array:
        total = sum(
            self._units(rows[block]).sum(axis=0, dtype=np.float64)
            for block in blocks(len(rows), self.units)
        )
        return np.asarray(total / len(rows) * self.scale + self.offset)

    def _units(self, rows: RowNumbers | slice) -> Array:
        """The units, before `scale` and `offset`."""
        return self.values(rows) if self.codebook else self._stored(rows)

    def _stored(self, rows: RowNumbers | slice) -> Array:
        return self.stored(rows) if callable(self.stored) else self.stored[rows]
