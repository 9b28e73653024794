"""Columns that share their arrays, so that a wide table is read as fast as a tall one.

What holds for a whole band is found in one step. Only the other columns are taken out and looked at
one by one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.data.column import NO_WORD, Column, Declared, Written
from dbncli.data.matrices import compact


@dataclass(frozen=True)
class Band:
    """Its fields are those of a `Column`, with arrays of columns by rows."""

    positions: RowNumbers  # of its columns in their table
    numbers: Array
    codes: Array | None = None
    words: Sequence[str] = ()
    declared: Declared | None = None
    doubtful: Array | None = None
    written: Callable[[int], Written | None] = lambda position: None
    may_have_leading_zeros: Callable[[], bool] = lambda: True

    @classmethod
    def of_column(cls, position: int, column: Column) -> "Band":
        return cls(
            np.array([position]),
            column.numbers[None],
            None if column.codes is None else column.codes[None],
            column.words,
            column.declared,
            None if column.doubtful is None else column.doubtful[None],
            lambda _: column.written,
        )

    def __getitem__(self, rows: RowNumbers | slice) -> "Band":
        written = self.written
        return replace(
            self,
            numbers=self.numbers[:, rows],
            codes=None if self.codes is None else self.codes[:, rows],
            doubtful=None if self.doubtful is None else self.doubtful[:, rows],
            written=lambda position: (cells := written(position)) and cells[rows],
        )

    def only(self, indices: RowNumbers) -> "Band":
        """Some of its columns, counted within the band, with only their own words."""
        codes, words = self._own_words(indices)
        doubtful = None if self.doubtful is None else self.doubtful[indices]
        return replace(
            self,
            positions=self.positions[indices],
            numbers=self.numbers[indices],
            codes=codes,
            words=words,
            doubtful=doubtful,
        )

    def column(self, index: int, mark: str | None) -> Column:
        numbers, words = self.numbers[index], self.words
        codes = None if self.codes is None else self.codes[index]
        doubtful = None if self.doubtful is None else self.doubtful[index]
        if len(self.positions) > 1:  # it keeps nothing that only its neighbours need
            numbers = numbers if numbers.strides == (0,) else compact(numbers)
            codes, words = self._own_words(index)
            doubtful = doubtful if doubtful is not None and doubtful.any() else None
        written = self.written(int(self.positions[index]))
        return Column(numbers, codes, words, self.declared, written, doubtful, mark)

    def has_words_besides(self, known: frozenset[str]) -> Array:
        """For each column, whether it has a word which is not among these lower-case ones."""
        other = [word.lower() not in known for word in self.words]
        if self.codes is None or not any(other):
            return np.zeros(len(self.positions), bool)
        return np.asarray(np.array([*other, False])[self.codes].any(axis=1))

    def _own_words(self, indices: RowNumbers | int) -> tuple[Array | None, list[str]]:
        """The codes and the words of some columns, numbered anew in the order of appearance."""
        if self.codes is None:
            return None, []
        codes = self.codes[indices]
        used = [code for code in dict.fromkeys(codes.ravel().tolist()) if code != NO_WORD]
        renumbered = np.full(len(self.words) + 1, NO_WORD, np.int32)
        renumbered[used] = np.arange(len(used))
        return renumbered[codes] if used else None, [self.words[code] for code in used]
