"""Which character separates the cells of a text table."""

import re

from dbncli.data.options import ReadOptions
from dbncli.data.text.header import JUDGED_ROWS, Row, has_known_names, is_blank, usual_width
from dbncli.data.text.numbers import looks_like_number
from dbncli.data.text.records import records

# In order of preference: decimal commas can make a file look comma-separated too.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_JUDGED_CHARACTERS, _FEWEST_JUDGED_ROWS = 1 << 20, 8
_ONE_COLUMN = 0.3  # the regularity that a separator must beat
_DECIMAL_COMMA = re.compile(r"-?\d+(,\d+)?")


def find_separator(text: str, options: ReadOptions) -> str:
    return max(SEPARATORS, key=lambda each: _regularity(text, each, options))


def first_records(text: str, separator: str, line: int = 1) -> dict[int, Row]:
    """The first that are not blank, by the number of the line on which each ends. Of very long
    ones a few will do, once the later half of them agree in width."""
    rows, size = dict[int, Row](), 0
    for record in records(text, separator, line):
        if not is_blank(record.cells):
            rows[record.line + record.text.count("\n")], size = (
                record.cells,
                size + len(record.text),
            )
            ample = size > _JUDGED_CHARACTERS and len(rows) >= _FEWEST_JUDGED_ROWS
            later = list(rows.values())[len(rows) // 2 - 1 :] if ample else []
            if len(rows) == JUDGED_ROWS or len(set(map(len, later))) == 1:
                break
    return rows


def _regularity(text: str, separator: str, options: ReadOptions) -> float:
    """Roughly, the share of rows that this separator cuts into one same number of cells."""
    if not (rows := list(first_records(text, separator).values())):
        return 1  # nothing but separators
    if (width := usual_width(rows)) == 1:
        whole_name = options.schema and options.schema.names == rows[0]
        return 2 if whole_name and separator == "\t" else _ONE_COLUMN
    share = sum(len(row) == width for row in rows) / len(rows)
    if len(rows[0]) == width and has_known_names(rows[0], options.schema):
        return 1 + share
    if separator == " ":
        return _regularity_of_spaces(rows[-1], share)
    if (
        separator == ","
        and (len(rows[0]) == 1 or options.decimal == ",")
        and all(_DECIMAL_COMMA.fullmatch(",".join(row)) for row in rows[1:])
    ):
        return 0  # one column with decimal commas
    return share - 0.02 * list(SEPARATORS).index(separator)


def _regularity_of_spaces(row: Row, share: float) -> float:
    """Spaces also occur within cells, so they win only where other separators fail."""
    if all(map(_DECIMAL_COMMA.fullmatch, row)):
        return share - 0.05  # just ahead of the comma
    phrases = not any(map(looks_like_number, row)) and (share < 1 or len(row) == 2)
    return 0 if phrases or share < 0.6 else _ONE_COLUMN + 0.01
