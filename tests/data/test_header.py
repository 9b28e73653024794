"""Whether the first row names the columns."""

import numpy as np
import pytest

from dbncli.data.schema import Field, Schema


def schema_with(names):
    """That of a model whose training data had these names, or none."""
    return None if names is None else Schema([Field(name) for name in names or [None] * 2])


def numbers(width, count=30):
    values = np.random.default_rng(0).normal(size=(count, width)).round(2)
    return "".join(",".join(map(str, row)) + "\n" for row in values)


@pytest.mark.parametrize(
    "header",
    [
        "0,1,2",
        "0,1,2,label",
        ",0,1,2",
        "1990,1995,2005",
        "code,2019,2020",
        "y,400.5,402.5,404.5",
        "4000,3998,3996,3994,fat",
        "1.1,1.9,3.2,4,5.1,6,7.3,8,9.2,9.9",
    ],
)
def test_numbers_as_names(read, header):
    names = [name or "unnamed1" for name in header.split(",")]
    data = read(f"{header}\n{numbers(len(names))}")
    assert (data.names, len(data)) == (names, 30)


@pytest.mark.parametrize(
    "text",
    [
        "0,1,2\n",
        "1,2,3\n" + numbers(3),
        "0,0,0,0,0,0\n" + numbers(6),
        "1901,1980\n1950,1999\n",
        "0,1,2\n3,1,0\n0,1,2\n",
    ],
)
def test_orderly_data_is_not_a_header(read, text):
    data = read(text)
    assert (data.names, len(data)) == (None, text.count("\n"))


@pytest.mark.parametrize(
    ("text", "trained_with", "names", "count"),
    [
        ("1.5,red\n", ("a", "b"), None, 1),
        ("red,big\n", ("a", "b"), None, 1),
        ("red,big\n", (), None, 1),
        ("red,big\nblue,small\n", ("a", "b"), None, 2),
        ("red,big\nblue,small\n", (), None, 2),
        ("B,A\nred,big\n", ("a", "b"), ["B", "A"], 1),
        ("a,typo\nred,big\n", ("a", "b"), ["a", "typo"], 1),
        ("a,b\nNA,big\n", ("a", "b"), ["a", "b"], 1),
        ("a,b\n1.5,red\n", (), ["a", "b"], 1),
        ("a,b\n" + "red,big\nblue,small\n" * 10, (), ["a", "b"], 20),
        ("a\nred\n", ("a",), ["a"], 1),
        ("7\n", ("a",), None, 1),
        ("5,3\n1,2\n", ("3", "5"), ["5", "3"], 1),
        ("a,b\nred,big\nred,small\n", None, ["a", "b"], 2),
        ("red,big\nred,small\n", None, None, 2),
    ],
)
def test_small_tables_and_tables_of_text(read, text, trained_with, names, count):
    data = read(text, schema=schema_with(trained_with))
    assert (data.names, len(data)) == (names, count)


def test_an_empty_last_column_may_be_a_models_missing_input(read, rows):
    assert rows(read("1,2,\n", schema=schema_with(()))) == [(1, 2, None)]


def test_the_user_has_the_last_word(read):
    assert read("5,3\n1,2\n", header=True).names == ["5", "3"]
    assert len(read("0,1,2\n" + numbers(3), header=False)) == 31


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("# a b\n1 2\n3 4\n", ["a", "b"]),
        ("# made by a script of mine\n1 2\n3 4\n5 6\n", None),
        ('"a" "b"\n"r1" 1 2\n"r2" 3 4\n', ["unnamed1", "a", "b"]),
        ("a,a,\n1,2,3\n", ["a", "a.1", "unnamed3"]),
    ],
)
def test_names(read, text, names):
    assert read(text).names == names
