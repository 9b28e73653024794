"""From grids of text, whatever format they came in, to a dataset with a row for each record."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbncli.arrays import Array
from dbncli.data import storage
from dbncli.data.content import Table, check_width, unique_names
from dbncli.data.dataset import Dataset
from dbncli.data.options import ReadOptions
from dbncli.data.origin import Origin, Slots
from dbncli.data.sources import Block
from dbncli.data.text.header import JUDGED_ROWS, Row, find_header, is_blank, is_title, usual_width
from dbncli.data.text.numbers import NumberParser
from dbncli.data.written import joined, stored
from dbncli.errors import InputError, RowError
from dbncli.phrases import listing, numbered

_TOTALS = {"total", "totals", "total:", "grand total", "sum"}


@dataclass(frozen=True)
class Grid:
    """Some rows of text, as columns, with the number of each row's line."""

    cells: list[pa.ChunkedArray]
    lines: Array
    blank_lines: Sequence[int] = ()  # these lie among the rows too
    comment_lines: Sequence[int] = ()

    @classmethod
    def of_rows(cls, rows: Sequence[Row], lines: Sequence[int], width: int) -> "Grid":
        columns = zip(*rows, strict=True) if rows else [()] * width
        return cls([pa.chunked_array([c], pa.string()) for c in columns], np.array(lines, np.int64))


class TextTable:
    """A header and the grids below it. Every line that is no record is named in a note."""

    def __init__(
        self, first_rows: Sequence[Row], lines: Sequence[int], name: str, options: ReadOptions
    ) -> None:
        """`first_rows` are the first that are not blank, and `lines` has their numbers."""
        if not first_rows:
            raise InputError(f"{name} has no rows.")
        check_width(max(map(len, first_rows)), name)
        header = find_header(first_rows, lines, options)
        self.names, self.start = list(header.names or ()), header.rows.stop
        self.first_line = lines[self.start - 1] + 1 if self.start else 1 + (options.skip_lines or 0)
        self.grids: Iterable[Grid | RowError] = ()
        self.unit, self.parser = "line", NumberParser(options)
        self._name, self._options = name, options
        self._line_of_names = lines[header.rows.start] if self.names else None
        self._skipped: dict[str, list[int]] = defaultdict(list)  # by the reason
        self._skipped["passed over by --skip-lines"] += range(1, 1 + (options.skip_lines or 0))
        self._skipped["a title or comment"] += lines[: header.rows.start]
        self._skipped["units or further names"] += lines[header.rows.start + 1 : header.rows.stop]
        self._used: list[int] = []  # settled by the first rows, so that later ones are read alike
        self._slots = 0  # the records and empty rows so far

    def whole(self) -> Dataset:
        cells, lines, slots = [], [], []
        for each in self._records():
            if isinstance(each, RowError):
                raise each
            cells.append(stored(each[0].cells))
            lines.append(storage.keep(each[0].lines))
            slots.append(storage.keep(each[1]))
        data = self._dataset(Grid(joined(cells), storage.concatenate(lines, np.int64)))
        self._note_skipped()
        header = self._line_of_names
        self._options.explain(
            f"{self._name}: {f'{self.unit} {header} has the names' if header else 'no header'}, "
            f"and {self.unit}s {lines[0][0]}-{lines[-1][-1]} hold {len(data):,} records."
        )
        gaps = Slots(np.concatenate(slots), self._slots) if self._slots > len(data) else None
        return replace(data, origin=replace(data.origin, slots=gaps))

    def blocks(self) -> Iterator[Block]:
        for each in self._records():
            self._note_skipped()
            yield each if isinstance(each, RowError) else self._dataset(each[0])
        self._note_skipped()

    def refuse_header(self, width: int) -> NoReturn:
        raise InputError(
            f"{self._name}: the header has {len(self.names)} names, but the rows have {width} "
            f"cells. Mend it, or give --skip-lines {self.first_line - 1} --no-header."
        )

    def _records(self) -> Iterator[tuple[Grid, Array] | RowError]:
        """Each grid less its empty rows and repeated headers, with its records' slots."""
        started, blanks = False, list[int]()
        for grid in self.grids:
            if isinstance(grid, RowError):
                started = True
                yield grid
                continue
            self._skipped["a title or comment"] += grid.comment_lines
            blanks += grid.blank_lines
            if not len(grid.lines):
                continue
            # Blank lines count only once a row follows them.
            before = np.searchsorted(blanks, grid.lines)
            self._skipped["blank"] += blanks[: before[-1]]
            blanks = blanks[before[-1] :]
            self.names = self.names and self._aligned(self.names, grid.cells)
            empty = _rows_equal_to(grid.cells, [""] * len(grid.cells))
            repeated = _rows_equal_to(grid.cells, self.names) & any(map(_is_name, self.names))
            slots = self._slots + before + np.cumsum(~repeated) - 1
            self._slots = int(slots[-1]) + 1
            if self._options.cuts_windows:  # between samples, they are missing ones
                after_first = started | (np.cumsum(~empty) > 0)
                empty &= ~(after_first & (self._options.live | (np.cumsum(~empty[::-1]) > 0)[::-1]))
            self._skipped["only empty cells"] += grid.lines[empty].tolist()
            self._skipped["the header again"] += grid.lines[repeated].tolist()
            if (kept := ~(empty | repeated)).any():
                cells = grid.cells if kept.all() else [each.filter(kept) for each in grid.cells]
                started = True
                yield Grid(cells, grid.lines[kept]), slots[kept]
        if not started:
            raise InputError(f"{self._name} has no rows{' below its header' * bool(self.names)}.")

    def _note_skipped(self) -> None:
        groups = [f"{numbered(self.unit, n)} ({why})" for why, n in self._skipped.items() if n]
        if groups:
            self._options.note(f"{self._name}: skipped {'; '.join(groups)}.")
        self._skipped.clear()

    def _dataset(self, grid: Grid) -> Dataset:
        names, lines, unit, first = self.names, grid.lines, self.unit, not self._used
        if first:  # a margin of empty columns is not part of the table
            used = [i for i, c in enumerate(grid.cells) if (names and names[i]) or not _is_empty(c)]
            width = len(grid.cells) if self._options.schema else used[-1] + 1
            self._used = used if names else list(range(width))
        cells = [grid.cells[i] for i in self._used]
        if (first or len(lines) >= JUDGED_ROWS) and self._ends_in_totals(cells[0]):
            raise InputError(f"{self._name}, {unit} {lines[-1]} holds totals: delete it.")
        table = Table(
            self.parser.columns(cells),
            unique_names([names[i] for i in self._used if names]) or None,
        )
        return Dataset(
            table, Origin.of_file(self._name, len(lines), lambda r: f"{unit} {lines[r]}")
        )

    def _aligned(self, names: list[str], cells: list[pa.ChunkedArray]) -> list[str]:
        """Allows for a trailing separator, R's unnamed first column, and names with no cells."""
        if len(names) == len(cells) - 1:
            return [*names, ""] if _is_empty(cells[-1]) else ["", *names]
        surplus = list(filter(None, names[len(cells) :]))
        if len(names) < len(cells) or len(surplus) > 1:
            self.refuse_header(len(cells))
        if surplus:
            self._options.note(f"{self._name}: no row has a cell for {listing(surplus)}.")
        return names[: len(cells)]

    def _ends_in_totals(self, first_column: pa.ChunkedArray) -> bool:
        last, schema = first_column[-1].as_py(), self._options.schema
        known = schema and any(last in field.categories for field in schema.fields)
        if last.strip().lower() not in _TOTALS or known or self._options.skip_bad_rows:
            return False
        return bool(pc.sum(pc.equal(first_column, last)).as_py() == 1 < len(first_column))


def table_from_rows(rows: Sequence[Row], name: str, options: ReadOptions, typed: bool) -> Dataset:
    """A whole sheet, titles and header included. A `typed` one writes numbers with a point."""
    skipped = options.skip_lines or 0
    rows = [*[[""]] * skipped, *rows[skipped:]]
    if options.transpose:
        rows, options = _transposed(rows, name, options), replace(options, skip_lines=None)
    width = max(map(len, rows), default=0)
    check_width(width, name)
    rows = [[*row, *[""] * (width - len(row))] for row in rows]
    filled = (line for line, row in enumerate(rows, 1) if not is_blank(row))
    lines = list(itertools.islice(filled, JUDGED_ROWS))
    table = TextTable([rows[line - 1] for line in lines], lines, name, options)
    table.unit, table.parser = (
        "column" if options.transpose else "row",
        NumberParser(options, typed),
    )
    first = table.first_line
    table.grids = [Grid.of_rows(rows[first - 1 :], range(first, len(rows) + 1), width)]
    return table.whole()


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


def _is_name(cell: str) -> bool:
    """A header of digits alone may equal a record by chance."""
    return bool(cell) and not cell.isdecimal()


def _is_empty(column: pa.ChunkedArray) -> bool:
    return all(
        pc.all(pc.equal(pc.utf8_trim_whitespace(part), "")).as_py() is not False
        for part in (column[:1], column)
    )


def _rows_equal_to(cells: list[pa.ChunkedArray], row: Row) -> Array:
    equal = np.ones(len(cells[0]), bool)
    for column, text in zip(cells, row, strict=False):
        if not equal.any():
            break
        equal &= pc.equal(pc.utf8_trim_whitespace(column), text).to_numpy()
    return equal
