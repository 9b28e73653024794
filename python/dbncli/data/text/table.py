"""From grids of text, whatever format they came in, to a dataset with a row for each record."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbncli.arrays import Array
from dbncli.data.content import Table, unique_names
from dbncli.data.dataset import Dataset
from dbncli.data.options import ReadOptions
from dbncli.data.origin import Origin, Slots
from dbncli.data.sources import Block
from dbncli.data.text.header import JUDGED_ROWS, Header, Row
from dbncli.data.text.numbers import NumberParser
from dbncli.data.written import ArrowBand
from dbncli.errors import InputError, RowError
from dbncli.phrases import numbered
from dbncli.system import storage

_TOTALS = {"total", "totals", "total:", "grand total", "sum"}


@dataclass(frozen=True)
class Grid:
    """Some rows of text, as columns, with the number of each row's line."""

    cells: ArrowBand
    lines: Array
    blank_lines: Sequence[int] = ()  # these lie among the rows too
    comment_lines: Sequence[int] = ()

    @classmethod
    def of_rows(cls, rows: Sequence[Row], lines: Sequence[int], width: int) -> "Grid":
        cells = pa.array(itertools.chain.from_iterable(zip(*rows, strict=True)), pa.string())
        return cls(ArrowBand(np.arange(width), [cells]), np.array(lines, np.int64))


class TextTable:
    """The grids below a header. Every line that is no record is named in a note."""

    def __init__(
        self,
        header: Header,
        grids: Iterable[Grid | RowError],
        name: str,
        options: ReadOptions,
        unit: str = "line",
        typed: bool = False,
    ) -> None:
        """`unit` is what messages call a line. A `typed` format writes numbers with a point."""
        self._header, self._grids, self._name, self._options = header, grids, name, options
        self._unit, self._parser = unit, NumberParser(options, typed)
        self._names, self._skipped = list(header.names), defaultdict(list, header.skipped)
        self._used: list[int] = []  # settled by the first rows, so that later ones are read alike
        self._titles: list[str] | None = None  # of the used columns
        self._known = set((options.schema.names if options.schema else None) or ())
        self._blanks: list[int] = []  # the blank lines that no row has followed yet
        self._slots = 0  # the records and empty rows so far

    def whole(self) -> Dataset:
        parts = []
        for each in self._records():
            assert not isinstance(each, RowError)
            parts.append(
                (each[0].cells.stored(), storage.keep(each[0].lines), storage.keep(each[1]))
            )
        cells, lines, slots = zip(*parts, strict=True)
        data = self._dataset(
            Grid(cells[0].followed_by(cells[1:]), storage.concatenate(lines, np.int64))
        )
        top = f"{self._unit} {self._header.line} has the names" if self._names else "no header"
        span = f"{self._unit}s {lines[0][0]}-{lines[-1][-1]}"
        self._options.explain(f"{self._name}: {top}, and {span} hold {len(data):,} records.")
        whole = self._slots == len(data) and not self._blanks
        gaps = None if whole else Slots(np.concatenate(slots), self._slots, len(self._blanks))
        return replace(data, origin=replace(data.origin, slots=gaps))

    def blocks(self) -> Iterator[Block]:
        yield from (x if isinstance(x, RowError) else self._dataset(x[0]) for x in self._records())
        self._note_skipped()

    def _records(self) -> Iterator[tuple[Grid, Array] | RowError]:
        """Each grid less its empty rows and repeated headers, with its records' slots."""
        started, blanks = False, self._blanks
        peeking = self._options.cuts_windows and not self._options.live
        ahead = itertools.pairwise(itertools.chain(self._grids, [None]))
        for grid, following in ahead if peeking else ((each, each) for each in self._grids):
            assert grid is not None
            if isinstance(grid, RowError):
                if not self._options.skip_bad_rows:
                    raise grid
                started = True
                yield grid
                continue
            self._skipped["a title or comment"] += grid.comment_lines
            blanks += grid.blank_lines
            if not len(grid.lines):
                continue
            if (
                len(self._names) == (last := grid.cells.width - 1) > 0
            ):  # a last separator, or R's row names
                trailing = "unnamed1" not in self._known and _is_empty(grid.cells, last)
                self._names.insert(len(self._names) if trailing else 0, "")
            empty = _rows_equal_to(grid.cells, [""] * grid.cells.width)
            repeated = _rows_equal_to(grid.cells, self._names)
            repeated &= bool("".join(self._names).strip("0123456789"))  # else it may be by chance
            passed = np.searchsorted(blanks, grid.lines)
            slots = self._slots + passed + np.cumsum(~repeated) - 1
            if self._options.cuts_windows:  # between samples, they are missing ones
                before, after = np.cumsum(~empty) + started, np.cumsum(~empty[::-1])[::-1]
                empty &= (before == 0) | ((after == 0) & (following is None))
            self._skipped["empty"] += sorted([*blanks[: passed[-1]], *grid.lines[empty].tolist()])
            self._skipped["the header again"] += grid.lines[repeated].tolist()
            self._slots, blanks[:] = int(slots[-1]) + 1, blanks[passed[-1] :]
            if (kept := ~(empty | repeated)).any():
                cells = grid.cells if kept.all() else grid.cells.with_rows(kept)
                started = True
                yield Grid(cells, grid.lines[kept]), slots[kept]
        if not started:
            raise InputError(f"{self._name} has no rows{' below its header' * bool(self._names)}.")

    def _note_skipped(self) -> None:
        groups = [f"{numbered(self._unit, n)} ({why})" for why, n in self._skipped.items() if n]
        if groups:
            self._options.note(f"{self._name}: skipped {'; '.join(groups)}.")
        self._skipped.clear()

    def _dataset(self, grid: Grid) -> Dataset:
        self._note_skipped()
        lines, unit, first = grid.lines, self._unit, not self._used
        if first:
            self._used = self._without_margins(grid.cells)
            self._titles = (
                unique_names([self._names[i] for i in self._used]) if self._names else None
            )
        used = np.array(self._used)
        stretches = np.split(np.arange(len(used)), np.flatnonzero(np.diff(used) > 1) + 1)
        cells = [replace(grid.cells.only(used[each]), positions=each) for each in stretches]
        table = self._parser.table(cells, self._titles)
        if (first or len(lines) >= JUDGED_ROWS) and self._ends_in_totals(table):
            raise InputError(f"{self._name}, {unit} {lines[-1]} holds totals: delete it.")
        origin = Origin.of_file(self._name, len(lines), lambda row: f"{unit} {lines[row]}")
        return Dataset(table, origin)

    def _without_margins(self, cells: ArrowBand) -> list[int]:
        """The columns that are part of the table, which a margin of empty ones is not."""
        if not self._names:
            filled = (i + 1 for i in reversed(range(cells.width)) if not _is_empty(cells, i))
            return list(range(cells.width if self._options.schema else next(filled)))
        used: list[int] = []
        for i in range(cells.width):
            if (
                self._names[i]
                or f"unnamed{len(used) + 1}" in self._known
                or not _is_empty(cells, i)
            ):
                used.append(i)
        return used

    def _ends_in_totals(self, table: Table) -> bool:
        """Whether the last row is called a total, and has a number beyond all those above it."""
        label, schema = table.column(0)[-1:].cells()[0], self._options.schema
        if label.lower() not in _TOTALS or self._options.skip_bad_rows or len(table) <= 2:
            return False
        if schema and any(label in field.categories for field in schema.fields):
            return False
        sizes = (np.abs(band.numbers) for band in table.bands)
        return any(np.any(size[:, -1] > np.fmax.reduce(size[:, :-1], axis=1)) for size in sizes)


def _is_empty(cells: ArrowBand, index: int) -> bool:
    column = cells.only([index])
    return all(_rows_equal_to(part, [""]).all() for part in (column.first_rows(1), column))


def _rows_equal_to(cells: ArrowBand, row: Row) -> Array:
    equal = np.ones(len(cells.cells) // cells.width, bool)
    for index, text in zip(range(cells.width), row, strict=False):
        if not equal.any():
            break
        equal &= pc.equal(pc.utf8_trim_whitespace(cells.only([index]).cells), text).to_numpy()
    return equal
