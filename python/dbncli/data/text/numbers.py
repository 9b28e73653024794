"""Numbers as people write them: with either decimal mark, groups of digits, a currency or %."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbncli.arrays import Array
from dbncli.data.band import Band
from dbncli.data.column import NO_WORD, fractional
from dbncli.data.content import Table
from dbncli.data.matrices import smallest_type
from dbncli.data.missing import AMONG_NUMBERS
from dbncli.data.options import ReadOptions
from dbncli.data.text.plain import plain_bands
from dbncli.data.written import ArrowBand, unguarded
from dbncli.system import storage
from dbncli.system.threads import in_threads

_CELLS_PER_PIECE = 1 << 16
_JUDGED_ROWS = 1000
_PROOF = 3  # so many distinct cells prove a decimal mark that was not expected
_CURRENCY = "[$€£¥]"
_GROUPING = "[ '\u2019\u00a0\u202f]"
_SPACE = "[ \u00a0\u202f]"
# Every spelling of a number fits this, so text that does not needs no closer look.
_MAY_BE_NUMBER = re.compile(rf"\W*+\d([\d.,]|{_GROUPING})*+([eE][-+]?\d+)?\W*")
_ROUGHLY = re.compile(r"[-+\u2212($€£¥ ]*[.,]?\d[\d.,' \u00a0\u202f]*([eE][-+]?\d+)?[%$€£¥) ]{0,4}")


def looks_like_number(cell: str) -> bool:
    """A quick test, for judging a file's first lines before its decimal mark is known."""
    return _ROUGHLY.fullmatch(cell) is not None


def unlike_numbers(cells: Iterable[str]) -> Iterator[str]:
    """The cells that fail that test, found without a call from Python for each."""
    return itertools.filterfalse(_ROUGHLY.fullmatch, cells)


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
        self._leads = np.zeros(0, np.int64)
        self._training, self._threads = options.schema is None, options.threads

    def table(self, cells: Sequence[ArrowBand], names: list[str] | None) -> Table:
        if not len(self._leads):
            self._leads = np.zeros(sum(each.width for each in cells), np.int64)
        pieces = [piece for each in cells for piece in _pieces(each)]
        large = sum(len(each.cells) for each in cells) > _CELLS_PER_PIECE
        plain, spelled = list[tuple[ArrowBand, Band]](), list[_Spelled]()
        for found, others in in_threads(_sorted_out, pieces, self._threads if large else 1):
            plain += found
            spelled += others
        commas = (self._given or self._expected) == "," or self._leads.min() < 0
        commas = commas or any(each.has_commas for each in spelled)
        bands: list[Band] = []
        for own, band in plain:
            suspect = self._suspects(own, band, commas)
            shows_point = fractional(band.numbers[:, :_JUDGED_ROWS]).any(axis=1)
            self._leads[band.positions] += _PROOF * (shows_point & ~suspect)
            if suspect.any():
                spelled.append(_Spelled(own.only(np.flatnonzero(suspect))))
                bands += [] if suspect.all() else [band.only(np.flatnonzero(~suspect))]
            else:
                bands.append(band)
        for each in spelled:
            self._leads[each.cells.positions] += each.leads
        of_file = int(self._leads.sum())
        leads = np.where(self._leads, self._leads, of_file)
        has_commas = np.where(leads, leads < 0, self._expected == ",")
        if self._given:
            has_commas[:] = self._given == ","
        for each in spelled:
            own_leads, own_commas = (x[each.cells.positions].tolist() for x in (leads, has_commas))
            marks = ["," if comma else "." for comma in own_commas]
            doubts = map(partial(self._doubts, of_file), marks, own_leads, each.mixed.tolist())
            bands += each.bands(list(zip(marks, doubts, strict=True)), forced=bool(self._given))
        return Table(bands, names, decimal_commas=frozenset(np.flatnonzero(has_commas).tolist()))

    def _suspects(self, cells: ArrowBand, band: Band, commas: bool) -> Array:
        """Which of these columns of plain numbers have points that may mark thousands."""
        suspect = np.zeros(cells.width, bool)
        if not cells.is_text:
            return suspect
        if not self._trusts_plain and (commas or self._training):
            suspect |= commas or _may_be_grouped(np.abs(band.numbers[:, :_JUDGED_ROWS]))
        if band.numbers.dtype.kind == "f" and (gappy := np.isnan(band.numbers).any(axis=1)).any():
            suspect |= gappy & (commas or ~_prove_point(cells.first_rows(50)))
        if suspect.any():
            suspect &= cells.by_columns(_flags(pc.match_substring(cells.cells, "."))).any(axis=1)
        return suspect

    def _doubts(self, of_file: int, mark: str, lead: int, mixed: bool) -> str:
        """A pattern for the separators that make a cell doubtful if both marks fit it."""
        strength = max(abs(lead), of_file if lead > 0 else -of_file if lead < 0 else 0)
        if self._given or strength >= (1 if mark == self._expected else _PROOF):
            return ""
        if (not lead and mixed) if self._training else mark != self._expected:
            return "[.,]"
        return "," if mark == "." else r"\."


def _pieces(cells: ArrowBand) -> list[ArrowBand]:
    """Neighbouring columns, few enough to be one thread's task."""
    size = max(1, _CELLS_PER_PIECE * cells.width // len(cells.cells))
    indices = np.arange(cells.width)
    return [cells.only(indices[start : start + size]) for start in range(0, cells.width, size)]


def _sorted_out(cells: ArrowBand) -> tuple[list[tuple[ArrowBand, Band]], list["_Spelled"]]:
    """The columns of plain numbers, and the others if there are any."""
    plain = list(plain_bands(cells))
    if sum(each.width for each, _ in plain) == cells.width:
        return plain, []
    if plain:
        taken = np.concatenate([each.positions for each, _ in plain])
        cells = cells.only(np.flatnonzero(~np.isin(cells.positions, taken)))
    return plain, [_Spelled(cells)]


def _may_be_grouped(sizes: Array) -> Array:
    """For each column, whether it is like 850 and 1.048: partly whole, and partly 1 to 1,000."""
    is_fraction = fractional(sizes)
    mixed = is_fraction.any(axis=1) & ~is_fraction.all(axis=1)
    return np.asarray(mixed & ~((sizes >= 1000) | (is_fraction & (sizes < 1))).any(axis=1))


def _prove_point(cells: ArrowBand) -> Array:
    """For each column of plain numbers, whether it has one such as 1.5, unlike 1.048."""
    pointed = _flags(pc.match_substring(cells.cells, "."))
    grouped = _flags(pc.match_substring_regex(cells.cells, _number_pattern(",")))
    return np.asarray(cells.by_columns(pointed & ~grouped).any(axis=1))


def _flags(mask: pa.Array | pa.ChunkedArray) -> Array:
    return np.asarray(mask.to_numpy(zero_copy_only=False), bool)


def _number_pattern(mark: str) -> str:
    other = "," if mark == "." else r"\."
    whole = rf"(\d+|[1-9]\d{{0,2}}(({other}|{_GROUPING})\d{{3}})+)"
    return rf"^[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


class _Spelled:
    """Some columns' distinct cells, and which of them are numbers under each decimal mark."""

    def __init__(self, cells: ArrowBand) -> None:
        self.cells = cells
        encoded = pc.utf8_trim_whitespace(cells.cells).combine_chunks().dictionary_encode()
        self._texts, self._places = encoded.dictionary, cells.by_columns(encoded.indices.to_numpy())
        self._spellings = unguarded(self._texts)
        # For each column: its lead, and whether it mixes whole numbers with ones like 1.048.
        self.leads: Array = np.zeros(cells.width, np.int64)
        self.mixed: Array = np.zeros(cells.width, bool)
        self.has_commas = False
        self._has_numbers = any(map(_MAY_BE_NUMBER.fullmatch, self._spellings))
        if self._has_numbers:
            self._bare = _without_signs(self._texts)
            self._fits = {mark: self._matching(_number_pattern(mark)) for mark in ".,"}
            self._weigh_marks()

    def bands(self, readings: list[tuple[str, str]], forced: bool) -> list[Band]:
        """Read each column by its decimal mark and its doubts."""
        ways = list(dict.fromkeys(readings))
        if len(ways) == 1 or not self._has_numbers:
            return [self._band(*ways[0], forced)]
        alike = (np.flatnonzero([each == way for each in readings]) for way in ways)
        parts = (_Spelled(self.cells.only(indices)) for indices in alike)
        return [part._band(*way, forced) for part, way in zip(parts, ways, strict=True)]

    def _matching(self, pattern: str) -> Array:
        return _flags(pc.match_substring_regex(self._bare, pattern))

    def _weigh_marks(self) -> None:
        ordered = np.sort(self._places, axis=1)
        is_new = np.diff(ordered, axis=1, prepend=-1) > 0
        columns, texts = is_new.nonzero()[0], ordered[is_new]

        def total(of_texts: Array) -> Array:
            """For each column, the sum over its distinct cells."""
            return np.bincount(columns, of_texts[texts]).astype(np.int64)

        point, comma = self._fits["."], self._fits[","]
        gaps = pc.is_in(pc.utf8_lower(self._texts), pa.array(["", *AMONG_NUMBERS]))
        numeric = 2 * total(point | comma) >= total(~_flags(gaps))
        both = (point | comma) & self._matching(r"\..*,|,.*\.")
        votes = (point.astype(int) - comma) * np.where(both, _PROOF, 1)  # 1.234,5 is proof enough
        self.leads = numeric * total(votes)
        self.has_commas = bool(np.any(numeric * total(comma & self._matching(","))))
        pointed = total(comma & self._matching(r"\."))
        self.mixed = (pointed > 1) & (pointed < total(comma))

    def _band(self, mark: str, doubts: str, forced: bool) -> Band:
        places, doubtful = self._places, None
        is_word = np.array(list(map(bool, self._spellings)))
        if self._has_numbers:
            of_texts, unsure = self._numbers(mark, doubts, forced)
            is_word &= np.isnan(of_texts)
            numbers = storage.keep(of_texts[places], smallest_type(of_texts))
            doubtful = storage.keep(unsure[places]) if unsure.any() else None
        else:
            numbers = np.broadcast_to(np.float32(np.nan), places.shape)
        words = list(itertools.compress(self._spellings, is_word.tolist()))
        codes = np.where(is_word, np.cumsum(is_word) - 1, NO_WORD).astype(np.int32)
        return self.cells.band(
            numbers, storage.keep(codes[places]) if words else None, words, doubtful
        )

    def _numbers(self, mark: str, doubts: str, forced: bool) -> tuple[Array, Array]:
        """Each distinct cell's number, and whether it is doubtful."""
        other = "," if mark == "." else "."
        usual, fits_other = self._fits[mark], self._fits[other] & (not forced)
        numbers = np.full(len(usual), np.nan)
        for each, chosen in ((mark, usual), (other, fits_other & ~usual)):
            digits = pc.replace_substring_regex(self._bare.filter(chosen), rf"[^-+\deE{each}]", "")
            numbers[chosen] = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy()
        numbers[_flags(pc.ends_with(self._texts, "%"))] /= 100
        return numbers, usual & fits_other & self._matching(doubts or "^$")


def _without_signs(texts: pa.Array) -> pa.Array:
    """The texts with no currency or %, and with a plain minus in front."""
    if pc.any(pc.match_substring_regex(texts, r"[\x{2212}(%$€£¥]|\d-$")).as_py():
        for pattern, replacement in [
            ("\u2212", "-"),
            (rf"^\(({_CURRENCY}?[\d.,]+)\)$", r"-\1"),  # an accountant's minus
            (r"^(\d[\d.,]*)-$", r"-\1"),
            (rf"^([-+]?){_CURRENCY}{_SPACE}?", r"\1"),
            (rf"{_SPACE}?(%|{_CURRENCY})$", ""),
        ]:
            texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts
