"""Cutting text into records and cells, so that a stray quote swallows no other record."""

import copy
import csv
import itertools
import sys
from collections.abc import Iterator
from typing import NamedTuple

from dbncli.data.text.numbers import looks_like_number


class Record(NamedTuple):
    line: int  # the number of its first line
    text: str
    cells: list[str]
    stray_quote: bool = False  # a quote opens a cell but closes none, and is taken literally
    unfinished: bool = False  # more text might close it


def records(
    text: str, separator: str, line: int = 1, width: int = 0, span_lines: bool = True
) -> Iterator[Record]:
    """Every record, blank ones too. `width` is the table's, if that is known."""
    csv.field_size_limit(sys.maxsize)
    lines = _lines(text)
    if separator == " ":  # which stands for any run of blanks
        lines = (each.replace("\t", " ").strip(" ") for each in lines)
    (lines,) = itertools.tee(lines, 1)  # so that a copy can look ahead
    for own in lines:
        record = Record(line, own, own.split(None if separator == " " else separator))
        if '"' in own:
            following = itertools.chain([own], copy.copy(lines) if span_lines else ())
            record = _quoted(record, (each + "\n" for each in following), separator, width)
        yield record
        for _ in range(further := record.text.count("\n")):
            next(lines)
        line += 1 + further


def _lines(text: str) -> Iterator[str]:
    """One at a time, since often only the first few are wanted."""
    start = 0
    while start < len(text):
        end = end if (end := text.find("\n", start)) >= 0 else len(text)
        yield text[start:end]
        start = end + 1


def _quoted(plain: Record, lines: Iterator[str], separator: str, width: int) -> Record:
    """The record that begins these lines. `plain` is its first line with the quotes left in."""
    lines, again = itertools.tee(lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        cells, text = next(reader), "".join(itertools.islice(again, reader.line_num))[:-1]
    except csv.Error as error:
        if separator == "\t" or reader.line_num > 1 or plain.text.count('"') % 2:
            return plain._replace(stray_quote=True, unfinished="end of data" in str(error))
        (cells,) = csv.reader([text := plain.text], delimiter=separator, skipinitialspace=True)
    if swallows_records(text, separator, width or len(cells)):
        return plain._replace(stray_quote=True)
    return Record(plain.line, text, cells)


def swallows_records(text: str, separator: str, width: int) -> bool:
    """Whether the lines between two quotes are really records of their own."""
    rows = [line.split(separator) for line in text.split("\n") if line] if "\n" in text else []
    if set(map(len, rows)) != {width} or 1 in (width, len(rows)):
        return False
    numbers = any(all(map(looks_like_number, cells)) for cells in zip(*rows, strict=True))
    return numbers or separator == "\t" or (len(rows) > 3 and separator != " ")
