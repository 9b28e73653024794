"""Excel (.xlsx, .xls) and OpenDocument spreadsheets."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from typing import IO, Any

import msgspec
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from dbncli.data.column import number_text
from dbncli.data.dataset import Dataset
from dbncli.data.formats.isolation import converted
from dbncli.data.formats.sheets.markup import Findings, Place, Range, findings_in
from dbncli.data.formats.sheets.rows import table_from_rows
from dbncli.data.options import ReadOptions
from dbncli.errors import InputError
from dbncli.system.inputs import size_of
from dbncli.system.machine import require_memory


@dataclass(frozen=True)
class Sheet:
    rows: list[list[str]]  # They start at the sheet's row 1, and at its first column in use.
    notes: list[str]


def read_spreadsheet(
    file: IO[bytes], name: str, selector: str | None, options: ReadOptions
) -> Dataset:
    sheet = read_sheet(file, name, selector)
    for note in sheet.notes:
        options.note(f"{name}: {note}")
    return table_from_rows(sheet.rows, name, options, typed=True)


def read_sheet(file: IO[bytes], name: str, selector: str | None) -> Sheet:
    """The sheet that the selector names, or else the only visible one that has any cells."""

    def convert(result: IO[bytes]) -> None:
        result.write(msgspec.json.encode(_sheet(file, name, selector)))

    with converted(convert, name, size_of(file)) as result:
        return msgspec.json.decode(result.read(), type=Sheet)


def _sheet(file: IO[bytes], name: str, selector: str | None) -> Sheet:
    try:
        sheet, merged = _chosen(CalamineWorkbook.from_filelike(file), name, selector)
    except CalamineError as error:
        raise InputError(f"{name} cannot be read as a spreadsheet ({error}).") from error
    last_row, last_column = sheet.end or (0, 0)
    require_memory(40 * (last_row + 1) * (last_column + 1), f"Reading {name}")
    found = findings_in(file, name, sheet.name)
    cells: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [list(map(_text, row)) for row in cells]
    for i, row in enumerate(cells):
        if "" in rows[i]:
            found.errors |= {(i, j): c.value for j, c in enumerate(row) if isinstance(c, CellError)}
    for i, j in found.errors:
        if i <= last_row and j <= last_column:
            rows[i][j] = ""
    margin = sheet.start[1] if sheet.start else 0
    _spread(rows, merged + found.merged, margin)
    return Sheet([row[margin:] for row in rows], _notes(found))


def _chosen(
    book: CalamineWorkbook, name: str, selector: str | None
) -> tuple[CalamineSheet, list[Range]]:
    if selector is not None and selector not in book.sheet_names:
        raise InputError(f"{name} has no sheet {selector}; it has {', '.join(book.sheet_names)}.")
    worksheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    hidden = [each.name for each in worksheets if each.visible != SheetVisibleEnum.Visible]
    visible = [each.name for each in worksheets if each.name not in hidden]
    loaded = (_loaded(book, each) for each in (visible if selector is None else [selector]))
    filled = [(sheet, merged) for sheet, merged in loaded if sheet.height]
    if len(titles := [sheet.name for sheet, _ in filled]) > 1:
        raise InputError(
            f"{name} has several sheets ({', '.join(titles)}): choose one, as {name}:{titles[0]}."
        )
    if not filled and hidden and selector is None:
        raise InputError(
            f"{name} has no rows outside its hidden sheets ({', '.join(hidden)}). "
            f"To read one, name it, as {name}:{hidden[0]}."
        )
    if not filled:
        raise InputError(f"{name} has no rows.")
    return filled[0]


def _loaded(book: CalamineWorkbook, title: str) -> tuple[CalamineSheet, list[Range]]:
    try:
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
    except MergedCellsNotSupported:  # Those of an OpenDocument file are found in its XML.
        return book.get_sheet_by_name(title, load_merged_cells=False), []
    return sheet, sheet.merged_cell_ranges


def _text(cell: Any) -> str:
    cell = cell.total_seconds() if isinstance(cell, timedelta) else cell
    if isinstance(cell, float):
        return number_text(cell)
    return "" if isinstance(cell, CellError) else str(cell)


def _spread(rows: list[list[str]], merged: list[Range], margin: int) -> None:
    """Copy each merged range's value into all its cells, unless it is a title above the table."""
    height, width = len(rows), len(rows[0])
    # The table starts at the first row in which several cells, and at least half, are filled.
    enough = max(2, (width - margin) / 2)
    start = next((i for i, row in enumerate(rows) if width - row.count("") >= enough), 0)
    for (top, left), (bottom, right) in merged:
        is_title = bottom < start and left <= margin and right >= width - 1
        if top < height and left < width and not is_title:
            end = min(right + 1, width)
            for row in rows[top : bottom + 1]:
                row[left:end] = [rows[top][left]] * (end - left)


def _notes(found: Findings) -> list[str]:
    errors = ", ".join(sorted(set(found.errors.values())))
    advice = "Open the file in Excel or LibreOffice, recalculate it and save it."
    notes: list[tuple[Collection[Place], str]] = [
        (found.errors, f"Errors ({errors}) are read as missing values in {{}}."),
        (found.uncomputed, f"Formulas with no stored result are read as missing in {{}}. {advice}"),
        (found.zeroed, f"Formulas that seem never to have been computed hold 0 in {{}}. {advice}"),
    ]
    return [note.replace("{}", _cells_at(places)) for places, note in notes if places]


def _cells_at(places: Collection[Place]) -> str:
    row, column = min(places)
    letters = ""
    while column >= 0:
        letters, column = chr(65 + column % 26) + letters, column // 26 - 1
    first = f"{letters}{row + 1}"
    return f"cell {first}" if len(places) == 1 else f"{len(places):,} cells, first in {first}"
