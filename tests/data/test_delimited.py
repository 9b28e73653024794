"""CSV and its relatives, as people save and type them."""

import gzip
import os
import sys

import pytest

from dbncli.errors import InputError

NAMES = ["unit price", "city", "age"]
ROWS = [(1000.25 + 7 * i, ["Zürich", "New York"][i % 2], i * 7 % 11 - 3) for i in range(30)]


def table(separator=",", number=str, text=str):
    lines = [map(text, NAMES), *([number(a), text(b), str(c)] for a, b, c in ROWS)]
    return "".join(separator.join(line) + "\n" for line in lines)


def quoted(text):
    return f'"{text}"'


CLEAN = table()
HEADER, BODY = CLEAN.split("\n", 1)
SPELLINGS = {
    "clean": CLEAN,
    "tabs": table("\t"),
    "bars": table("|"),
    "spaces": table("   ", text=quoted),
    "padded": table(" , "),
    "padded quotes": table(", ", text=quoted),
    "decimal commas": table(";", lambda x: str(x).replace(".", ",")),
    "quoted decimal commas": table(",", lambda x: quoted(str(x).replace(".", ","))),
    "currency": table(",", lambda x: f'"${x:,.2f}"'),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "blank lines": CLEAN.replace("\n", "\n\n,,\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "title": "Prices\n\n" + CLEAN,
    "padded title": "Prices,,\n,,\n" + CLEAN,
    "comments": "# by me, on Monday, at noon, in haste, sorry\n" + CLEAN + "# end\n",
    "units": f"{HEADER}\nCHF,,years\n{BODY}",
    "one unit": f"{HEADER}\n$,,-\n{BODY}",
    "gzip": gzip.compress(CLEAN.encode()),
    **{name: CLEAN.encode(name) for name in ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"]},
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_table(read, rows, spelling):
    data = read(SPELLINGS[spelling])
    assert (data.names, rows(data)) == (NAMES, ROWS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('a,b\n"x\ny",1\n"say ""z""",2\n', [("x\ny", 1), ('say "z"', 2)]),
        ("a,b\n(1.5),5%\n2.5-,50%\n", [(-1.5, 0.05), (-2.5, 0.5)]),
        ("a,b\nNA,1\n2,?\n3,\n", [(None, 1), (2, None), (3, None)]),
        ("a,b\n'=x,1\n'y,2\n", [("=x", 1), ("'y", 2)]),
        ("id,b\n#1,2\n#2,3\n", [("#1", 2), ("#2", 3)]),
        ("PK,b\n1,2\n", [(1, 2)]),
        ("a,b,c\nbob,,\nal,1,2\nal,3,4\n", [("bob", None, None), ("al", 1, 2), ("al", 3, 4)]),
        ("a,b\n1,2\na,b\n3,4\n5,6\n7,8\n", [(1, 2), (3, 4), (5, 6), (7, 8)]),
        ("city\nNew York\nSan Jose\n", [("New York",), ("San Jose",)]),
        ("x\n1,5\n2,25\n3,5\n", [(1.5,), (2.25,), (3.5,)]),
        ("1,5 2,5\n3,5 4,25\n", [(1.5, 2.5), (3.5, 4.25)]),
        ("1,2,\n3,4,\n", [(1, 2), (3, 4)]),
        ("name,v\n°C,826\n".encode("cp1252"), [("°C", 826)]),
    ],
)
def test_cells(read, rows, text, expected):
    assert rows(read(text)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "1,Zür", "line 32 has 2 cells"),
        (f"{HEADER}\n1,Bern\n{BODY}", "line 2 has 2 cells"),
        ("1,2\n" + "1,2,3\n" * 9, "line 1 has 2 cells"),
        ("a,b,c\n1,2,3\n4,5", "line 3 has 2 cells"),
        (f"{HEADER}\noops,Bern,3\n{BODY}", "line 2, column unit price: 'oops'"),
        (f"{HEADER}\n#DIV/0!,Bern,#REF!\n{BODY}", "line 2, column unit price: '#DIV/0!'"),
        ("a,b\nx,oops\n" + "y,2\n" * 9, "line 2, column b: 'oops'"),
        ("oops,2\n" + "1,2\n" * 9, "line 1, column 1: 'oops'"),
        ('a,b\n"x\ny",1\n\nz,2\nz,3\nz,oops\nz,4\n', "line 7, column b: 'oops'"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3: a quote is never closed"),
        ("a;b\n1,234;5\n2,500;6\n", "line 2, column a: .*--decimal"),
        (CLEAN + "Total,,99\n", "line 32 holds totals"),
        (HEADER + "\n", "no rows"),
        (",,\n,,\n", "no rows"),
        ('{"a": 1, "b": 2}\n', "JSON"),
    ],
)
def test_refusals_name_the_place_and_the_cause(read, rows, text, message):
    with pytest.raises(InputError, match=message):
        rows(read(text))


@pytest.mark.parametrize(("mark", "first"), [(",", 1.234), (".", 1234)])
def test_decimal_settles_a_doubt(read, rows, mark, first):
    assert rows(read("a;b\n1,234;5\n2,500;6\n", decimal=mark))[0] == (first, 5)


def test_encoding(read, rows):
    assert rows(read("a,b\nŁódź,1\n".encode("cp1250"), encoding="cp1250")) == [("Łódź", 1)]
    assert read("\ufeffa,b\n1,2\n", encoding="utf-8").names == ["a", "b"]
    with pytest.raises(InputError, match="no such encoding"):
        read(CLEAN, encoding="klingon")
    with pytest.raises(InputError, match="not text in ascii"):
        read(CLEAN, encoding="ascii")


@pytest.mark.parametrize("top", ["gene,s1,s2", ",s1,s2", "s1,s2", "Study 4\ngene,s1,s2"])
def test_transpose(read, rows, top):
    data = read(f"{top}\na,1,2\nb,4,3\nc,0,9\n", transpose=True)
    assert (data.names[1:], rows(data)) == (["a", "b", "c"], [("s1", 1, 4, 0), ("s2", 2, 3, 9)])


def test_transpose_refuses_a_cut_line(read):
    with pytest.raises(InputError, match="row 3 has 2 cells"):
        read("1,2,3\n4,5,6\n7,8", transpose=True)


def test_gzip_on_standard_input(read, rows, monkeypatch):
    reader, writer = os.pipe()
    os.write(writer, SPELLINGS["gzip"])
    os.close(writer)
    monkeypatch.setattr(sys, "stdin", os.fdopen(reader))
    assert rows(read(source="-")) == ROWS


@pytest.mark.parametrize("header", ["", "class\n"])
@pytest.mark.parametrize("labels", [["3", "1", "3"], ["New York", "San Jose", "New York"]])
def test_labels_in_a_text_file(read, tmp_path, header, labels):
    (tmp_path / "y").write_text(header + "\n".join(labels))
    (column,) = read("1,2\n3,4\n5,6\n", labels="y").choices.labels.values()
    texts, places = column.texts()
    assert [texts[place] for place in places] == labels
    with pytest.raises(InputError, match="has 5 rows, but y has"):
        read("1,2\n" * 5, labels="y")
