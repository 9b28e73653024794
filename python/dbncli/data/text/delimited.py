"""CSV and its relatives: cells separated by tabs, semicolons, bars, commas or spaces."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dbncli.data.options import ReadOptions
from dbncli.data.sources import Loaded, Source
from dbncli.data.text.decoding import LONGEST_LINE, whole_text
from dbncli.data.text.header import JUDGED_ROWS, is_blank, usual_width
from dbncli.data.text.records import Record, records
from dbncli.data.text.separators import SEPARATORS, find_separator, first_records
from dbncli.data.text.table import Grid, TextTable, table_from_rows
from dbncli.errors import RowError


def read_delimited(texts: Iterator[str], name: str, options: ReadOptions) -> Source:
    skipped, head = options.skip_lines or 0, ""
    if options.transpose:
        text = _without_lines(whole_text(texts, name), skipped)
        rows = [record.cells for record in records(text, find_separator(text, options))]
        return Loaded(table_from_rows([[""]] * skipped + rows, name, options, typed=False))
    for text in itertools.chain(texts, [""]):  # until the first lines show a record, or end
        head += text
        last = not text or len(head) > 2 * LONGEST_LINE
        if not (last or options.live or head.count("\n") > skipped + JUDGED_ROWS):
            continue
        judged = _without_lines(head, skipped)
        separator = find_separator(judged, options)
        if (found := first_records(judged, separator, 1 + skipped)) or last:
            rows = [record.cells for record in found]
            table = TextTable(rows, [record.line for record in found], name, options)
            if table.start < len(rows) or last:
                break
    if body := rows[table.start :]:
        named = len(table.names)
        width = named if any(len(row) == named for row in body) else usual_width(body)
        if separator == " " and width < named:
            table.refuse_header(width)  # a name with a space in it would shift all the others
        options.explain(f"{name}: cells are separated by {SEPARATORS[separator]}." * (width > 1))
        line = found[table.start - 1].text.count("\n") + table.first_line if table.start else None
        blocks = itertools.chain([_without_lines(head, (line or table.first_line) - 1)], texts)
        dialect = _Dialect(name, separator, width, options.skip_bad_rows)
        table.grids = dialect.grids(blocks, line or table.first_line)
    return table


def _without_lines(text: str, count: int) -> str:
    return "".join(text.split("\n", count)[count:])


@dataclass(frozen=True)
class _Dialect:
    name: str
    separator: str
    width: int
    skip_bad_rows: bool

    def grids(self, texts: Iterator[str], line: int) -> Iterator[Grid | RowError]:
        """Arrow reads the blocks that are regular, which nearly all are, many times faster."""
        waiting = ""  # from a quote that the next block may close
        for more in itertools.chain(filter(None, texts), [""]):
            text, waiting = waiting + more, ""
            if text and (grid := self._regular(text, line)):
                yield grid
                line += text.count("\n")
                continue
            found = []
            for record in records(text, self.separator, line, span_lines=not self.skip_bad_rows):
                if record.unfinished and more:
                    rest = _without_lines(text, record.line - line)
                    if waiting := rest if len(rest) <= LONGEST_LINE else "":
                        break
                found.append(record)
            yield from self._irregular(found)
            line += text.count("\n") - waiting.count("\n")

    def _regular(self, text: str, line: int) -> Grid | None:
        """The grid, if each line is blank or one whole record with no stray quote."""
        separator, names = self.separator, list(map(str, range(self.width)))
        if '"' in text:
            gap = re.escape(separator).replace("\\ ", " ").replace("\\\t", "\t")
            bare = r'[^"\s]\S*' if separator == " " else rf' *(?:[^" {gap}\n][^{gap}\n]*)?'
            cell = rf'(?:"(?:[^"\n]|"")*"|{bare})'
            whole = rf"^(?:{cell}(?:{gap}|\n+))*{cell}?$"
            if not pc.match_substring_regex(pa.scalar(text, pa.large_string()), whole).as_py():
                return None
        elif separator == " ":
            text = "\n".join(" ".join(each.split()) for each in text.split("\n"))
        content = text.encode() if text.endswith("\n") else text.encode() + b"\n"
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(content),
                pyarrow.csv.ReadOptions(
                    column_names=names, block_size=len(content) + 1, use_threads=False
                ),
                pyarrow.csv.ParseOptions(delimiter=separator),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            return None
        if table.num_rows == content.count(b"\n"):
            return Grid(table.columns, line + np.arange(table.num_rows))
        filled = np.diff(np.flatnonzero(np.frombuffer(content, np.uint8) == 10), prepend=-1) > 1
        lines = line + np.arange(len(filled))
        return Grid(table.columns, lines[filled], lines[~filled].tolist())

    def _irregular(self, found: list[Record]) -> Iterator[Grid | RowError]:
        """Each run of sound lines is a grid, and each other line an error."""
        for sound, group in itertools.groupby(map(self._mended, found), self._is_sound):
            run = list(group)
            if not sound:
                if not self.skip_bad_rows:
                    raise self._fault(run[0])
                yield from map(self._fault, run)
                continue
            rows = [each for each in run if len(each.cells) == self.width and each.text.strip(" ")]
            lines = [each.line for each in rows]
            others = [
                each for each in run if len(each.cells) != self.width or not each.text.strip(" ")
            ]
            yield replace(
                Grid.of_rows([each.cells for each in rows], lines, self.width),
                blank_lines=[each.line for each in others if is_blank(each.cells)],
                comment_lines=[each.line for each in others if not is_blank(each.cells)],
            )

    def _mended(self, record: Record) -> Record:
        """Spark and MySQL write a quote within quotes with a backslash before it."""
        quoted = any(cell.startswith('"') for cell in record.cells if '\\"' in cell)
        if '\\"' in record.text and (quoted or not self._is_sound(record)):
            return next(records(record.text.replace('\\"', '""'), self.separator, record.line))
        return record

    def _is_sound(self, record: Record) -> bool:
        if len(record.cells) == self.width:  # text between tabs is seldom meant to be quoted
            return not record.stray_quote or self.separator == "\t"
        comment = re.match(r"#(\s|#|$)", record.text) or (
            record.text.startswith("#") and len(record.cells) == 1
        )
        return bool(comment) or is_blank(record.cells)

    def _fault(self, record: Record) -> RowError:
        place = f"{self.name}, line {record.line}"
        if record.stray_quote and self.separator != "\t":
            return RowError(f"{place}: a quote is never closed in its record. Close or delete it.")
        return RowError(
            f"{place} has {len(record.cells)} cells where the table has {self.width}: "
            f"{record.text[:60]!r}. Mend or delete that line"
            + ", or pass over the lines above the header with --skip-lines" * (record.line < 100)
            + "."
        )
