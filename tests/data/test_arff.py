"""ARFF, as Weka reads it."""

import contextlib

import pytest

from dbncli.data.formats.arff import Arff, parse_arff
from dbncli.errors import InputError

HEADER = "@relation r\n@attribute a numeric\n@attribute y {no,yes}\n@data\n"
RICH = r"""% A comment
@RELATION 'a b'
@Attribute 'owner\'s age' REAL % in years
@attribute region{EU, NA, 'New York', '?'}
@attribute "free text" string
@attribute day date "yyyy-MM-dd HH:mm"

@DATA % the rows
1.50, NA, 'a, \'b\' 5%\n', "2024-01-31 12:00"
?,'?',"{",?
'-2e3','New York','',?
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_declarations_quotes_and_missing_values(newline):
    assert parse_arff(RICH.replace("\n", newline), "f") == Arff(
        ["owner's age", "region", "free text", "day"],
        ["numeric", "nominal", "string", "date"],
        [
            ["1.50", None, "-2e3"],
            ["NA", "?", "New York"],
            ["a, 'b' 5%\n", "{", ""],
            ["2024-01-31 12:00", None, None],
        ],
        [9, 10, 11],
        None,
    )


@pytest.mark.parametrize("row", ["1,no % it's checked", "1\tno", " 1  no", "1,no,", "1,,\tno"])
def test_separators_and_comments(row):
    assert parse_arff(HEADER + row, "f").columns == [["1"], ["no"]]


def test_only_ascii_separates():
    text = "@relation r\n@attribute s string\n@data\na\u00a0b\u2028c\n"
    assert parse_arff(text, "f").columns == [["a\u00a0b\u2028c"]]


def test_sparse_rows_and_weights():
    arff = parse_arff(HEADER + "1,yes,{2}\n{}\n{1 yes}, {0.5}\n{0 ?,1 'no'}\n", "f")
    assert arff.columns == [["1", "0", "0", None], ["yes", "no", "yes", "no"]]
    assert arff.weights == [2, 1, 0.5, 1]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("NA,no", "column a: NA is not a number"),
        ("1_0,no", "1_0 is not a number"),
        ("'?',no", "is not a number"),
        ("1,No", "column y: No is not among the declared values"),
        ("1,", "1 cells, not 2"),
        ("1,no,yes", "3 cells, not 2"),
        ("1,'no", "never closed"),
        ("1,}", "stray brace"),
        ("1,no,{-1}", "weight -1"),
        ("1,no,{NaN}", "weight NaN"),
        ("{2 no}", "index 2"),
        ("{1 no, 0 1}", "index 0"),
        ("{0 1", "not a whole sparse row"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(row, message):
    with pytest.raises(InputError, match=f"f, line 6.*{message}"):
        parse_arff(f"{HEADER}1,no\n{row}\n2,yes\n", "f")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("@relation r\n@attribute bag relational\n", "line 2: bag is a relational"),
        ("@relation r\n@attribute unit price real\n", "line 2: unit has the unknown type price"),
        ("@relation r\n@attribute y {a,\n", "line 2: end the values"),
        ("@relation r\n@attribute y\n", "line 2: give the attribute"),
        ("@relation r\n@attribute a real\n1\n", "line 3 is not a declaration"),
        ("@relation r\n", "no @data"),
        (HEADER, "no rows"),
    ],
)
def test_a_bad_header_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_arff(text, "f")


def test_damaged_files_are_read_or_refused(rng):
    marks = [*"{}'\"\\%,?@ \t\n\r\0²9-", ""]
    for _ in range(2000):
        text = list(RICH + "{0 1, 2 x}, {2}\n")
        for place in rng.integers(len(text), size=2):
            text[place] = marks[rng.integers(len(marks))]
        with contextlib.suppress(InputError):
            arff = parse_arff("".join(text), "f")
            assert {len(column) for column in arff.columns} == {len(arff.lines)}
