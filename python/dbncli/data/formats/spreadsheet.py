"""Excel (.xlsx, .xls) and OpenDocument spreadsheets."""

from typing import IO, Any

import msgspec
from python_calamine import CalamineError, CalamineWorkbook

from dbncli.data.column import number_text
from dbncli.data.dataset import Dataset
from dbncli.data.formats.isolation import converted
from dbncli.data.options import ReadOptions
from dbncli.data.table import table_from_rows
from dbncli.errors import InputError
from dbncli.files import size_of
from dbncli.machine import require_memory


def read_spreadsheet(
    file: IO[bytes], name: str, selector: str | None, options: ReadOptions
) -> Dataset:
    def convert(result: IO[bytes]) -> None:
        result.write(msgspec.json.encode(_rows(file, name, selector)))

    with converted(convert, name, size_of(file)) as result:
        return table_from_rows(msgspec.json.decode(result.read()), name, options)


def _rows(file: IO[bytes], name: str, selector: str | None) -> list[list[str]]:
    try:
        book = CalamineWorkbook.from_filelike(file)
        wanted = [each for each in book.sheet_names if selector in (None, each)]
        sheets = {each: book.get_sheet_by_name(each) for each in wanted}
    except CalamineError as error:
        raise InputError(f"{name} cannot be read as a spreadsheet ({error}).") from error
    if not sheets:
        raise InputError(f"{name} has no sheet {selector}; it has {', '.join(book.sheet_names)}.")
    filled = [each for each, sheet in sheets.items() if sheet.height]
    if len(filled) > 1:
        raise InputError(
            f"{name} has several sheets ({', '.join(filled)}): choose one, as {name}:{filled[0]}."
        )
    if not filled:
        raise InputError(f"{name} has no rows.")
    sheet = sheets[filled[0]]
    margin = sheet.start[1] if sheet.start else 0
    rows, columns = sheet.end or (0, 0)
    require_memory(40 * (rows + 1) * (columns + 1), f"Reading {name}")
    return [list(map(_text, row[margin:])) for row in sheet.to_python(skip_empty_area=False)]


def _text(cell: Any) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = number_text(cell)
    # A fourth decimal shows that the point does not mark thousands.
    return text + "0" if text[-4:-3] == "." and "e" not in text else text
