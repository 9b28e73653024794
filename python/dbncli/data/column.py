"""One column as its file has it: each cell is a number, a word, or empty.

Nothing here says what a cell means. Whether `NA` is missing or `01067` is a code is for the schema.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol, Self

import numpy as np

from dbncli.arrays import Array, RowNumbers

NO_WORD = -1

# What a format with types, such as Parquet, says of a column.
Declared = Literal["number", "text", "category", "date", "index", "nested"]


class Written(Protocol):
    """The cells in their own spelling. Arrow holds them, and takes too long to import here."""

    def __getitem__(self, rows: RowNumbers | slice) -> Self: ...

    def followed_by(self, others: Sequence[Self]) -> Self: ...

    def emptied(self, rows: Array) -> Self: ...

    def cells(self) -> Array: ...

    def distinct(self) -> tuple[list[str], Array]: ...

    @property
    def are_padded_digits(self) -> bool:
        """Whether some cell is digits with a leading zero, and none has a sign or decimals."""

    def typed_copy(self) -> Any:
        """An Arrow array of the declared type, or None if the file declares none."""


@dataclass(frozen=True)
class Column:
    numbers: Array  # NaN where the cell is a word or is empty
    codes: Array | None = None  # each cell's place in `words`, or NO_WORD; None if there are none
    words: Sequence[str] = ()
    declared: Declared | None = None
    written: Written | None = None
    doubtful: Array | None = None  # marks the cells, such as 1,234, that can be read in two ways
    mark: str | None = None  # the decimal one, where the user or the file has settled it

    @classmethod
    def of_words(cls, cells: Array, declared: Declared | None = "category") -> "Column":
        words, codes = np.unique(
            cells if cells.dtype.kind == "T" else cells.astype(str), return_inverse=True
        )
        texts = [word.encode(errors="backslashreplace").decode() for word in words.tolist()]
        empty = np.array([not text.strip() for text in texts], bool)
        return cls(
            np.full(len(cells), np.nan), np.where(empty[codes], NO_WORD, codes), texts, declared
        )

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: RowNumbers | slice) -> "Column":
        return replace(
            self,
            numbers=self.numbers[rows],
            codes=None if self.codes is None else self.codes[rows],
            written=self.written and self.written[rows],
            doubtful=None if self.doubtful is None else self.doubtful[rows],
        )

    def word_counts(self) -> dict[str, int]:
        """How many cells hold each word."""
        if self.codes is None:
            return {}
        counts = np.bincount(self.codes + 1)[1:]
        found: dict[str, int] = {}
        for code in np.flatnonzero(counts).tolist():
            found[self.words[code]] = found.get(self.words[code], 0) + int(counts[code])
        return found

    def rows_with_words_besides(self, known: frozenset[str]) -> RowNumbers:
        """The rows that hold a word which is not among these lower-case ones."""
        if self.codes is None:
            return np.empty(0, np.int64)
        other = np.array([word.lower() not in known for word in self.words] + [False])
        return np.flatnonzero(other[self.codes])

    def texts(self) -> tuple[list[str], Array]:
        """The distinct cells as they are spelled, with "" for an empty one, and each row's place
        among them."""
        places: Array
        if np.isnan(self.numbers).all():
            texts, places = [""], np.zeros(len(self), np.int32)
        elif self.written is not None:
            return self.written.distinct()
        else:
            distinct, places = np.unique(self.numbers, return_inverse=True)
            texts = list(map(number_text, distinct.tolist()))
        if self.codes is not None:
            places = np.where(self.codes == NO_WORD, places, self.codes + len(texts))
            texts += self.words
        used = np.bincount(places, minlength=len(texts)) > 0
        return [texts[place] for place in np.flatnonzero(used)], (np.cumsum(used) - 1)[places]

    def cells(self) -> Array:
        """The cells for copying into a result."""
        if self.written is not None:
            return self.written.cells()
        if self.codes is None:
            return self.numbers
        texts, places = self.texts()
        return np.asarray(np.array(texts, object)[places])


def fractional(numbers: Array) -> Array:
    """Marks the finite numbers that are not whole."""
    return np.asarray(numbers > np.floor(numbers))


def number_text(number: float) -> str:
    """The shortest exact spelling, with no decimals for a whole number, and "" for NaN."""
    if number != number:
        return ""
    return str(int(number)) if number % 1 == 0 and abs(number) < 2**63 else repr(number)
