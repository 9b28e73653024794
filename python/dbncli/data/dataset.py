"""The one type that every reader yields: columns, with any labels that came beside them."""

import difflib
import math
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.data import storage
from dbncli.data.column import Column, clamp, too_large
from dbncli.data.labels import label_columns
from dbncli.data.matrices import (
    Matrix,
    assembled,
    assembled_sparse,
    blocks,
    compact,
    dense,
    every,
    is_sparse,
    sparse_blocks,
)
from dbncli.data.origin import Origin
from dbncli.data.preparation import Preparation
from dbncli.errors import InputError, RowError

MOST_COLUMNS = 1_000_000


def name_key(name: str) -> str:
    """Names match whatever their letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@dataclass(frozen=True)
class Dataset:
    name: str  # for messages
    content: Matrix  # numbers, rows by columns; or a table, as a list of Column
    names: list[str] | None = None
    shape: tuple[int, ...] = ()  # of an array's rows before they were flattened
    labels: dict[str, Column] = field(default_factory=dict)  # those that are not columns
    line_of: Callable[[int], str] = lambda row: f"row {row + 1}"
    first_index: int | None = None  # of a libsvm file's features, which have no stated number
    alphabet: bool = False  # the text columns are positions in aligned sequences
    stored_as: np.dtype[Any] | None = None  # an array's type of number in its file
    unknown: Array | None = None  # each sparse row's number of features that the model lacks
    notes: Sequence[str] = ()  # what the user should know of its reading
    by_columns: Array | None = None  # a transposed copy of the numbers
    origin: Origin | None = None
    rate: int | None = None  # of a recording's samples, a second
    preparation: Preparation = field(default_factory=Preparation)
    # The user's choice of columns.
    targets: tuple[int, ...] = ()
    ignored: tuple[int, ...] = ()
    kept_positions: tuple[int, ...] = ()
    kept: dict[str, Column] = field(default_factory=dict)  # to copy into results
    grouped_by: tuple[int, ...] = ()
    groups: Array | None = None  # a number for each row
    weights: Array | None = None  # of the rows

    @classmethod
    def from_array(
        cls, array: Matrix, labels: Array | None = None, name: str = "data"
    ) -> "Dataset":
        check_array(array, name)
        rows, *shape = array.shape
        if is_sparse(array):
            values = array.tocsr().astype(np.float64)
            values.sum_duplicates()
            values.eliminate_zeros()
        else:
            values = compact(array).reshape(rows, math.prod(shape))
        columns = {} if labels is None else label_columns(labels, values.shape, name)
        return cls(name, values, shape=tuple(shape), labels=columns, stored_as=array.dtype)

    def __len__(self) -> int:
        return len(self.content[0]) if self.is_table else int(self.content.shape[0])

    def __getitem__(self, rows: RowNumbers | slice) -> "Dataset":
        """Some rows, which keep their line numbers."""
        numbers = range(len(self))[rows] if isinstance(rows, slice) else rows
        content: Matrix
        if self.is_table:
            content = [column[rows] for column in self.content]
        elif self.is_sparse or isinstance(rows, slice):
            content = self.content[rows]
        else:
            content = assembled(
                len(rows), self.width, self.content.dtype, lambda block: self.content[rows[block]]
            )
        return replace(
            self,
            content=content,
            labels={name: column[rows] for name, column in self.labels.items()},
            line_of=lambda row: self.line_of(int(numbers[row])),
            by_columns=None,
            origin=self.origin and self.origin[rows],
            kept={name: column[rows] for name, column in self.kept.items()},
            groups=None if self.groups is None else self.groups[rows],
            unknown=None if self.unknown is None else self.unknown[rows],
            weights=None if self.weights is None else self.weights[rows],
        )

    def clamped(self) -> "Dataset":
        """With finite numbers that are beyond float32 brought within it."""
        if self.is_table:
            return replace(
                self, content=[replace(c, numbers=clamp(c.numbers)) for c in self.content]
            )
        if not self.is_sparse:
            return replace(self, content=clamp(self.content))
        matrix = self.content.copy()
        matrix.data = clamp(matrix.data)
        return replace(self, content=matrix)

    @property
    def is_table(self) -> bool:
        return isinstance(self.content, list)

    @property
    def is_sparse(self) -> bool:
        return not self.is_table and is_sparse(self.content)

    @property
    def width(self) -> int:
        return len(self.content) if self.is_table else int(self.content.shape[1])

    @property
    def non_inputs(self) -> set[int]:
        return {*self.targets, *self.ignored, *self.grouped_by}

    def title(self, position: int) -> str:
        """A column's name, or else its number from 1."""
        return self.names[position] if self.names else str(position + 1)

    def header(self, position: int) -> str:
        """For a result."""
        return self.names[position] if self.names else f"column{position + 1}"

    def place(self, row: int, position: int) -> str:
        return f"{self.name}, {self.line_of(row)}, column {self.title(position)}"

    def column(self, position: int) -> Column:
        if self.is_table:
            column: Column = self.content[position]
            return column
        if self.by_columns is not None:
            return Column(self.by_columns[position])
        return Column(dense(self.content[:, position : position + 1])[:, 0])

    def for_column_reads(self) -> "Dataset":
        """So that reading each column of an array does not take a pass over all of it."""
        if self.is_table or self.is_sparse:
            return self
        copy = storage.empty((self.width, len(self)), self.content.dtype)
        for block in blocks(len(self), self.width):
            copy[:, block] = self.content[block].T
        return replace(self, by_columns=copy)

    def column_numbers(self, position: int, advice: str | None) -> Array:
        """With NaN for missing cells. See Column.checked_numbers."""
        return self.column(position).checked_numbers(lambda row: self.place(row, position), advice)

    def numbers(self, positions: Sequence[int], advice: str | None) -> Matrix:
        """The same for several columns, as a matrix."""
        shape, chosen = (len(self), len(positions)), list(positions)
        if self.is_table:
            columns = [self.column_numbers(position, advice) for position in chosen]
            dtype = np.result_type(*{column.dtype for column in columns})
            return assembled(*shape, dtype, lambda rows: np.stack([c[rows] for c in columns]).T)
        matrix = self.content
        if chosen != list(range(self.width)):
            matrix = (
                assembled_sparse(block[:, chosen] for block in sparse_blocks(matrix))
                if self.is_sparse
                else compact(assembled(*shape, matrix.dtype, lambda r: self.content[r][:, chosen]))
            )
        if self.is_sparse:
            if not every(matrix.data, lambda values: np.abs(values) <= np.finfo(np.float32).max):
                place = np.flatnonzero(too_large(matrix.data) | np.isnan(matrix.data))[0]
                line = self.line_of(int(np.searchsorted(matrix.indptr, place, "right")) - 1)
                raise RowError(f"{self.name}, {line} holds a value that is not a finite number.")
            return matrix
        for block in blocks(*shape) if matrix.dtype.kind == "f" else ():
            for column in np.flatnonzero(too_large(matrix[block]).any(axis=0)):
                self.column_numbers(chosen[int(column)], advice)
        return matrix

    def position_of(self, name: str) -> int | None:
        """The column of this name: spelled exactly so if there is one."""
        names = self.names or []
        if name in names:
            return names.index(name)
        keys = [name_key(each) for each in names]
        return keys.index(name_key(name)) if keys.count(name_key(name)) == 1 else None

    def select(self, option: str, text: str | None) -> tuple[int, ...]:
        """The columns that an option lists: by name, else by number from 1."""
        if text is None:
            return ()
        words = [text] if self.position_of(text) is not None else text.split(",")
        return tuple(dict.fromkeys(self._find(option, word.strip()) for word in words))

    def _find(self, option: str, word: str) -> int:
        if (position := self.position_of(word)) is not None:
            return position
        if word.isdecimal() and len(word) < 10 and 1 <= int(word) <= self.width:
            return int(word) - 1
        if "file" in self.kept:
            raise InputError(
                f"{option} {word}: images have no columns, and their folders are their classes."
            )
        if not self.names:
            raise InputError(
                f"{option} {word}: {self.name} has no header, so give a number from 1 to "
                f"{self.width} (or --header, if its first row is one)."
            )
        close = difflib.get_close_matches(word, self.names, 3)
        listing = ", ".join(self.names[:20]) + (", ..." if self.width > 20 else "")
        hint = f"Did you mean {' or '.join(close)}?" if close else f"It has {listing}."
        raise InputError(f"{option} {word}: {self.name} has no such column. {hint}")


def check_array(array: Matrix, name: str) -> None:
    if array.dtype.kind not in "buif":
        raise InputError(f"{name} holds values of type {array.dtype}, not numbers.")
    if array.ndim == 0 or 0 in array.shape:
        raise InputError(f"{name} has no rows, or no columns (its shape is {array.shape}).")
    check_width(math.prod(array.shape[1:]), name)


def check_width(columns: int, name: str) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"{name} has {columns:,} columns; the limit is {MOST_COLUMNS:,}.")
