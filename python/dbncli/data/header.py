"""Where a table's data starts, and whether a row above it names the columns."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

from dbncli.data.column import MISSING, MISSING_NUMBER
from dbncli.data.dataset import name_key
from dbncli.data.options import ReadOptions

Row = Sequence[str]

JUDGED_ROWS = 200
_NUMBER = re.compile(r"[-+\u2212($€£¥ ]*[.,]?\d[\d.,' \u00a0\u202f]*([eE][-+]?\d+)?[ %$€£¥)]*")
_PLAIN_NUMBER = re.compile(r"\d+([.,]\d+)?")


def is_blank(row: Row) -> bool:
    return not any(cell.strip() for cell in row)


def usual_width(rows: Sequence[Row]) -> int:
    """Titles come first, so the later rows decide."""
    late, overall = Counter(map(len, rows[len(rows) // 2 :])), Counter(map(len, rows))
    return max(late, key=lambda width: (late[width], overall[width], width))


def is_title(row: Row) -> bool:
    return _filled(row) == 1 and _is_word(row[0].strip())


def find_header(rows: Sequence[Row], options: ReadOptions) -> tuple[Row | None, int]:
    """Among a table's first rows, none of them blank: the header, and the data's place."""
    rows = [[cell.strip() for cell in row] for row in rows]
    width = usual_width(rows)
    # numpy.savetxt writes its header as a comment.
    rows = [row[1:] if row[0] == "#" and len(row) == width + 1 else row for row in rows]
    body = [row for row in rows[len(rows) // 2 :] if len(row) == width]
    numeric = [i for i, cells in enumerate(zip(*body, strict=True)) if _mostly_numbers(cells)]
    start = next((i for i, row in enumerate(rows) if _is_data(row, width, numeric)), 0)
    above = [
        i
        for i, row in enumerate(rows[:start])
        if 2 * _filled(row) > _filled(rows[start]) and (len(row) == width or not _is_comment(row))
    ]
    if options.header is False:
        return None, next((i for i in above if len(rows[i]) == width), start)
    expected = [
        i
        for i, row in enumerate(rows[: start + 1])
        if _has_expected_names(row, options) and abs(len(row) - width) <= 1
    ]
    rest = [row for row in rows[start + 1 :] if len(row) == width]
    if expected:
        header = expected[0]
    elif above:
        header = max(above, key=lambda i: (abs(len(rows[i]) - width) <= 1, _filled(rows[i])))
    elif options.header or (
        _numbers_name_columns(rows[start], rest)
        if numeric
        else _words_name_columns(rows[start], rest, options)
    ):
        header = start
    else:
        return None, start
    # Any other row below the header is data, however odd, so that its faults are reported.
    below = (i for i in range(header + 1, start) if not _holds_units(rows[i], width, numeric))
    return rows[header], next(below, max(start, header + 1))


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _is_word(cell: str) -> bool:
    return (
        cell.lower() not in MISSING and cell.lower() not in MISSING_NUMBER and not is_number(cell)
    )


def _mostly_numbers(cells: Row) -> bool:
    return sum(map(is_number, cells)) > 2 * sum(map(_is_word, cells))


def _is_comment(row: Row) -> bool:
    return row[0].partition(" ")[0] in ("#", "##", "%", "//")


def _is_data(row: Row, width: int, numeric: list[int]) -> bool:
    """Not a title, and not words above the columns of numbers."""
    if len(row) != width:
        return sum(map(is_number, row)) > max(1, sum(map(_is_word, row)))  # a broken row
    if _is_comment(row) or (width > 1 and is_title(row)):
        return False
    cells = [row[i] for i in numeric]
    return sum(map(_is_word, cells)) <= sum(map(is_number, cells))


def _holds_units(row: Row, width: int, numeric: list[int]) -> bool:
    """A second line of header, such as kg, m, s. Spreadsheet errors (#DIV/0!) are not units."""
    if len(row) != width or any(map(is_number, row)):
        return False
    units = sum(_is_word(row[i]) and not row[i].startswith("#") for i in numeric)
    return units > 1 or 0 < units == sum(map(_is_word, row)) < width - 1


def _has_expected_names(row: Row, options: ReadOptions) -> bool:
    cells, group = set(map(name_key, row)), (options.group or "").partition("=")[0]
    listed = ",".join(filter(None, (options.target, options.ignore, options.keep, group))).split(
        ","
    )
    if any(name_key(word) in cells for word in listed if _is_word(word.strip())):
        return True
    expected = set(map(name_key, options.expected_names or ()))
    return 2 * len(expected & cells) > len(expected) and len(cells) >= _filled(row)


def _numbers_name_columns(first: Row, rest: Sequence[Row]) -> bool:
    return bool(rest) and _is_scale(first) and not any(map(_is_scale, rest))


def _is_scale(row: Row) -> bool:
    """Numbers too orderly for chance: years, wavelengths, or pandas' 0, 1, 2."""
    numbers = [float(cell.replace(",", ".")) for cell in row if _PLAIN_NUMBER.fullmatch(cell)]
    steps = {round(b - a, 6) for a, b in itertools.pairwise(numbers)}
    if not steps or 2 * len(numbers) < len(row) or min(steps) <= 0 <= max(steps):
        return False
    if len(numbers) >= 10 or all(number % 1 == 0 and 1800 <= number <= 2100 for number in numbers):
        return True
    distinctive = len(numbers) >= 6 or numbers[:2] == [0, 1] or min(numbers) >= 100
    return len(numbers) >= 3 and len(steps) == 1 and distinctive


def _words_name_columns(first: Row, rest: Sequence[Row], options: ReadOptions) -> bool:
    """In a table of text alone, a header's words never come again in their columns."""
    columns = [set(column) for column in zip(*rest, strict=True)]
    if any(cell in column for cell, column in zip(first, columns, strict=False)):
        return False
    if options.expected_names is None:
        return True
    # A model's data may be a few rows that all differ, so more is needed.
    if set(map(name_key, first)).intersection(map(name_key, options.expected_names)):
        return True
    return len(rest) >= 20 and all(2 * len(column) <= len(rest) for column in columns)
