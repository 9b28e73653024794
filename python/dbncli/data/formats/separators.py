"""Which character separates the cells of a text table, and cutting its text into records."""

import csv
import io
import itertools
import re
from collections.abc import Iterator

from dbncli.data.header import JUDGED_ROWS, is_blank, is_number, usual_width
from dbncli.data.options import ReadOptions

# In order of preference: decimal commas can make a file look comma-separated too.
_SEPARATORS = "\t;|, "
_ONE_COLUMN = 0.3  # the regularity that a separator must beat
_DECIMAL_COMMA = re.compile(r"-?\d+(,\d+)?")


def find_separator(text: str, options: ReadOptions) -> str:
    return max(_SEPARATORS, key=lambda each: _regularity(text, each, options))


def quoted_cells(text: str, separator: str) -> Iterator[re.Match[str]]:
    """Group 1 is the closing quote, or empty if the text ends first."""
    pattern = rf'(?m)(?:^|(?<={re.escape(separator)})) *"(?:[^"]++|"")*+("|\Z)'
    return re.finditer(pattern, text if '"' in text else "")


def records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of the line on which it starts."""
    lines = (match[0] for match in re.finditer(r"[^\n]*\n|[^\n]+", text))
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    for row in reader:
        yield line, row
        line = reader.line_num + 1


def first_records(text: str, separator: str) -> list[tuple[int, list[str]]]:
    filled = (record for record in records(text, separator) if not is_blank(record[1]))
    return list(itertools.islice(filled, JUDGED_ROWS))


def _regularity(text: str, separator: str, options: ReadOptions) -> float:
    """Roughly, the share of rows that this separator cuts into one same number of cells."""
    try:
        rows = [row for _, row in first_records(text, separator)]
    except csv.Error:
        return -1
    if not rows:
        return 1  # nothing but separators
    if (width := usual_width(rows)) == 1:
        return _ONE_COLUMN
    share = sum(len(row) == width for row in rows) / len(rows)
    if separator == " ":
        return _regularity_of_spaces(rows[-1], share)
    if (
        separator == ","
        and (len(rows[0]) == 1 or options.decimal == ",")
        and all(_DECIMAL_COMMA.fullmatch(",".join(row)) for row in rows[1:])
    ):
        return 0  # one column with decimal commas
    return share - 0.02 * _SEPARATORS.index(separator)


def _regularity_of_spaces(row: list[str], share: float) -> float:
    """Spaces also occur within cells, so they win only where other separators fail."""
    if all(map(_DECIMAL_COMMA.fullmatch, row)):
        return share - 0.05  # just ahead of the comma
    phrases = not any(map(is_number, row)) and (share < 1 or len(row) == 2)
    return 0 if phrases or share < 0.6 else _ONE_COLUMN + 0.01


def tidy(text: str, separator: str) -> str:
    """Remove the spaces that PyArrow would take for cells, or for the start of unquoted ones."""
    if separator == " ":
        lines = (line.strip() for line in io.StringIO(text.replace("\t", " ")))
        return re.sub("  +", " ", "\n".join(lines))
    if ' "' not in text:
        return text
    gap = re.escape(separator)
    # Quoted cells match whole and are put back, so that nothing within them changes.
    return re.sub(rf'(?m)(?:^|(?<={gap})) *("(?:[^"]|"")*+")', r"\1", text)
