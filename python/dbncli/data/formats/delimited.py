"""CSV and its relatives: cells separated by tabs, semicolons, bars, commas or spaces."""

import collections
import csv
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.csv

from dbncli.data.dataset import check_width
from dbncli.data.formats.separators import (
    find_separator,
    first_records,
    quoted_cells,
    records,
    tidy,
)
from dbncli.data.formats.text import LONGEST_LINE, whole_text
from dbncli.data.header import JUDGED_ROWS, Row, find_header, usual_width
from dbncli.data.options import ReadOptions
from dbncli.data.sources import Loaded, Source
from dbncli.data.table import Grid, Table, table_from_rows
from dbncli.errors import InputError, RowError


def read_delimited(texts: Iterator[str], name: str, options: ReadOptions) -> Source:
    csv.field_size_limit(2 * LONGEST_LINE)
    try:
        if options.transpose:
            text = whole_text(texts, name)
            separator = find_separator(text, options)
            rows = [row for _, row in records(tidy(text, separator), separator)]
            return Loaded(table_from_rows(rows, name, options))
        head = ""
        for text in texts:
            head += text
            enough = options.live or head.count("\n") > JUDGED_ROWS
            if len(head) > 2 * LONGEST_LINE or (enough and _Dialect.of(head, name, options).width):
                break
        dialect = _Dialect.of(head, name, options)
    except csv.Error as error:
        raise InputError(f"{name} cannot be read as a table ({error}).") from error
    body = itertools.chain([head.split("\n", dialect.first_line - 1)[-1]], texts)
    return Table(dialect.header, dialect.grids(body) if dialect.width else (), name, options)


@dataclass(frozen=True)
class _Dialect:
    """What a file's first lines show."""

    name: str
    separator: str
    header: Row | None
    width: int  # 0 if they hold no row of data
    first_line: int
    skip_bad_rows: bool

    @classmethod
    def of(cls, head: str, name: str, options: ReadOptions) -> "_Dialect":
        separator = find_separator(head, options)
        found = first_records(tidy(head, separator), separator)
        rows = [row for _, row in found]
        check_width(max(map(len, rows), default=0), name)
        header, start = find_header(rows, options) if rows else (None, 0)
        if start == len(rows):
            return cls(name, separator, header, 0, 1, False)
        width = usual_width(rows[start:])
        if header is not None and any(len(row) == len(header) for row in rows[start:]):
            width = len(header)
        return cls(name, separator, header, width, found[start][0], options.skip_bad_rows)

    def grids(self, texts: Iterator[str]) -> Iterator[Grid | RowError]:
        line = self.first_line
        for text in texts if self.skip_bad_rows else self._whole_records(texts):
            yield from self._grids(text, line)
            line += text.count("\n")

    def _whole_records(self, texts: Iterator[str]) -> Iterator[str]:
        """A block that ends within quotes is joined to the next."""
        line, block = self.first_line, ""
        for text in itertools.chain(texts, [""]):
            block += text
            last = collections.deque(quoted_cells(block, self.separator), 1)
            if not last or last[0][1]:
                yield block
                line, block = line + block.count("\n"), ""
            elif not text or len(last[0][0]) > LONGEST_LINE:
                line += block.count("\n", 0, last[0].start())
                raise InputError(f"{self.name}, line {line}: a quote is never closed.")

    def _grids(self, text: str, line: int) -> Iterator[Grid | RowError]:
        """Bad lines are found by halving, which is quick while they are rare."""
        try:
            if text.strip():
                yield self._grid(tidy(text, self.separator).rstrip("\n") + "\n", line)
        except RowError as error:
            if not self.skip_bad_rows:
                raise
            lines = text.rstrip("\n").split("\n")
            if len(lines) == 1:
                yield error
                return
            half = len(lines) // 2
            yield from self._grids("\n".join(lines[:half]), line)
            yield from self._grids("\n".join(lines[half:]), line + half)

    def _grid(self, text: str, first_line: int) -> Grid:
        separator, width = self.separator, self.width
        if self.skip_bad_rows and any("\n" in cell[0] for cell in quoted_cells(text, separator)):
            raise RowError(f"{self.name}, line {first_line}: a quote is not closed on its line.")
        ragged: list[pyarrow.csv.InvalidRow] = []

        def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
            if not row.text.strip(f' \t"{separator}') or row.text.startswith("#"):
                return "skip"
            ragged.append(row)
            return "error"

        def lines_with(cells: int, filled: bool) -> Iterator[int]:
            for line, row in records(text, separator):
                if len(row) == cells and (any(row) or not filled):
                    yield first_line + line - 1

        content, names = text.encode(), [str(position) for position in range(width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(content),
                pyarrow.csv.ReadOptions(
                    column_names=names, block_size=len(content) + 1, use_threads=False
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid as error:
            if not ragged:
                raise InputError(f"{self.name} cannot be read as a table ({error}).") from error
            count = ragged[0].actual_columns
            raise RowError(
                f"{self.name}, line {next(lines_with(count, True), '?')} has {count} cells where "
                f"the table has {width}: {ragged[0].text[:60]!r}. Mend or delete that line."
            ) from error
        if table.num_rows == text.count("\n"):
            return Grid(table.columns, first_line + np.arange(table.num_rows))
        return Grid(table.columns, np.resize([*lines_with(width, False)], table.num_rows))
