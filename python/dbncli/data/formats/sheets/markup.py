"""What calamine does not tell about a sheet, found in the XML of .xlsx and .ods files.

Parsing XML in Python is slow, so a search of its bytes first shows whether there can be anything
to find. Rows and columns are counted from 0.
"""

import io
import posixpath
import re
import zipfile
from dataclasses import dataclass, field
from typing import IO
from xml.etree import ElementTree

from dbncli.system.machine import require_memory

Place = tuple[int, int]  # This is a row and a column.
Range = tuple[Place, Place]  # These are its first and last cells.

_FORMULA_END = rb"(?:</(?:\w+:)?f>|<(?:\w+:)?f\b[^<>]*/>)"
_NO_RESULT = re.compile(_FORMULA_END + rb"(?!\s*<(?:\w+:)?v>[^<])")
_RESULT_NOT_ZERO = re.compile(_FORMULA_END + rb"\s*<(?:\w+:)?v>(?!0?<)")
_RECALCULATE = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")
_ODS_MARKS = (b"-spanned=", b'value-type="error"', b":formula=")
_ODS_ERROR = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_ODS_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


@dataclass
class Findings:
    merged: list[Range] = field(default_factory=list)
    errors: dict[Place, str] = field(default_factory=dict)
    uncomputed: list[Place] = field(default_factory=list)  # These formulas have no result.
    zeroed: list[Place] = field(default_factory=list)  # These have 0 in place of a result.


def findings_in(file: IO[bytes], name: str, sheet: str) -> Findings:
    if not zipfile.is_zipfile(file):
        return Findings()
    with zipfile.ZipFile(file) as archive:
        members = {member.filename.lower(): member for member in archive.infolist()}

        def part(path: str) -> bytes:
            if (member := members.get(path.lower())) is None:
                return b""
            require_memory(2 * member.file_size, f"Reading {name}")
            return archive.read(member)

        if (book := part("xl/workbook.xml")) and (links := part("xl/_rels/workbook.xml.rels")):
            return _in_xlsx(part(_path_of(sheet, book, links)), bool(_RECALCULATE.search(book)))
        return _in_ods(part("content.xml"), sheet)


def _path_of(sheet: str, book: bytes, links: bytes) -> str:
    targets = {link.get("Id"): link.get("Target", "") for link in ElementTree.fromstring(links)}
    for entry in ElementTree.fromstring(book).iterfind(".//{*}sheet"):
        for key, link in entry.items():
            if entry.get("name") == sheet and key.endswith("}id"):
                return posixpath.normpath(posixpath.join("/xl", targets.get(link, "")))[1:]
    return ""


def _in_xlsx(xml: bytes, to_recalculate: bool) -> Findings:
    """openpyxl stores no results. XlsxWriter stores 0 for all, and asks Excel to compute them."""
    found = Findings()
    if b"</f>" not in xml and b":f>" not in xml:
        return found
    all_zero = to_recalculate and not _RESULT_NOT_ZERO.search(xml)
    if not all_zero and not _NO_RESULT.search(xml):
        return found
    row = -1
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if element.tag.rpartition("}")[2] != "row":
            continue
        row, column = int(element.get("r", row + 2)) - 1, -1
        for cell in element:
            column = _column_number(cell.attrib["r"]) if "r" in cell.attrib else column + 1
            if cell.find("{*}f") is None or cell.find("{*}is") is not None:
                continue
            result = cell.findtext("{*}v")
            if result is None or (not result and cell.get("t") != "str"):  # Text may be empty.
                found.uncomputed.append((row, column))
            elif all_zero and result == "0":
                found.zeroed.append((row, column))
        element.clear()
    return found


def _column_number(address: str) -> int:
    letters = address.upper().rstrip("0123456789")
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(letters[::-1])) - 1


def _in_ods(xml: bytes, sheet: str) -> Findings:
    found = Findings()
    if not any(mark in xml for mark in _ODS_MARKS):
        return found
    row, wanted = 0, False
    for event, element in ElementTree.iterparse(io.BytesIO(xml), ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            row, wanted = 0, element.get(f"{_TABLE}name") == sheet
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            rows = range(row, row := row + _count(element, "rows-repeated"))
            if wanted:
                _search_ods_row(element, rows, found)
            element.clear()
    return found


def _search_ods_row(element: ElementTree.Element, rows: range, found: Findings) -> None:
    """One element stands for several rows, or several cells, if they are alike."""
    column = 0
    for cell in element:
        columns = range(column, column := column + _count(cell, "columns-repeated"))
        height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
        places = ((i, j) for i in rows for j in columns)
        if cell.get(_ODS_ERROR) == "error":
            found.errors |= dict.fromkeys(places, "".join(cell.itertext()).strip())
        elif f"{_TABLE}formula" in cell.attrib and _ODS_TYPE not in cell.attrib and not len(cell):
            found.uncomputed += places
        elif height * width > 1:
            found.merged += (((i, j), (i + height - 1, j + width - 1)) for i, j in places)


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
