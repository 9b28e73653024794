"""The cells of Excel and OpenDocument sheets, as text."""

import contextlib
import io
import re
import zipfile

import openpyxl
import pytest

from dbncli.data.formats.sheets.workbook import Sheet, read_sheet
from dbncli.errors import InputError


def xlsx(rows, merged=(), hidden=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    for state in hidden:
        sheet = book.create_sheet(state, 0)
        sheet.append([state, "=1+1"])
        sheet.sheet_state = state
    book.active = len(hidden)
    book.save(file := io.BytesIO())
    return file.getvalue()


def members(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def ods(*rows):
    spaces = " ".join(
        f'xmlns:{space}="urn:oasis:names:tc:opendocument:xmlns:{space}:1.0"'
        for space in ("office", "table", "text")
    )
    calc = "urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f'<office:document-content {spaces} xmlns:calcext="{calc}"><office:body>'
            f'<office:spreadsheet><table:table table:name="one">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        }
    )


def cell(text, attributes=""):
    start = f'<table:table-cell office:value-type="string" {attributes}>'
    return f"{start}<text:p>{text}</text:p></table:table-cell>"


ODS = ods(
    cell("a", 'table:number-columns-repeated="2"') + cell("site"),
    cell("1") + cell("2") + cell("p", 'table:number-rows-spanned="2"'),
    cell("3") + cell("#N/A", 'calcext:value-type="error"') + "<table:covered-table-cell/>",
    '<table:table-cell table:formula="of:=1+1"/>' + cell("4") + cell("q"),
)


def parsed(content, selector=None):
    return read_sheet(io.BytesIO(content), "f", selector)


def test_numbers_are_their_shortest_text_and_rows_keep_their_places():
    content = xlsx([[], [None, 400.125, 2.0, -0.1, 1e-7, 1e22, "1.50", True]])
    numbers = ["400.125", "2", "-0.1", "1e-07", "1e+22", "1.50", "True"]
    assert parsed(content) == Sheet([[""] * 7, numbers], [])


def test_merged_cells_hold_their_value_but_a_title_stays_one_cell():
    rows = [["Report"], ["size", None, "site"], ["w", "h"], [1, 2, "p"], [3, 4], [5]]
    merged = ["B1:F1", "B2:C2", "D2:D3", "D4:D5", "B6:D6", "H9:I9"]
    assert parsed(xlsx([[None, *row] for row in rows], merged)).rows == [
        ["Report", "", ""],
        ["size", "size", "site"],
        ["w", "h", "site"],
        ["1", "2", "p"],
        ["3", "4", "p"],
        ["5", "5", "5"],
    ]


def test_errors_are_empty_and_named():
    content = xlsx([[None] * 26 + row for row in [["a", "b"], [1, "#N/A"], ["#DIV/0!", 2]]])
    assert parsed(content) == Sheet(
        [["a", "b"], ["1", ""], ["", "2"]],
        ["Errors (#DIV/0!, #N/A) are read as missing values in 2 cells, first in AB2."],
    )


@pytest.mark.parametrize(
    ("stored", "text", "note"),
    [
        ("><f>A2</f><v/>", "", "no stored result are read as missing in cell B2"),
        ("><f>A2</f>", "", "no stored result are read as missing in cell B2"),
        ("><f>A2</f><v>0</v>", "0", "never to have been computed hold 0 in cell B2"),
        ("><f>A2</f><v>0.5</v>", "0.5", None),
        (' t="str"><f>""</f><v></v>', "", None),
    ],
)
def test_formulas(stored, text, note):
    parts = members(xlsx([["a", "b"], [1, "=A2"]], hidden=["hidden"]))
    path = "xl/worksheets/sheet2.xml"
    parts[path] = re.sub(rb'(?<=<c r="B2").*?(?=</c>)', stored.encode(), parts[path])
    sheet = parsed(zipped(parts))
    assert sheet.rows[1] == ["1", text]
    assert [note in each for each in sheet.notes] == ([True] if note else [])


def test_hidden_sheets_count_only_by_name():
    content = xlsx([["a"], [1]], hidden=["hidden", "veryHidden"])
    assert parsed(content) == Sheet([["a"], ["1"]], [])
    assert parsed(content, "veryHidden").rows[0][0] == "veryHidden"
    with pytest.raises(InputError, match=r"hidden sheets \(hidden\).*f:hidden"):
        parsed(xlsx([], hidden=["hidden"]))


def test_opendocument_has_merged_cells_errors_and_formulas_too():
    sheet = parsed(ODS)
    assert sheet.rows == [["a", "a", "site"], ["1", "2", "p"], ["3", "", "p"], ["", "4", "q"]]
    errors, formulas = sheet.notes
    assert "#N/A" in errors and "cell B3" in errors and "cell A4" in formulas


@pytest.mark.parametrize("kind", ["xlsx", "ods"])
def test_damaged_sheets_are_read_or_refused(rng, kind):
    """The XML is damaged before it is zipped, since a checksum would otherwise refuse them all."""
    whole = xlsx([["a", "b"], ["#REF!", "=A2"], [1]], ["A3:B3"]) if kind == "xlsx" else ODS
    path = "xl/worksheets/sheet1.xml" if kind == "xlsx" else "content.xml"
    for _ in range(40):
        parts = members(whole)
        xml = bytearray(parts[path])
        xml[rng.integers(len(xml) // 3, len(xml))] = rng.choice(list(b'09AZ<>/"-\xff'))
        with contextlib.suppress(InputError):
            assert len({len(row) for row in parsed(zipped(parts | {path: bytes(xml)})).rows}) == 1
