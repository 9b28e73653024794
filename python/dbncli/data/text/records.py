"""Cutting text into records and cells, with quotes as RFC 4180 has them."""

import csv
import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from dbncli.data.text.numbers import looks_like_number


class Record(NamedTuple):
    line: int  # the number of its first line
    text: str
    cells: list[str]
    stray_quote: bool = False  # a quote opens a cell but closes none, and is taken literally
    unfinished: bool = False  # more text might close it


def records(text: str, separator: str, line: int = 1, width: int = 0, span_lines: bool = True) -> Iterator[Record]:
    """Every record, blank ones too. A space as the separator stands for any run of blanks.
    `width` is the table's, if that is known."""
    text = text.replace("\t", " ") if separator == " " else text
    start = 0
    while start < len(text):
        end = text.find("\n", start)
        own = text[start:end] if end >= 0 else text[start:]
        if '"' not in own:
            record = Record(line, own, own.split(None if separator == " " else separator))
        elif (record := _one_line(own, separator, line)).stray_quote and span_lines:
            longer = _quoted_record(text, start, separator, line)
            stray = longer.stray_quote or _swallows(longer, separator, width or len(longer.cells))
            record = record._replace(unfinished=longer.unfinished) if stray else longer
        yield record
        line += 1 + record.text.count("\n")
        start += 1 + len(record.text)


def _one_line(text: str, separator: str, line: int) -> Record:
    try:
        bare = text.strip(" ") if separator == " " else text
        (cells,) = csv.reader([bare], delimiter=separator, skipinitialspace=True, strict=True)
    except csv.Error:
        return _quoted_record(text, 0, separator, line)._replace(unfinished=False)
    return Record(line, text, cells)


@functools.cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    """Its groups are the cell, its quoted part if it has one, and what follows that part."""
    return re.compile(rf' *((?:"([^"]*(?:""[^"]*)*)"(?!"))?([^{re.escape(separator)}\n]*))')


def _quoted_record(text: str, start: int, separator: str, line: int) -> Record:
    """The slow way, for the quotes that span lines or break the rules."""
    cells, end, stray, unfinished = [], start - 1, False, False
    while end < start or text[end : end + 1] == separator:
        match = _cell_pattern(separator).match(text, end + 1)
        assert match is not None
        (whole, quoted, rest), end = match.groups(), match.end()
        if quoted is not None and not rest.strip():
            cells.append(quoted.replace('""', '"'))
        elif whole or separator != " ":
            cells.append(whole)
            unfinished |= quoted is None and whole.startswith('"')
            stray |= unfinished or "\n" in whole
    return Record(line, text[start:end], cells, stray, unfinished)


def _swallows(record: Record, separator: str, width: int) -> bool:
    """Whether the lines between two quotes are really records of their own."""
    rows = [line.split(separator) for line in record.text.split("\n") if line]
    if set(map(len, rows)) != {width} or 1 in (width, len(rows)):
        return False
    numbers = any(all(map(looks_like_number, cells)) for cells in zip(*rows, strict=True))
    return numbers or separator == "\t" or (len(rows) > 3 and separator != " ")
