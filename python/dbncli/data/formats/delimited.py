"""CSV and its relatives: cells separated by tabs, semicolons, bars, commas or spaces."""

import csv
import io
import itertools
import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.csv

from dbncli.data.dataset import Dataset
from dbncli.data.header import JUDGED_ROWS, find_header, is_blank, is_number, usual_width
from dbncli.data.options import ReadOptions
from dbncli.data.table import table_from_cells, table_from_rows
from dbncli.errors import InputError

# In order of preference: decimal commas can make a file look comma-separated too.
_SEPARATORS = "\t;|, "
_ONE_COLUMN = 0.3  # the regularity that a separator must beat
_DECIMAL_COMMA = re.compile(r"-?\d+(,\d+)?")
_LONGEST_ROW = 16 << 20
_HEAD = 2 * _LONGEST_ROW


def read_delimited(text: str, name: str, options: ReadOptions) -> Dataset:
    csv.field_size_limit(_LONGEST_ROW)
    try:
        separator = max(_SEPARATORS, key=lambda each: _regularity(text[:_HEAD], each, options))
        text = _tidy(text, separator)
        if options.transpose:
            return table_from_rows([row for _, row in _records(text, separator)], name, options)
        return _read(text, separator, name, options)
    except (csv.Error, pa.ArrowInvalid) as error:
        raise InputError(f"{name} cannot be read as a table ({error}).") from error


def _read(text: str, separator: str, name: str, options: ReadOptions) -> Dataset:
    records = _head(text[:_HEAD], separator)
    if not records:
        raise InputError(f"{name} has no rows.")
    rows = [row for _, row in records]
    header, start = find_header(rows, options)
    if start == len(rows):
        raise InputError(f"{name} has no rows below its header.")
    width, first_line = usual_width(rows[start:]), records[start][0]
    if header is not None and any(len(row) == len(header) for row in rows[start:]):
        width = len(header)
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.strip(f' \t"{separator}') or row.text.startswith("#"):
            return "skip"
        ragged.append(row)
        return "error"

    def data_lines() -> Iterator[tuple[int, list[str]]]:
        return (record for record in _records(text, separator) if record[0] >= first_line)

    def line_of(index: int) -> str:
        whole = (line for line, row in data_lines() if len(row) == width)
        return f"line {next(itertools.islice(whole, index, None), '?')}"

    names = [str(position) for position in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text.split("\n", first_line - 1)[-1].encode()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=_LONGEST_ROW, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise
        odd = (n for n, row in data_lines() if len(row) == ragged[0].actual_columns and any(row))
        raise InputError(
            f"{name}, line {next(odd, '?')} has {ragged[0].actual_columns} cells where the table "
            f"has {width}: {ragged[0].text[:60]!r}. Mend or delete that line."
        ) from error
    cells = table.columns
    del table
    for position, column in enumerate(cells):
        cells[position] = column.combine_chunks()
    last = cells[-1][-1].as_py() if len(cells[-1]) else ""
    if "\n" in last and not text.rstrip().endswith('"'):
        raise InputError(f"{name}, {line_of(len(cells[-1]) - 1)}: a quote is never closed.")
    return table_from_cells(cells, header, line_of, name, options)


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of the line on which it starts."""
    lines = (match[0] for match in re.finditer(r"[^\n]*\n|[^\n]+", text))
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    for row in reader:
        yield line, row
        line = reader.line_num + 1


def _head(text: str, separator: str) -> list[tuple[int, list[str]]]:
    filled = (record for record in _records(text, separator) if not is_blank(record[1]))
    return list(itertools.islice(filled, JUDGED_ROWS))


def _regularity(text: str, separator: str, options: ReadOptions) -> float:
    """Roughly, the share of rows that this separator cuts into one same number of cells."""
    try:
        rows = [row for _, row in _head(text, separator)]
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


def _tidy(text: str, separator: str) -> str:
    """Remove the spaces that PyArrow would take for cells, or for the start of unquoted ones."""
    if separator == " ":
        lines = (line.strip() for line in io.StringIO(text.replace("\t", " ")))
        return re.sub("  +", " ", "\n".join(lines))
    if ' "' not in text:
        return text
    gap = re.escape(separator)
    # Quoted cells match whole and are put back, so that nothing within them changes.
    return re.sub(rf'(?m)(?:^|(?<={gap})) *("(?:[^"]|"")*+")', r"\1", text)
