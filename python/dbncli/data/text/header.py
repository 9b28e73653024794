"""Which of a table's first rows are titles, which name the columns, and where the records begin."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import eq

from dbncli.data.content import check_width, unique_names
from dbncli.data.missing import AMONG_NUMBERS, INFINITIES
from dbncli.data.options import ReadOptions
from dbncli.data.schema import Schema
from dbncli.data.spelling import UNSEEN, header_spellings, name_key, places_among
from dbncli.data.text.numbers import looks_like_number, unlike_numbers
from dbncli.errors import InputError
from dbncli.settings.option import as_list

Row = Sequence[str]

JUDGED_ROWS = 200
# What laboratories, instruments and spreadsheets write in a record in place of a measurement.
_NO_RESULT = re.compile(r"[<>≤≥].+|#.+[!?]|n\.?[dq]\.?|b[dq]l|lo[dq]|trace|fail(ed)?|err", re.I)
_COMMENT = re.compile(r"(#+|%|//)( |$)|TOA5$")  # the last begins a Campbell logger's own line


@dataclass(frozen=True)
class Header:
    names: Row  # empty if there are none
    line: int  # the one that has them
    end: int  # the last line above the records
    skipped: dict[str, list[int]]  # the other lines up to that one, by the reason


def is_blank(row: Row) -> bool:
    return not any(cell.strip() for cell in row)


def is_title(row: Row) -> bool:
    return bool(row) and is_word(row[0].strip()) and is_blank(row[1:])


@functools.lru_cache(1 << 16)
def is_word(cell: str) -> bool:
    gap = not cell or cell.lower() in AMONG_NUMBERS or cell.lower() in INFINITIES
    return not gap and not looks_like_number(cell)


def usual_width(rows: Sequence[Row]) -> int:
    """Titles come first, so the later rows decide."""
    late, overall = Counter(map(len, rows[len(rows) // 2 :])), Counter(map(len, rows))
    return max(late, key=lambda width: (late[width], overall[width], width))


def has_known_names(row: Row, schema: Schema | None) -> bool:
    """Whether the row names the training data's columns. Numbers may be names, if all match."""
    if not (schema and schema.names):
        return False
    names = unique_names(list(filter(None, map(str.strip, row))))
    places = list(map(header_spellings(tuple(schema.names)).place, names))
    found = len(set(places) - {UNSEEN})
    enough = 2 * found > min(len(places), len(schema.used))
    return enough and (found == len(places) or any(map(is_word, row)))


def find_header(first_rows: Mapping[int, Row], name: str, options: ReadOptions) -> Header:
    """Find the header among a table's first rows that are not blank. Their keys are the numbers of
    their lines."""
    if not first_rows:
        raise InputError(f"{name} has no rows.")
    lines, rows = list(first_rows), [list(map(str.strip, row)) for row in first_rows.values()]
    check_width(width := usual_width(rows), name)
    # numpy.savetxt writes its header as a comment.
    rows = [row[1:] if row[0] == "#" and len(row) == width + 1 else row for row in rows]
    table, names = _FirstRows(rows, lines, width, options), list[str]()
    first = end = table.below_preamble
    if options.header is not False and (found := table.row_of_names()) is not None:
        first, end, names = found, found + 1, rows[found]
        while end < len(rows) - 1 and table.continues_header(rows[end], rows[first:end]):
            end += 1
        if len(set(filter(None, names))) < _filled(names) and not table.is_expected(names):
            levels = (row for row in rows[first:end] if len(row) == len(names))  # as pandas writes
            names = [" ".join(filter(None, cells)) for cells in zip(*levels, strict=True)]
    skipped = {
        "by --skip-lines": list(range(1, 1 + (options.skip_lines or 0))),
        "a title or comment": lines[:first],
        "units or further names": lines[first + 1 : end],
    }
    return Header(names, lines[first], lines[end - 1] if end else options.skip_lines or 0, skipped)


class _FirstRows:
    """Judges each of the first rows by how it compares with the later ones, which are records."""

    def __init__(
        self, rows: Sequence[Row], lines: Sequence[int], width: int, options: ReadOptions
    ) -> None:
        self._rows, self._lines, self._width, self._options = rows, lines, width, options
        self._body = [row for row in rows[-(len(rows) // 2) :] if len(row) == width]
        self._numeric = {
            position
            for position, cells in enumerate(zip(*self._body, strict=True))
            if next(unlike_numbers(cells), None) is None
            or sum(map(looks_like_number, cells)) > 2 * sum(map(is_word, cells))
        }
        fields = options.schema.fields if options.schema else []
        self._missing = {*(word for f in fields for word in f.missing), *(options.missing or ())}
        self.below_preamble = next((i for i, r in enumerate(rows) if not self._is_preamble(r)), 0)

    def row_of_names(self) -> int | None:
        rows, options, first = self._rows, self._options, self.below_preamble
        # A line among an instrument's settings may look like a record, but not three together.
        runs = (i for i in range(len(rows) + 1) if all(map(self._fits, rows[i : i + 3])))
        start = 0 if self._fits(rows[0]) else next(runs)
        usual = max(map(_filled, self._body), default=0)
        wide = [i for i, row in enumerate(rows[: start + 1]) if 2 * _filled(row) >= usual]
        if (expected := next((i for i in wide if self.is_expected(rows[i])), None)) is not None:
            return expected
        if named := [i for i in wide if self._names_numbers(rows[i])]:
            return named[0] if options.skip_lines is not None else self._fullest(named)
        rest = [row for row in rows[first + 1 :] if len(row) == self._width]
        judge = self._is_scale if self._numeric else self._names_text
        return first if options.header or judge(rows[first], rest) else None

    def is_expected(self, row: Row) -> bool:
        """Whether the row has the training data's names, or one that the user's options give."""
        options = self._options
        if options.schema and options.schema.names:
            return has_known_names(row, options.schema)
        given = filter(None, (options.target, options.ignore, options.keep, options.group))
        listed = [name for each in given for name in as_list(each)]
        wanted = filter(is_word, re.split("[,=]", name_key(",".join(listed))))
        return len(set(row)) == len(row) and not set(wanted).isdisjoint(map(name_key, row))

    def _is_preamble(self, row: Row) -> bool:
        """Whether a row above the first record is a title or a comment."""
        if len(row) != self._width:  # with many numbers it is a broken record, and is reported
            return sum(map(looks_like_number, row)) <= max(1, sum(map(is_word, row)))
        titled = self._width > 1 and is_title(row) and not self._is_no_result(row[0])
        if 0 in self._numeric:
            return titled or bool(_COMMENT.match(row[0]))
        return titled and not self._numeric and self._options.header is not False

    def continues_header(self, row: Row, above: Sequence[Row]) -> bool:
        """Whether a row below the names holds units or further names. Any doubt makes it a record,
        whose words are then reported where they stand among numbers."""
        if len(row) != self._width or any(c != "1" and looks_like_number(c) for c in row):
            return False
        words = {row[i] for i in self._numeric if is_word(row[i])}
        others = (other for other in self._body if other is not row)
        recurring = {
            cell for other in others for cell in itertools.compress(row, map(eq, row, other))
        }
        if any(map(self._is_no_result, words)) or any(map(is_word, recurring)):
            return False
        texts = (i for i, cell in enumerate(row) if i not in self._numeric and is_word(cell))
        alike = [row[i] for i in texts if _shape(row[i]) in {_shape(r[i]) for r in self._body}]
        if any(character.isdigit() for cell in alike for character in cell):
            return False  # an identifier or a date like the records' own
        if not words:  # pandas gives the name of its index a line of its own
            return len(above) > 1 and is_title(row) and not (alike and above[0][0])
        return len(words) > 1 or not (alike or "1" in recurring)

    def _fits(self, row: Row) -> bool:
        if len(row) != self._width or _COMMENT.match(row[0]) or (len(row) > 1 and is_title(row)):
            return False
        return not any(map(is_word, unlike_numbers(map(row.__getitem__, self._numeric))))

    def _is_no_result(self, cell: str) -> bool:
        return cell in self._missing or bool(_NO_RESULT.fullmatch(cell))

    def _names_numbers(self, row: Row) -> bool:
        """Whether the row has names above the columns of numbers."""
        if _COMMENT.match(row[0]) and (len(row) != self._width or row[0] == "TOA5"):
            return False
        if len(row) != self._width:
            return self._is_preamble(row) and (bool(self._numeric) or len(row) + 1 == self._width)
        cells = [row[i] for i in self._numeric if is_word(row[i]) or looks_like_number(row[i])]
        names = [cell for cell in cells if is_word(cell) and not self._is_no_result(cell)]
        return 2 * len(set(names) if self._options.schema else names) > len(cells)

    def _fullest(self, named: list[int]) -> int:
        """The row with the most different words. Among equals it is the first of the last group,
        since a gap parts titles from the header, while units follow it closely."""
        scores, group = {}, 0
        for i, row in enumerate(self._rows[: named[-1] + 1]):
            gap = i > 0 and self._lines[i] > self._lines[i - 1] + 1
            group += gap or not (i in named or self._fits(row))
            fitting = abs(len(row) - self._width) <= (not any(map(looks_like_number, row)))
            scores[i] = fitting, len(set(filter(is_word, row))), group, -i
        return max(named, key=scores.__getitem__)

    def _is_scale(self, row: Row, rest: Sequence[Row]) -> bool:
        """Whether the row's numbers are names: pandas' 0, 1, 2, or years or wavelengths in
        order."""
        own, others = _plain_numbers(row), list(map(_plain_numbers, rest))
        numbers = list(own.values())
        if not rest or 2 * len(numbers) < len(row) or not _in_order(numbers):
            return False
        if numbers == list(range(len(numbers))):
            return len(numbers) >= 6 or not any(all(map(str.isdecimal, r[-2:])) for r in rest)
        if self._options.schema:  # whose names, if it has any, are not these
            return False
        columns = {i: [each[i] for each in others if i in each] or [0] for i in own}
        apart = all(not min(columns[i]) <= x <= max(columns[i]) for i, x in own.items())
        unlike_data = len(numbers) >= 10 or (apart and min(numbers) >= 100)
        years = all(number % 1 == 0 and 1800 <= number <= 2100 for number in numbers)
        alone = not any(_in_order(list(each.values())) for each in others if len(each) == len(own))
        return (unlike_data and alone) or (years and apart and (alone or len(rest) >= 5))

    def _names_text(self, row: Row, rest: Sequence[Row]) -> bool:
        """Whether the row names the columns of a table of text alone: names never come again."""
        columns = [
            set(cells) for cells in zip(*(each for each in rest if each != row), strict=True)
        ]
        if any(cell in column for cell, column in zip(row, columns, strict=False)):
            return False
        if (schema := self._options.schema) is None:
            return row not in rest or rest.count(row) < len(rest) / 20
        if any(cell in field.categories for field in schema.fields for cell in row):
            return False
        # A later file may be a few rows that all differ, so more is needed.
        repetitive = len(rest) >= 20 and all(2 * len(column) <= len(rest) for column in columns)
        return repetitive or any(places_among(row, schema.names or ()) != UNSEEN)


def _filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def _shape(cell: str) -> str:
    """The pattern of a cell's letters and digits, such as a9 for w12, and Aa for Bob."""
    for pattern, sign in ((r"\d+", "9"), ("[a-z]+", "a"), ("[A-Z]+", "A")):
        cell = re.sub(pattern, sign, cell)
    return cell


def _plain_numbers(row: Row) -> dict[int, float]:
    plain = (pair for pair in enumerate(row) if re.fullmatch(r"-?\d+([.,]\d+)?", pair[1]))
    return {position: float(cell.replace(",", ".")) for position, cell in plain}


def _in_order(numbers: Sequence[float]) -> bool:
    steps = [after - before for before, after in itertools.pairwise(numbers)]
    return bool(steps) and not min(steps) <= 0 <= max(steps)
