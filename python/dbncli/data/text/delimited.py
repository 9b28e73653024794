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
from dbncli.data.text.cutting import cut_cells
from dbncli.data.text.decoding import LONGEST_LINE
from dbncli.data.text.header import JUDGED_ROWS, find_header, is_blank, usual_width
from dbncli.data.text.records import Record, records, swallows_records
from dbncli.data.text.separators import SEPARATORS, find_separator, first_records
from dbncli.data.text.table import Grid, TextTable
from dbncli.data.written import ArrowBand
from dbncli.errors import InputError, RowError


def read_delimited(texts: Iterator[str], name: str, options: ReadOptions) -> TextTable:
    skipped, head, lines = options.skip_lines or 0, "", 0
    for text in itertools.chain(texts, [""]):  # until the first lines show a record, or end
        head += text
        last, lines = not text or len(head) > 2 * LONGEST_LINE, lines + text.count("\n")
        if last or options.live or lines > skipped + JUDGED_ROWS:
            separator = find_separator(judged := _without_lines(head, skipped), options)
            if (rows := first_records(judged, separator, 1 + skipped)) or last:
                header = find_header(rows, name, options)
                if (body := [row for line, row in rows.items() if line > header.end]) or last:
                    break
    named = len(header.names)
    width = named if not body or named in map(len, body) else usual_width(body)
    surplus = list(filter(None, header.names[width:]))
    # Between spaces, a name of two words would shift all the others.
    if 0 < named < width - 1 or len(surplus) > (separator != " "):
        raise InputError(
            f"{name}: the header has {named} names, but the rows have {width} cells. Mend it, or "
            f"give --skip-lines {header.end} --no-header."
        )
    if surplus:
        options.note(f"{name}: no row has a cell for {surplus[0]}.")
    if width > 1:
        options.explain(f"{name}: cells are separated by {SEPARATORS[separator]}.")
    blocks = itertools.chain([_without_lines(head, header.end)], texts)
    dialect = _Dialect(name, separator, width, options.skip_bad_rows, options.threads)
    grids = dialect.grids(blocks, header.end + 1)
    return TextTable(replace(header, names=header.names[:width]), grids, name, options)


def all_rows(text: str, options: ReadOptions) -> list[list[str]]:
    separator = find_separator(_without_lines(text, options.skip_lines or 0), options)
    return [record.cells for record in records(text, separator)]


def _without_lines(text: str, count: int) -> str:
    return "".join(text.split("\n", count)[count:]) if count else text


def _as_lines(text: str) -> bytes:
    return text.encode() if text.endswith("\n") else text.encode() + b"\n"


@dataclass(frozen=True)
class _Dialect:
    name: str
    separator: str
    width: int
    skip_bad_rows: bool
    threads: int

    def grids(self, texts: Iterator[str], line: int) -> Iterator[Grid | RowError]:
        """The blocks that are regular, which nearly all are, are read many times faster."""
        waiting = ""  # from a quote that the next block may close
        for more in itertools.chain(filter(None, texts), [""]):
            text, waiting = waiting + more, ""
            if text and (grid := self._simple(text, line) or self._quoted(text, line)):
                yield grid
                line += text.count("\n")
                continue
            found = []
            for record in records(text, self.separator, line, self.width, not self.skip_bad_rows):
                if record.unfinished and more and not self.skip_bad_rows:
                    rest = _without_lines(text, record.line - line)
                    if waiting := rest if len(rest) <= LONGEST_LINE else "":
                        break
                found.append(record)
            yield from self._irregular(found)
            line += text.count("\n") - waiting.count("\n")

    def _simple(self, text: str, line: int) -> Grid | None:
        """The grid, if all records are whole and no cell holds a separator or a quote."""
        if self.separator == " ":
            if '"' in text:
                return None
            text = "\n".join(" ".join(each.split()) for each in text.split("\n"))
        if not (cut := cut_cells(_as_lines(text), self.separator, self.width, self.threads)):
            return None
        cells, blank = cut
        return Grid(cells, line + np.flatnonzero(~blank), (line + np.flatnonzero(blank)).tolist())

    def _quoted(self, text: str, line: int) -> Grid | None:
        """The grid, if the text has quotes, all records are whole and no quote is stray."""
        separator, names = self.separator, list(map(str, range(self.width)))
        gap = re.escape(separator).replace("\\ ", " ").replace("\\\t", "\t")
        bare = r'[^"\s]\S*' if separator == " " else rf' *(?:[^" {gap}\n][^{gap}\n]*)?'
        cell = rf'(?:"(?:[^"]|"")*"|{bare})'
        whole = rf"^(?:{cell}(?:{gap}|\n+))*{cell}?$"
        if (
            '"' not in text
            or not pc.match_substring_regex(pa.scalar(text, pa.large_string()), whole).as_py()
        ):
            return None
        content = _as_lines(text)
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(content),
                pyarrow.csv.ReadOptions(
                    column_names=names, block_size=len(content) + 1, use_threads=False
                ),
                pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            return None
        chunks = [chunk for column in table.columns for chunk in column.chunks]
        band = ArrowBand(np.arange(self.width), [pa.concat_arrays(chunks)])
        if table.num_rows == content.count(b"\n"):
            return Grid(band, line + np.arange(table.num_rows))
        lines = text.removesuffix("\n").split("\n")
        spans = 1 + band.by_columns(pc.count_substring(band.cells, "\n").to_numpy()).sum(axis=0)
        if spans.max(initial=1) == 1:
            blank = np.array([not each for each in lines])
            return Grid(
                band, line + np.flatnonzero(~blank), (line + np.flatnonzero(blank)).tolist()
            )
        starts = np.cumsum(spans) - spans
        longer = (
            "\n".join(lines[starts[i] : starts[i] + spans[i]]) for i in np.flatnonzero(spans > 1)
        )
        doubt = self.skip_bad_rows or spans.sum() != len(lines)
        if doubt or any(swallows_records(each, separator, self.width) for each in longer):
            return None
        return Grid(band, line + starts)

    def _irregular(self, found: list[Record]) -> Iterator[Grid | RowError]:
        """Each run of sound lines is a grid, and each other line an error."""
        for sound, run in itertools.groupby(found, self._is_sound):
            if not sound:  # the caller raises the first, unless bad rows are to be skipped
                yield from map(self._fault, run)
                continue
            rows, blanks, comments = dict[int, list[str]](), list[int](), list[int]()
            for each in run:
                if len(each.cells) == self.width and each.text.strip(" "):
                    rows[each.line] = each.cells
                else:
                    (blanks if is_blank(each.cells) else comments).append(each.line)
            grid = Grid.of_rows(list(rows.values()), list(rows), self.width)
            yield replace(grid, blank_lines=blanks, comment_lines=comments)

    def _is_sound(self, record: Record) -> bool:
        if len(record.cells) == self.width:  # text between tabs is seldom meant to be quoted
            return not record.stray_quote or self.separator == "\t"
        comment = record.text[:1] == "#" and (len(record.cells) == 1 or record.text[1] in "# \t")
        return comment or is_blank(record.cells)

    def _fault(self, record: Record) -> RowError:
        place = f"{self.name}, line {record.line}"
        if '\\"' in record.text:
            return RowError(
                f'{place} writes a quote as \\", as Spark does. Write it as "" instead.'
            )
        if record.stray_quote and self.separator != "\t":
            return RowError(f"{place}: a quote is never closed in its record. Close or delete it.")
        advice = ", or give --skip-lines if the header is below it" * (record.line < 100)
        return RowError(
            f"{place} has {len(record.cells)} cells where the table has {self.width}: "
            f"{record.text[:60]!r}. Mend or delete that line{advice}."
        )
