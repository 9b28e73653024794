"""Numbers as people write them: with either decimal mark, groups of digits, a currency or %."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbncli.arrays import Array
from dbncli.data.column import NO_WORD, Column, fractional
from dbncli.data.matrices import smallest_type
from dbncli.data.missing import AMONG_NUMBERS
from dbncli.data.options import ReadOptions
from dbncli.data.written import ArrowCells, number_column, unguarded
from dbncli.system import storage

_PROOF = 3  # so many distinct cells prove a decimal mark that was not expected
_CURRENCY = "[$€£¥]"
_GROUPING = "[ '\u2019\u00a0\u202f]"
_SPACE = "[ \u00a0\u202f]"
_ROUGHLY = re.compile(r"[-+\u2212($€£¥ ]*[.,]?\d[\d.,' \u00a0\u202f]*([eE][-+]?\d+)?[%$€£¥) ]{0,4}")


def looks_like_number(cell: str) -> bool:
    """A quick test, for judging a file's first lines before its decimal mark is known."""
    return _ROUGHLY.fullmatch(cell) is not None


class NumberParser:
    """Finds the numbers among the cells of one file, block after block.

    Most cells can be read in only one way. In one such as 1,234 the separator marks decimals if it
    is the decimal mark that the column shows, or else the file, or else the training data. It marks
    thousands only if the other mark is proven. Otherwise the cell is doubtful, and will be refused.
    So it is in training if nothing shows the mark, and a column has cells such as 850 and 1.048.
    """

    def __init__(self, options: ReadOptions, plain_means_plain: bool = False) -> None:
        """In a format with types, `plain_means_plain`: 1.234 is never a thousand and more."""
        self._given, self._trusts_plain = options.decimal, plain_means_plain
        self._expected = "," if options.schema and options.schema.decimal_comma else "."
        # For each column, how many more distinct cells have shown a decimal point than a comma.
        self._leads: Counter[int] = Counter()
        self._training = options.schema is None

    def columns(self, cells: Sequence[pa.ChunkedArray]) -> list[Column]:
        plain = list(map(number_column, cells))
        spelled = {i: _Spelled(cells[i]) for i, column in enumerate(plain) if column is None}
        commas = (self._given or self._expected) == "," or min(self._leads.values(), default=0) < 0
        commas = commas or any(each.has_commas for each in spelled.values())
        for position, column in enumerate(plain):
            if column is None:
                continue
            sample = np.abs(column.numbers[:1000])
            fractions = sample[fractional(sample)]
            grouped = (
                0 < len(fractions) < len(sample) and 1 < fractions.min() <= sample.max() < 1000
            )
            suspect = not self._trusts_plain and (commas or (grouped and self._training))
            if suspect and _any(pc.match_substring(cells[position], ".")):
                spelled[position] = _Spelled(cells[position])
            elif len(fractions):
                self._leads[position] += _PROOF
        self._leads.update({position: each.lead for position, each in spelled.items()})
        of_file, columns = self._leads.total(), []
        for position, column in enumerate(plain):
            lead = self._leads[position] or of_file
            mark = self._given or ("." if lead > 0 else "," if lead < 0 else self._expected)
            if position in spelled:
                strength = max(abs(lead), of_file * np.sign(lead))
                doubts = "," if mark == "." else r"\."
                if self._given or strength >= (1 if mark == self._expected else _PROOF):
                    doubts = ""
                elif (mark != self._expected and not self._training) or (
                    self._training and not lead and spelled[position].mixes_whole_and_grouped()
                ):
                    doubts = "[.,]"
                column = spelled[position].column(mark, doubts, forced=bool(self._given))
            assert column is not None
            columns.append(replace(column, mark=mark) if mark == "," else column)
        return columns


def _any(mask: pa.ChunkedArray) -> bool:
    return bool(pc.any(mask).as_py())


def _flags(mask: pa.Array) -> Array:
    return np.asarray(mask.to_numpy(zero_copy_only=False), bool)


def _number_pattern(mark: str) -> str:
    other = "," if mark == "." else r"\."
    whole = rf"(\d+|[1-9]\d{{0,2}}(({other}|{_GROUPING})\d{{3}})+)"
    return rf"^[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


class _Spelled:
    """A column's distinct cells, and which of them are numbers under each decimal mark."""

    def __init__(self, cells: pa.ChunkedArray) -> None:
        self._cells = cells
        encoded = pc.utf8_trim_whitespace(cells).combine_chunks().dictionary_encode()
        self._texts, self._places = encoded.dictionary, encoded.indices.to_numpy()
        bare = self._texts
        if _any(pc.match_substring_regex(bare, r"[\x{2212}(%$€£¥]|\d-$")):
            for pattern, replacement in [
                ("\u2212", "-"),
                (rf"^\(({_CURRENCY}?[\d.,]+)\)$", r"-\1"),  # an accountant's minus
                (r"^(\d[\d.,]*)-$", r"-\1"),
                (rf"^([-+]?){_CURRENCY}{_SPACE}?", r"\1"),
                (rf"{_SPACE}?(%|{_CURRENCY})$", ""),
            ]:
                bare = pc.replace_substring_regex(bare, pattern, replacement)
        self._bare = bare
        self._fits = {m: _flags(pc.match_substring_regex(bare, _number_pattern(m))) for m in ".,"}
        point, comma = self._fits["."], self._fits[","]
        gaps = pc.is_in(pc.utf8_lower(self._texts), pa.array(["", *AMONG_NUMBERS]))
        is_text = 2 * np.sum(point | comma) < np.sum(~_flags(gaps))
        both = (point | comma) & _flags(pc.match_substring_regex(bare, r"\..*,|,.*\."))
        votes = (point.astype(int) - comma) * np.where(both, _PROOF, 1)  # 1.234,5 is proof enough
        self.lead = 0 if is_text else int(votes.sum())
        self.has_commas = not is_text and bool(
            np.any(comma & _flags(pc.match_substring(bare, ",")))
        )

    def mixes_whole_and_grouped(self) -> bool:
        pointed = _flags(pc.match_substring(self._bare, "."))[self._fits[","]]
        return bool(pointed.sum() > 1 and not pointed.all())

    def column(self, mark: str, doubts: str, forced: bool) -> Column:
        """Read the cells with this decimal mark. `doubts` matches the separators that make a cell
        doubtful if both marks fit it."""
        other = "," if mark == "." else "."
        usual, fits_other = self._fits[mark], self._fits[other] & (not forced)
        numbers = np.full(len(usual), np.nan)
        for each, chosen in ((mark, usual), (other, fits_other & ~usual)):
            digits = pc.replace_substring_regex(self._bare.filter(chosen), rf"[^-+\deE{each}]", "")
            numbers[chosen] = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy()
        numbers[_flags(pc.ends_with(self._texts, "%"))] /= 100
        doubtful = usual & fits_other & _flags(pc.match_substring_regex(self._bare, doubts or "^$"))
        is_word = np.isnan(numbers) & _flags(pc.not_equal(self._texts, ""))
        codes = np.where(is_word, np.cumsum(is_word) - 1, NO_WORD).astype(np.int32)
        return Column(
            storage.keep(numbers[self._places], smallest_type(numbers)),
            storage.keep(codes[self._places]) if is_word.any() else None,
            unguarded(self._texts.filter(is_word)),
            written=ArrowCells(self._cells),
            doubtful=storage.keep(doubtful[self._places]) if doubtful.any() else None,
        )
