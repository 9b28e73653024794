"""From a grid of text, whatever format it came in, to a dataset."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbncli.arrays import Array
from dbncli.data import storage
from dbncli.data.cells import parse_columns
from dbncli.data.dataset import Dataset, check_width
from dbncli.data.header import JUDGED_ROWS, Row, find_header, is_blank, is_title, usual_width
from dbncli.data.options import ReadOptions
from dbncli.data.sources import Block
from dbncli.errors import InputError, RowError

_TOTALS = {"total", "totals", "total:", "grand total", "sum"}


@dataclass(frozen=True)
class Grid:
    """Some rows of text, as columns, and the number of each row's line."""

    cells: list[pa.ChunkedArray]
    lines: Array

    @classmethod
    def of_rows(cls, rows: Sequence[Row], lines: Sequence[int]) -> "Grid":
        columns = zip(*rows, strict=True)
        return cls([pa.chunked_array([c], pa.large_string()) for c in columns], np.array(lines))


class Table:
    """Grids below a header. Blank rows, and repeats of the header, are dropped."""

    def __init__(
        self,
        header: Row | None,
        grids: Iterable[Grid | RowError],
        name: str,
        options: ReadOptions,
        unit: str = "line",
    ) -> None:
        self._header = [cell.strip() for cell in header or ()]
        self._grids, self._name, self._options, self._unit = grids, name, options, unit
        # Settled by the first rows, so that later blocks are read alike.
        self._used: list[int] = []
        self._marks: list[str | None] = []
        self._notes: list[str] = []

    def whole(self) -> Dataset:
        cells, lines = [], []
        for grid in self._filled():
            if isinstance(grid, RowError):
                raise grid
            cells.append(stored(grid.cells))
            lines.append(storage.keep(grid.lines))
        return self._dataset(Grid(joined(cells), storage.concatenate(lines, np.int64)))

    def blocks(self) -> Iterator[Block]:
        return (self._dataset(each) if isinstance(each, Grid) else each for each in self._filled())

    def _filled(self) -> Iterator[Grid | RowError]:
        empty = True
        for grid in self._grids:
            if isinstance(grid, Grid):
                dropped = _rows_equal_to(grid.cells, [""] * len(grid.cells))
                if self._options.cuts_windows:  # between samples, they are missing ones
                    dropped &= (empty & (np.cumsum(~dropped) == 0)) | (
                        np.cumsum(~dropped[::-1]) == 0
                    )[::-1]
                if dropped[: len(dropped) - np.argmin(dropped[::-1])].any():
                    line = f"{self._unit} {grid.lines[dropped.argmax()]}"
                    self._notes = [f"Rows of only empty cells are skipped: {line} is one."]
                if self._header:
                    self._header = _aligned(self._header, grid.cells, self._name)
                    dropped |= _rows_equal_to(grid.cells, self._header)
                if dropped.all():
                    continue
                if dropped.any():
                    grid = Grid([c.filter(~dropped) for c in grid.cells], grid.lines[~dropped])
            empty = False
            yield grid
        if empty:
            raise InputError(f"{self._name} has no rows{' below its header' * bool(self._header)}.")

    def _dataset(self, grid: Grid) -> Dataset:
        header, options, lines, first = self._header, self._options, grid.lines, not self._used
        if first:
            self._used = self._used_columns(grid.cells)
            self._marks = [options.decimal] * len(self._used)
        cells = [grid.cells[i] for i in self._used]
        judged = (first or len(lines) >= JUDGED_ROWS) and not options.skip_bad_rows
        if judged and _ends_in_totals(cells[0]):
            place = f"{self._name}, {self._unit} {lines[-1]}"
            raise InputError(f"{place} holds totals, not an example: delete it.")
        columns = parse_columns(cells, self._marks, options.expected_mark)
        self._marks = [column.mark for column in columns]
        names = unique_names([header[i] for i in self._used]) if header else None
        unit = self._unit
        return Dataset(
            self._name,
            columns,
            names,
            line_of=lambda row: f"{unit} {lines[row]}",
            notes=self._notes,
        )

    def _used_columns(self, cells: list[pa.ChunkedArray]) -> list[int]:
        """A margin of empty columns is not part of the table."""
        header = self._header
        used = [i for i, each in enumerate(cells) if (header and header[i]) or not _is_empty(each)]
        if header:
            return used
        return list(range(used[-1] + 1 if self._options.expected_names is None else len(cells)))


def stored(columns: Sequence[pa.ChunkedArray]) -> pa.RecordBatch:
    """A copy within the memory budget, or on disk."""
    batch = pa.record_batch([each.combine_chunks() for each in columns], names=[""] * len(columns))
    content = storage.keep(np.frombuffer(batch.serialize(), np.uint8))
    return pa.ipc.read_record_batch(pa.py_buffer(content), batch.schema)


def joined(batches: Sequence[pa.RecordBatch]) -> list[pa.ChunkedArray]:
    return list(pa.Table.from_batches(batches).columns)


def table_from_rows(rows: Sequence[Row], name: str, options: ReadOptions) -> Dataset:
    """A whole sheet, title and header included."""
    unit = "row"
    if options.transpose:
        rows, unit = _transposed(rows, name), "column"
    width = max(map(len, rows), default=0)
    check_width(width, name)
    numbers = [number for number, row in enumerate(rows, 1) if not is_blank(row)]
    rows = [[*row, *[""] * (width - len(row))] for row in rows if not is_blank(row)]
    if not rows:
        raise InputError(f"{name} has no rows.")
    header, start = find_header(rows[:JUDGED_ROWS], options)
    grids = [Grid.of_rows(rows[start:], numbers[start:])] if rows[start:] else []
    return Table(header, grids, name, options, unit).whole()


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


def unique_names(header: Row) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = cell or f"unnamed{position}"
        repeats = (f"{name}.{count}" for count in itertools.count(1))
        names[next(each for each in itertools.chain([name], repeats) if each not in names)] = None
    return list(names)


def _aligned(header: list[str], cells: list[pa.ChunkedArray], name: str) -> list[str]:
    """Allow for a trailing separator, and for R's unnamed first column."""
    if len(header) == len(cells) - 1:
        return [*header, ""] if _is_empty(cells[-1]) else ["", *header]
    if len(header) < len(cells) or any(header[len(cells) :]):
        raise InputError(
            f"{name}: the header has {len(header)} names, but the rows have {len(cells)} cells."
        )
    return header[: len(cells)]


def _is_empty(column: pa.ChunkedArray) -> bool:
    return all(
        pc.all(pc.equal(pc.utf8_trim_whitespace(part), "")).as_py() is not False
        for part in (column[:1], column)
    )


def _rows_equal_to(cells: list[pa.ChunkedArray], row: Row) -> Array:
    equal = np.ones(len(cells[0]), bool)
    for column, text in zip(cells, row, strict=True):
        if not equal.any():
            break
        equal &= pc.equal(pc.utf8_trim_whitespace(column), text).to_numpy()
    return equal


def _ends_in_totals(first_column: pa.ChunkedArray) -> bool:
    last = first_column[-1].as_py()
    if last.strip().lower() not in _TOTALS:
        return False
    return bool(pc.sum(pc.equal(first_column, last)).as_py() == 1 < len(first_column))
