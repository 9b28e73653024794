"""A table whose rows are all in memory: a spreadsheet's, or those of a text file to transpose."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from dbncli.data.content import check_width
from dbncli.data.dataset import Dataset
from dbncli.data.options import ReadOptions
from dbncli.data.text.header import JUDGED_ROWS, Row, find_header, is_blank, is_title, usual_width
from dbncli.data.text.table import Grid, TextTable
from dbncli.errors import InputError
from dbncli.phrases import numbered


def table_from_rows(rows: Sequence[Row], name: str, options: ReadOptions, typed: bool) -> Dataset:
    """Titles and header included. A `typed` format writes numbers with a point."""
    skipped, unit = options.skip_lines or 0, "row"
    rows = [[] if index < skipped else row for index, row in enumerate(rows)]
    if options.transpose:
        rows, unit = _transposed(rows, name, options), "column"
        options = replace(options, skip_lines=None)
    check_width(width := max(map(len, rows), default=0), name)
    rows = [[*row, *[""] * (width - len(row))] for row in rows]
    filled = ((line, row) for line, row in enumerate(rows, 1) if not is_blank(row))
    header = find_header(dict(itertools.islice(filled, JUDGED_ROWS)), name, options)
    grid = Grid.of_rows(rows[header.end :], range(header.end + 1, len(rows) + 1), width)
    return TextTable(header, [grid], name, options, unit, typed).whole()


def _transposed(rows: Sequence[Row], name: str, options: ReadOptions) -> list[Row]:
    filled = {line: row for line, row in enumerate(rows, 1) if not is_blank(row)}
    width = usual_width(list(filled.values()) or [[]])
    if titles := list(itertools.takewhile(lambda n: width > 2 and is_title(filled[n]), filled)):
        options.note(f"{name}: skipped {numbered('row', titles)} (a title or comment).")
    kept = [(line, row) for line, row in filled.items() if line not in titles]
    if kept and len(kept[0][1]) == width - 1:  # R leaves out the corner
        kept[0] = (kept[0][0], ["", *kept[0][1]])
    for line, row in kept:
        if len(row) < width or not is_blank(row[width:]):
            raise InputError(f"{name}, row {line} has {len(row)} cells, not {width}.")
    return list(zip(*(row[:width] for _, row in kept), strict=True))
