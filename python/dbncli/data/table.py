"""From a grid of text, whatever format it came in, to a dataset."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbncli.arrays import Array
from dbncli.data.cells import parse_columns
from dbncli.data.dataset import Dataset
from dbncli.data.header import JUDGED_ROWS, Row, find_header, is_blank, is_title, usual_width
from dbncli.data.options import ReadOptions
from dbncli.errors import InputError

_TOTALS = {"total", "totals", "total:", "grand total", "sum"}


def table_from_rows(rows: Sequence[Row], name: str, options: ReadOptions) -> Dataset:
    """A whole sheet, title and header included."""
    unit = "row"
    if options.transpose:
        rows, unit = _transposed(rows, name), "column"
    width = max(map(len, rows), default=0)
    numbers = [number for number, row in enumerate(rows, 1) if not is_blank(row)]
    rows = [[*row, *[""] * (width - len(row))] for row in rows if not is_blank(row)]
    if not rows:
        raise InputError(f"{name} has no rows.")
    header, start = find_header(rows[:JUDGED_ROWS], options)
    return table_from_cells(
        [pa.array([row[i] for row in rows[start:]], pa.large_string()) for i in range(width)],
        header,
        lambda row: f"{unit} {numbers[start + row]}",
        name,
        options,
    )


def _transposed(rows: Sequence[Row], name: str) -> list[Row]:
    numbered = [(number, row) for number, row in enumerate(rows, 1) if not is_blank(row)]
    if not numbered:
        return []
    width = usual_width([row for _, row in numbered])
    numbered = list(itertools.dropwhile(lambda each: width > 2 and is_title(each[1]), numbered))
    if numbered and len(numbered[0][1]) == width - 1:  # R leaves out the corner
        numbered[0] = (numbered[0][0], ["", *numbered[0][1]])
    for number, row in numbered:
        if len(row) < width or not is_blank(row[width:]):
            raise InputError(f"{name}, row {number} has {len(row)} cells, not {width}.")
    return list(zip(*(row[:width] for _, row in numbered), strict=True))


def table_from_cells(
    cells: list[pa.Array],
    header: Row | None,
    line_of: Callable[[int], str],
    name: str,
    options: ReadOptions,
) -> Dataset:
    """Columns of text below a header. Blank rows, and repeats of the header, are dropped."""
    dropped = _rows_equal_to(cells, [""] * len(cells))
    if header is not None:
        header = _aligned([cell.strip() for cell in header], cells, name)
        dropped |= _rows_equal_to(cells, header)
    rows = np.flatnonzero(~dropped)
    if not len(rows):
        raise InputError(f"{name} has no rows{' below its header' if header else ''}.")
    if dropped.any():
        cells = [column.take(rows) for column in cells]
    # A margin of empty columns is not part of the table.
    used = [i for i, column in enumerate(cells) if (header and header[i]) or not _is_empty(column)]
    if header is None:
        used = list(range(len(cells)))[: used[-1] + 1 if options.expected_names is None else None]
    cells = [cells[i] for i in used]
    _refuse_totals(cells[0], lambda: f"{name}, {line_of(rows[-1])}")
    return Dataset(
        name,
        parse_columns(cells, options.decimal, options.comma_expected),
        None if header is None else unique_names([header[i] for i in used]),
        line_of=lambda row: line_of(rows[row]),
    )


def unique_names(header: Row) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = cell or f"unnamed{position}"
        repeats = (f"{name}.{count}" for count in itertools.count(1))
        names[next(each for each in itertools.chain([name], repeats) if each not in names)] = None
    return list(names)


def _aligned(header: list[str], cells: list[pa.Array], name: str) -> list[str]:
    """Allow for a trailing separator, and for R's unnamed first column."""
    if len(header) == len(cells) - 1:
        return [*header, ""] if _is_empty(cells[-1]) else ["", *header]
    if len(header) < len(cells) or any(header[len(cells) :]):
        raise InputError(
            f"{name}: the header has {len(header)} names, but the rows have {len(cells)} cells."
        )
    return header[: len(cells)]


def _is_empty(column: pa.Array) -> bool:
    return all(
        pc.all(pc.equal(pc.utf8_trim_whitespace(part), "")).as_py() is not False
        for part in (column[:1], column)
    )


def _rows_equal_to(cells: list[pa.Array], row: Row) -> Array:
    equal = np.ones(len(cells[0]), bool)
    for column, text in zip(cells, row, strict=True):
        if not equal.any():
            break
        equal &= pc.equal(pc.utf8_trim_whitespace(column), text).to_numpy(zero_copy_only=False)
    return equal


def _refuse_totals(first_column: pa.Array, place: Callable[[], str]) -> None:
    last = first_column[-1].as_py()
    only_once = pc.sum(pc.equal(first_column, last)).as_py() == 1 < len(first_column)
    if last.strip().lower() in _TOTALS and only_once:
        raise InputError(f"{place()} holds totals, not an example: delete it.")
