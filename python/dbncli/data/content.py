"""What a file holds: a table of columns, or a matrix of numbers."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.caching import cached
from dbncli.data.band import Band
from dbncli.data.column import Column
from dbncli.data.matrices import (
    Matrix,
    assembled,
    assembled_sparse,
    blocks,
    compact,
    dense,
    is_sparse,
    sparse_blocks,
)
from dbncli.data.spelling import UNSEEN, Spellings, header_spellings
from dbncli.errors import InputError
from dbncli.system import storage

MOST_COLUMNS = 1_000_000


@dataclass(frozen=True)
class Table:
    bands: list[Band]  # each column is in one of them
    names: list[str] | None = None
    alphabet: bool = False  # the text columns are positions in aligned sequences
    decimal_commas: frozenset[int] = frozenset()  # the positions of the columns that have them

    shape: ClassVar[tuple[int, ...]] = ()

    def __len__(self) -> int:
        return int(self.bands[0].numbers.shape[1])

    def __getitem__(self, rows: RowNumbers | slice) -> "Table":
        return replace(self, bands=[band[rows] for band in self.bands])

    @cached
    def width(self) -> int:
        return sum(len(band.positions) for band in self.bands)

    def column(self, position: int) -> Column:
        if position not in self._columns:
            band, index = self._places[:, position].tolist()
            mark = "," if position in self.decimal_commas else None
            self._columns[position] = self.bands[band].column(index, mark)
        return self._columns[position]

    def numbers(self, positions: RowNumbers, threads: int) -> Array:
        """These columns' numbers, as a new matrix of rows by columns."""
        bands, indices = self._places[:, positions]
        order = np.argsort(bands, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(bands[order])) + 1)
        sources = [(self.bands[bands[group[0]]].numbers, group) for group in groups]
        dtype = np.result_type(*{numbers.dtype for numbers, _ in sources})

        def block(rows: slice) -> Array:
            by_columns = np.empty((len(positions), rows.stop - rows.start), dtype)
            for numbers, group in sources:
                by_columns[group] = numbers[indices[group], rows]
            return by_columns.T

        return assembled(len(self), len(positions), dtype, block, threads)

    def marks(self, test: Callable[[Band], Array | bool]) -> Array:
        """For each column, the answer that its band gives for it."""
        marked = np.empty(self.width, bool)
        for band in self.bands:
            marked[band.positions] = test(band)
        return marked

    def position_of(self, name: str) -> int | None:
        return None if (position := self._spellings.place(name)) == UNSEEN else position

    def for_column_reads(self) -> "Table":
        return self

    def without_last_column(self) -> "Table":
        kept = ((band, np.flatnonzero(band.positions < self.width - 1)) for band in self.bands)
        bands = [
            band if len(indices) == len(band.positions) else band.only(indices)
            for band, indices in kept
            if len(indices)
        ]
        return replace(self, bands=bands, decimal_commas=self.decimal_commas - {self.width - 1})

    def clamped(self) -> "Table":
        bands = [replace(band, numbers=_clamped(band.numbers)) for band in self.bands]
        return replace(self, bands=bands)

    @cached
    def _columns(self) -> dict[int, Column]:
        """Those that have been taken out of their bands."""
        return {}

    @cached
    def _places(self) -> RowNumbers:
        """Two rows: the number of each column's band, and its index within that."""
        places = np.empty((2, self.width), np.int64)
        for number, band in enumerate(self.bands):
            places[0, band.positions] = number
            places[1, band.positions] = np.arange(len(band.positions))
        return places

    @cached
    def _spellings(self) -> Spellings:
        return header_spellings(tuple(self.names or ()))


@dataclass(frozen=True)
class NumberRows:
    values: Matrix  # rows by columns, dense or sparse
    shape: tuple[int, ...] = ()  # of a row before it was flattened
    stored_as: np.dtype[Any] | None = None  # the type of number in the file
    rate: int | None = None  # of a recording's samples, a second
    image_bits: Literal[8, 16] | None = None  # if the rows come from image files
    first_index: Literal[0, 1] | None = None  # of a libsvm file, which states no width
    unknown: Array | None = None  # each row's number of libsvm features that the model lacks
    by_columns: Matrix | None = None  # a transposed copy of the values

    names: ClassVar[None] = None

    @classmethod
    def of_array(cls, array: Matrix, name: str) -> "NumberRows":
        check_array(array, name)
        rows, *shape = array.shape
        if is_sparse(array):
            values = array.tocsr().astype(np.float64)
            values.sum_duplicates()
            values.eliminate_zeros()
        else:
            values = compact(array).reshape(rows, math.prod(shape))
        return cls(values, tuple(shape), array.dtype)

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def __getitem__(self, rows: RowNumbers | slice) -> "NumberRows":
        if is_sparse(self.values) or isinstance(rows, slice):
            values = self.values[rows]
        else:
            values = assembled(
                len(rows), self.width, self.values.dtype, lambda block: self.values[rows[block]]
            )
        unknown = None if self.unknown is None else self.unknown[rows]
        return replace(self, values=values, unknown=unknown, by_columns=None)

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    def column(self, position: int) -> Column:
        if self.by_columns is not None:
            return Column(dense(self.by_columns[position : position + 1])[0])
        return Column(dense(self.values[:, position : position + 1])[:, 0])

    def numbers(self, positions: RowNumbers) -> Matrix:
        """These columns as a matrix, which is sparse if the values are. It may be the values."""
        values = self.values
        if len(positions) == self.width and np.array_equal(positions, np.arange(self.width)):
            return values
        if self.by_columns is not None:
            chosen = self.by_columns[positions].T
            return chosen.tocsr() if is_sparse(chosen) else compact(chosen)
        if is_sparse(values):
            return assembled_sparse(block[:, positions] for block in sparse_blocks(values))
        shape = len(values), len(positions)
        return compact(assembled(*shape, values.dtype, lambda rows: values[rows][:, positions]))

    def position_of(self, name: str) -> int | None:
        return None

    def for_column_reads(self) -> "NumberRows":
        """These rows with a transposed copy, so that reading a column is not a pass over all the
        values."""
        if self.by_columns is not None:
            return self
        if is_sparse(self.values):
            return replace(self, by_columns=self.values.T.tocsr())
        copy = storage.empty((self.width, len(self)), self.values.dtype)
        for block in blocks(len(self), self.width):
            copy[:, block] = self.values[block].T
        return replace(self, by_columns=copy)

    def clamped(self) -> "NumberRows":
        if not is_sparse(self.values):
            return replace(self, values=_clamped(self.values))
        values = self.values.copy()
        values.data = _clamped(values.data)
        return replace(self, values=values)


Content = Table | NumberRows


def _clamped(values: Array) -> Array:
    """Bring the finite numbers that are too large for float32 within its range."""
    if values.dtype != np.float64 or not np.any(np.abs(values) > 3.4e38):
        return values
    return np.where(np.isinf(values), values, np.clip(values, -3.4e38, 3.4e38))


def unique_names(header: Sequence[str]) -> list[str]:
    """Give a name to each column that has none, and a number to each repeated name."""
    if all(header) and len(set(header)) == len(header):
        return list(header)
    names: dict[str, None] = {}
    repeats: dict[str, itertools.count[int]] = {}
    for position, cell in enumerate(header, 1):
        name = stem = cell or f"unnamed{position}"
        while name in names:
            name = f"{stem}.{next(repeats.setdefault(stem, itertools.count(1)))}"
        names[name] = None
    return list(names)


def check_array(array: Matrix, name: str) -> None:
    if array.dtype.kind not in "buif":
        raise InputError(f"{name} holds values of type {array.dtype}, not numbers.")
    if array.ndim == 0 or 0 in array.shape:
        raise InputError(f"{name} has no rows, or no columns (its shape is {array.shape}).")
    check_width(math.prod(array.shape[1:]), name)


def check_width(columns: int, name: str) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"{name} has {columns:,} columns; the limit is {MOST_COLUMNS:,}.")
