"""From cells of text to columns: missing values, the decimal mark, and numbers as people write."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbncli.arrays import Array
from dbncli.data.column import MISSING, NO_WORD, Column
from dbncli.data.matrices import compact

_CURRENCY = "[$€£¥]"
_GROUPING = "[ '\u2019\u00a0\u202f]"
_SPACE = "[ \u00a0\u202f]"
# The ' that dbn puts before text which a spreadsheet would run as a formula.
_FORMULA_GUARD = re.compile(r"^'(?='*\s*[=+\-@]|'*[\t\r])")


def _number_pattern(mark: str) -> str:
    other = "," if mark == "." else r"\."
    whole = rf"(\d+|[1-9]\d{{0,2}}(({other}|{_GROUPING})\d{{3}})+)"
    return rf"^[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


def parse_columns(
    cells: Sequence[pa.Array], mark: str | None, comma_expected: bool = False
) -> list[Column]:
    """Each column's decimal mark is `mark`, else the one that it shows, else the file's."""
    plain = [None if mark == "," or comma_expected else _plain_numbers(column) for column in cells]
    spelled = {i: _Spellings(cells[i]) for i, numbers in enumerate(plain) if numbers is None}
    shown = {each.shown_mark() for each in spelled.values()}
    if "," in shown:  # then 1.234 may be a thousand and more
        spelled |= {i: _Spellings(cells[i]) for i in range(len(cells)) if i not in spelled}
        shown = {each.shown_mark() for each in spelled.values()}
    elif spelled and any(map(_has_fractions, plain)):
        shown.add(".")
    shown.discard(None)
    of_file = shown.pop() if len(shown) == 1 else None
    return [
        Column(numbers, written=partial(_written, cells[i]))
        if numbers is not None and i not in spelled
        else spelled[i].column(mark or spelled[i].shown_mark() or of_file, comma_expected)
        for i, numbers in enumerate(plain)
    ]


def _has_fractions(numbers: Array | None) -> bool:
    return numbers is not None and bool(np.any(numbers > np.floor(numbers)))


def _plain_numbers(cells: pa.Array) -> Array | None:
    try:
        return compact(cells.cast(pa.float64()).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None


def _written(cells: pa.Array) -> Array:
    texts = pc.utf8_trim_whitespace(cells).to_pylist()
    return np.array([_FORMULA_GUARD.sub("", text) for text in texts], object)


def _flags(mask: pa.Array) -> Array:
    return np.asarray(mask.to_numpy(zero_copy_only=False), bool)


class _Spellings:
    """A column's distinct cells, and which of them are numbers under each decimal mark."""

    def __init__(self, cells: pa.Array) -> None:
        self._cells = cells
        encoded = pc.utf8_trim_whitespace(cells).dictionary_encode()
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

    def shown_mark(self) -> str | None:
        point, comma = self._fits["."], self._fits[","]
        if 2 * np.sum(point | comma) < np.sum(~self._missing):
            return None  # a column of text
        lead = int(np.sum(point & ~comma)) - int(np.sum(comma & ~point))
        return "." if lead > 0 else "," if lead < 0 else None

    def column(self, mark: str | None, comma_expected: bool) -> Column:
        doubt = None if mark else self._doubt("[.,]" if comma_expected else ",")
        mark = mark or "."
        fits = self._fits[mark]
        digits = pc.replace_substring_regex(self._bare.filter(fits), rf"[^-+\deE{mark}]", "")
        numbers = np.full(len(fits), np.nan)
        numbers[fits] = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy()
        numbers[self._percent] /= 100
        is_word = ~fits & ~self._missing
        words = [_FORMULA_GUARD.sub("", word) for word in self._texts.filter(is_word).to_pylist()]
        codes = np.where(is_word, np.cumsum(is_word) - 1, NO_WORD).astype(np.int32)
        return Column(
            compact(numbers[self._places]),
            codes[self._places] if words else None,
            words,
            written=partial(_written, self._cells),
            doubt=doubt,
            decimal_comma=mark == ",",
        )

    def _doubt(self, doubtful: str) -> tuple[int, str] | None:
        either = (
            self._fits["."]
            & self._fits[","]
            & _flags(pc.match_substring_regex(self._bare, doubtful))
        )
        if not either.any():
            return None
        row = int(either[self._places].argmax())
        return row, (
            f"the separator in {self._texts[self._places[row]].as_py()} may mark decimals or "
            "thousands. Say which is the decimal mark, with --decimal , or --decimal ."
        )
