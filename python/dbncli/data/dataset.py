"""The one type that every reader yields: columns, with any labels that came beside them."""

import difflib
import math
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from dbncli.arrays import Array
from dbncli.data.column import Column, too_large
from dbncli.data.matrices import Matrix, blocks, compact, dense, is_sparse
from dbncli.errors import InputError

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
    # The user's choice of columns.
    targets: tuple[int, ...] = ()
    ignored: tuple[int, ...] = ()
    kept: tuple[int, ...] = ()
    weights: Array | None = None  # of the rows

    @classmethod
    def from_array(
        cls, array: Matrix, labels: Array | None = None, name: str = "data"
    ) -> "Dataset":
        if array.dtype.kind not in "buif":
            raise InputError(f"{name} holds values of type {array.dtype}, not numbers.")
        if array.ndim == 0 or 0 in array.shape:
            raise InputError(f"{name} has no rows, or no columns (its shape is {array.shape}).")
        rows, *shape = array.shape
        if is_sparse(array):
            values = array.tocsr().astype(np.float64)
            values.sum_duplicates()
            values.eliminate_zeros()
        else:
            values = compact(array.reshape(rows, math.prod(shape)))
        columns = {} if labels is None else label_columns(labels, values.shape, name)
        return cls(name, values, shape=tuple(shape), labels=columns)

    def __len__(self) -> int:
        return len(self.content[0]) if self.is_table else int(self.content.shape[0])

    @property
    def is_table(self) -> bool:
        return isinstance(self.content, list)

    @property
    def is_sparse(self) -> bool:
        return not self.is_table and is_sparse(self.content)

    @property
    def width(self) -> int:
        return len(self.content) if self.is_table else int(self.content.shape[1])

    def title(self, position: int) -> str:
        """A column's name, or else its number from 1."""
        return self.names[position] if self.names else str(position + 1)

    def place(self, row: int, position: int) -> str:
        return f"{self.name}, {self.line_of(row)}, column {self.title(position)}"

    def column(self, position: int) -> Column:
        if self.is_table:
            column: Column = self.content[position]
            return column
        return Column(dense(self.content[:, position : position + 1])[:, 0])

    def numbers(self, positions: Sequence[int], advice: str | None) -> Matrix:
        """Some columns as a matrix, with NaN for missing cells. See Column.checked_numbers."""
        if self.is_table:
            columns = [self._checked(position, advice) for position in positions]
            return compact(np.stack(columns).T)
        whole = list(positions) == list(range(self.width))
        matrix = self.content if whole else self.content[:, list(positions)]
        if self.is_sparse:
            if not (np.abs(matrix.data) <= np.finfo(np.float32).max).all():
                raise InputError(f"{self.name} holds a value that is not a finite number.")
            return matrix
        for block in blocks(*matrix.shape) if matrix.dtype.kind == "f" else ():
            for column in np.flatnonzero(too_large(matrix[block]).any(axis=0)):
                self._checked(positions[int(column)], advice)
        return matrix if whole else compact(matrix)

    def _checked(self, position: int, advice: str | None) -> Array:
        return self.column(position).checked_numbers(lambda row: self.place(row, position), advice)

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
        if not self.names:
            raise InputError(
                f"{option} {word}: {self.name} has no header, so give a number from 1 to "
                f"{self.width} (or --header, if its first row is one)."
            )
        close = difflib.get_close_matches(word, self.names, 3)
        listing = ", ".join(self.names[:20]) + (", ..." if self.width > 20 else "")
        hint = f"Did you mean {' or '.join(close)}?" if close else f"It has {listing}."
        raise InputError(f"{option} {word}: {self.name} has no such column. {hint}")


def label_columns(labels: Array, shape: tuple[int, ...], name: str) -> dict[str, Column]:
    """From a vector, a column, a row, one-hot rows, or a column for each of several targets."""
    rows = shape[0]
    labels = dense(labels)
    if labels.dtype.kind not in "buifSU":
        raise InputError(f"{name}: labels of type {labels.dtype} are neither numbers nor text.")
    if labels.size == rows and rows in (*labels.shape, 1):
        labels = labels.reshape(rows)
    if labels.ndim not in (1, 2) or len(labels) != rows or not labels.size:
        hint = " If its examples are columns, add --transpose." if shape[1] in labels.shape else ""
        raise InputError(
            f"{name} has {rows:,} rows, but its labels have the shape {labels.shape}.{hint}"
        )
    if labels.dtype.kind == "S":
        labels = np.strings.decode(labels, errors="replace")
    if labels.ndim == 2 and labels.dtype.kind != "U" and _is_one_hot(labels):
        return {"y": Column(labels.argmax(axis=1), categorical=True)}
    make = Column.of_words if labels.dtype.kind in "bU" else Column
    if labels.ndim == 1:
        return {"y": make(labels)}
    return {f"y{number}": make(column) for number, column in enumerate(labels.T, 1)}


def _is_one_hot(labels: Array) -> bool:
    return bool(np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all())
