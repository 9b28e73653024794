"""One column of a table, whose cells are numbers, words or missing."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.errors import RowError

if TYPE_CHECKING:
    from dbncli.data.cells import Written

# Cells that mean "missing" anywhere, and those that do so only among numbers. In lower case.
MISSING = frozenset({"", "na", "n/a", "nan", "null", "?", "#n/a", "<na>", "\\n"})
MISSING_NUMBER = frozenset({"-", "--", "\u2013", "\u2014", ".", "none", "missing", "n.a."})

NO_WORD = -1
_PLAIN_INTEGER = re.compile(r"[-+]?(0|[1-9]\d{0,14})([.,]0{1,2})?")


@dataclass(frozen=True)
class Column:
    numbers: Array  # NaN where the cell is a word or is missing
    codes: Array | None = None  # each cell's place in `words`, or NO_WORD; None if there are none
    words: Sequence[str] = ()
    categorical: bool = False  # its file says that it is, whatever its cells look like
    written: "Written | None" = None
    doubtful: Array | None = None  # the cells whose number can be read in two ways
    mark: str | None = None  # the decimal one, where the user or the file has settled it

    @classmethod
    def of_words(cls, cells: Array, literal: bool = False) -> "Column":
        """If `literal`, only an empty cell is missing, and NA is a word like any other."""
        words, codes = np.unique(
            cells if cells.dtype.kind == "T" else cells.astype(str), return_inverse=True
        )
        missing = np.array(
            [word.strip().lower() in ({""} if literal else MISSING) for word in words], bool
        )
        codes = np.where(missing[codes], NO_WORD, codes)
        texts = [word.encode(errors="backslashreplace").decode() for word in words.tolist()]
        return cls(np.full(len(cells), np.nan), codes, texts, categorical=True)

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

    def stray_rows(self) -> Array:
        """The rows that hold a word which does not stand for a missing number."""
        if self.codes is None:
            return np.empty(0, np.int64)
        real = np.array([word.lower() not in MISSING_NUMBER for word in self.words] + [False])
        return np.flatnonzero(real[self.codes])

    def is_numeric(self) -> bool:
        """Whether it is meant to hold numbers, a few stray words notwithstanding."""
        if self.categorical or self.codes is None:
            return not self.categorical
        numbers, strays = self.numbers[~np.isnan(self.numbers)], len(self.stray_rows())
        if strays <= max(1, len(numbers) / 100):
            return len(numbers) > strays
        # Measurements with words such as <0.5 are numbers, but 0, 1, 2, 3+ are categories.
        few_words = len(self.words) <= 10 or len(numbers) > 9 * strays
        return len(numbers) > strays and few_words and len(np.unique(numbers)) > 20

    def texts(self) -> tuple[list[str], Array]:
        """The distinct cells as text, and each row's place among them. A missing cell is "".

        Cells keep their spelling, except that 1, +1 and 1.0 are one in a column of integers.
        """
        is_number = ~np.isnan(self.numbers)
        if self.written is not None and is_number.any():
            spellings, places = self.written.distinct()
            if self.codes is not None or not all(
                map(_PLAIN_INTEGER.fullmatch, spellings[np.unique(places[is_number])])
            ):
                texts, merged = Column.of_words(spellings).texts()
                return texts, merged[places]
        distinct, places = np.unique(self.numbers, return_inverse=True)
        texts = [number_text(number) for number in distinct.tolist()]
        if self.codes is not None:
            places = np.where(self.codes == NO_WORD, places, self.codes + len(texts))
            texts += self.words
        used, places = np.unique(places, return_inverse=True)
        return [texts[place] for place in used], places

    def cells(self) -> Array:
        """For copying into a result."""
        if self.written is not None:
            return self.written.cells()
        if self.codes is None:
            return self.numbers
        texts, places = self.texts()
        return np.asarray(np.array(texts, object)[places])

    def checked_numbers(self, place: Callable[[int], str], advice: str | None) -> Array:
        """The numbers. A stray word is refused with this advice; without any, it is missing."""
        if self.doubtful is not None and self.doubtful.any():
            row = int(self.doubtful.argmax())
            raise RowError(
                f"{place(row)}: the separator in {self[row : row + 1].cells()[0]} may mark "
                "decimals or thousands. Say which is the decimal mark, with --decimal , or "
                "--decimal ."
            )
        if advice and self.codes is not None and len(strays := self.stray_rows()):
            more = (
                f" (nor {'is' if len(strays) == 2 else 'are'} {len(strays) - 1:,} more)"
                if len(strays) > 1
                else ""
            )
            if strays.tolist() == [0] and place(0).count(", line 1,"):
                advice = f"If that line is a header, add --header. {advice}"
            word = self.words[self.codes[strays[0]]][:60]
            raise RowError(f"{place(strays[0])}: {word!r} is not a number{more}. {advice}")
        if len(huge := np.flatnonzero(too_large(self.numbers))):
            raise RowError(f"{place(huge[0])} is {self.numbers[huge[0]]}: not a usable number.")
        return self.numbers


def too_large(values: Array) -> Array:
    """Infinite, or beyond float32."""
    return np.asarray(np.abs(values) > np.finfo(np.float32).max)


def clamp(values: Array) -> Array:
    if values.dtype != np.float64:
        return values
    return np.where(np.isinf(values), values, np.clip(values, -3.4e38, 3.4e38))


def number_text(number: float) -> str:
    if number != number:
        return ""
    return str(int(number)) if number % 1 == 0 and abs(number) < 2**63 else repr(number)
