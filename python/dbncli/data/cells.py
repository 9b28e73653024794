"""From cells of text to columns: missing values, the decimal mark, and numbers as people write."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbncli.arrays import Array, RowNumbers
from dbncli.data import storage
from dbncli.data.column import MISSING, NO_WORD, Column
from dbncli.data.matrices import smallest_type

_LEAST_EVIDENCE = 3
_CURRENCY = "[$€£¥]"
_GROUPING = "[ '\u2019\u00a0\u202f]"
_SPACE = "[ \u00a0\u202f]"
# The ' that dbn puts before text which a spreadsheet would run as a formula.
_FORMULA_GUARD = re.compile(r"^'(?='*\s*[=+\-@]|'*[\t\r])")


def _number_pattern(mark: str) -> str:
    other = "," if mark == "." else r"\."
    whole = rf"(\d+|[1-9]\d{{0,2}}(({other}|{_GROUPING})\d{{3}})+)"
    return rf"^[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


@dataclass(frozen=True)
class Written:
    """A column's cells as its file has them."""

    source: pa.ChunkedArray  # numbers or text
    typed: pa.ChunkedArray | None = None  # the same in the type that its file declares

    def __getitem__(self, rows: RowNumbers | slice) -> "Written":
        def part(cells: pa.ChunkedArray) -> pa.ChunkedArray:
            return cells[rows] if isinstance(rows, slice) else cells.take(rows)

        return Written(part(self.source), None if self.typed is None else part(self.typed))

    def followed_by(self, others: Sequence["Written"]) -> "Written":
        sources = [each.source for each in (self, *others)]
        if len({source.type for source in sources}) > 1:
            sources = [source.cast(pa.large_string()).fill_null("") for source in sources]
        chunks = [chunk for source in sources for chunk in source.chunks]
        return Written(pa.chunked_array(chunks, sources[0].type))

    def cells(self) -> Array:
        if not (pa.types.is_string(self.source.type) or pa.types.is_large_string(self.source.type)):
            return np.array(self.source.to_pylist(), object)
        texts = pc.utf8_trim_whitespace(self.source).to_pylist()
        return np.array([_FORMULA_GUARD.sub("", text) for text in texts], object)

    def distinct(self) -> tuple[Array, Array]:
        """As text, with each row's place among them."""
        encoded = self.source.combine_chunks().dictionary_encode(null_encoding="encode")
        cells = Written(encoded.dictionary).cells()
        texts = ["" if cell is None else str(cell) for cell in cells]
        return np.array(texts, np.dtypes.StringDType()), encoded.indices.to_numpy()


def parse_columns(
    cells: Sequence[pa.ChunkedArray], marks: Sequence[str | None], expected: str | None = None
) -> list[Column]:
    """Each column's decimal mark is the one given, else the one that it shows, else the file's.
    A few stray cells do not overturn the `expected` one, that of the model's training data."""
    contrary = 0  # distinct cells that show the other mark

    def parse(position: int, suspicious: bool, of_file: str | None = None) -> Column:
        nonlocal contrary
        text, mark = cells[position], marks[position]
        if mark != "," and not suspicious and (plain := number_column(text)) is not None:
            fractions = np.any(plain.numbers > np.floor(plain.numbers))
            return replace(plain, mark="." if fractions else mark)
        spellings = _Spellings(text)
        shown, evidence = spellings.shown_mark()
        if shown != expected and not mark:
            contrary += evidence
        return spellings.column(
            mark or shown or of_file, "[.,]" if expected and suspicious else ","
        )

    positions = range(len(cells))
    columns = [parse(position, expected == ",") for position in positions]
    stray = [p for p in positions if not marks[p] and columns[p].mark not in (None, expected)]
    stray = stray if expected and contrary < _LEAST_EVIDENCE else []
    commas = any(column.mark == "," for column in columns)
    for position in positions:  # beside decimal commas, 1.234 may be a thousand and more
        if commas and expected != "," and columns[position].mark == ".":
            columns[position] = parse(position, True)
    if len(shown := {columns[p].mark for p in positions if p not in stray} - {None}) == 1:
        for position in positions:
            if not columns[position].mark and (commas or columns[position].doubtful is not None):
                columns[position] = parse(position, True, next(iter(shown)))
    return [replace(each, mark=None) if p in stray else each for p, each in enumerate(columns)]


def number_column(cells: pa.ChunkedArray) -> Column | None:
    """If all the cells are numbers, or text that plainly is."""
    try:
        numbers = cells.cast(pa.float64(), safe=False).to_numpy()
    except pa.ArrowInvalid:
        return None
    return Column(storage.keep(numbers, smallest_type(numbers)), written=Written(cells))


def _flags(mask: pa.Array) -> Array:
    return np.asarray(mask.to_numpy(zero_copy_only=False), bool)


class _Spellings:
    """A column's distinct cells, and which of them are numbers under each decimal mark."""

    def __init__(self, cells: pa.ChunkedArray) -> None:
        self._cells = cells
        encoded = pc.utf8_trim_whitespace(cells).combine_chunks().dictionary_encode()
        self._texts, self._places = encoded.dictionary, encoded.indices.to_numpy()
        self._missing = _flags(pc.is_in(pc.utf8_lower(self._texts), pa.array(sorted(MISSING))))
        self._percent = _flags(pc.ends_with(self._texts, "%"))
        bare = pc.replace_substring(self._texts, "\u2212", "-")
        for pattern, replacement in [
            (rf"^\(({_CURRENCY}?[\d.,]+)\)$", r"-\1"),  # an accountant's minus
            (r"^(\d[\d.,]*)-$", r"-\1"),
            (rf"^([-+]?){_CURRENCY}{_SPACE}?", r"\1"),
            (rf"{_SPACE}?(%|{_CURRENCY})$", ""),
        ]:
            bare = pc.replace_substring_regex(bare, pattern, replacement)
        self._bare = bare
        self._fits = {m: _flags(pc.match_substring_regex(bare, _number_pattern(m))) for m in ".,"}

    def shown_mark(self) -> tuple[str | None, int]:
        """And by how many cells it leads."""
        point, comma = self._fits["."], self._fits[","]
        if 2 * np.sum(point | comma) < np.sum(~self._missing):
            return None, 0  # a column of text
        lead = int(np.sum(point & ~comma)) - int(np.sum(comma & ~point))
        return "." if lead > 0 else "," if lead < 0 else None, abs(lead)

    def column(self, mark: str | None, doubtful_marks: str) -> Column:
        either = self._fits["."] & self._fits[","] & (mark is None)
        either &= _flags(pc.match_substring_regex(self._bare, doubtful_marks))
        point = mark or "."
        fits = self._fits[point]
        digits = pc.replace_substring_regex(self._bare.filter(fits), rf"[^-+\deE{point}]", "")
        numbers = np.full(len(fits), np.nan)
        numbers[fits] = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy()
        numbers[self._percent] /= 100
        is_word = ~fits & ~self._missing
        words = [_FORMULA_GUARD.sub("", word) for word in self._texts.filter(is_word).to_pylist()]
        codes = np.where(is_word, np.cumsum(is_word) - 1, NO_WORD).astype(np.int32)
        return Column(
            storage.keep(numbers[self._places], smallest_type(numbers)),
            storage.keep(codes[self._places]) if words else None,
            words,
            written=Written(self._cells),
            doubtful=storage.keep(either[self._places]) if either.any() else None,
            mark=mark,
        )
