"""One record in, one row out: nothing that is a record is skipped, and what is skipped is named."""

import bz2
import gzip
import io
import lzma
import zipfile

import pytest

from dbncli.data.fields.settling import settle
from dbncli.errors import InputError

BODY = "".join(f"s{i},{i * 7 % 13}.5,{i * 5 % 11}.25\n" for i in range(12))
CLEAN = "id,lead,zinc\n" + BODY
NAMES = ["id", "lead", "zinc"]


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize(
    ("text", "skipped"),
    [
        ("Bench run\n\n" + CLEAN, "line 1 (a title or comment)"),
        ("Run,Run,\n" + CLEAN, "line 1 (a title or comment)"),
        ("Rate,100\nUnit,N,V\nStep,0.1,0.1\n--end--\n" + CLEAN, "lines 1-4 (a title or comment)"),
        ("Operator,Ann,Lab\n\n" + CLEAN, "line 1 (a title or comment)"),
        (f"TOA5,hill,E71\nid,lead,zinc\nTS,V,V\n,Min,Avg\n{BODY}", "lines 3-4 (units or further"),
        (f"id,lead,zinc\n,1,V\n{BODY}", "line 2 (units or further names)"),
        (f"id,lead,zinc\n,ppm,ppm\n{BODY}", "line 2 (units or further names)"),
        (CLEAN.replace("s3,", ",,\n,,\ns3,") + ",,\n", "lines 5-6, 16 (empty)"),
        (CLEAN.replace("s3,", "\ns3,"), "line 5 (empty)"),
        (CLEAN.replace("s3,", "# a remark\ns3,"), "line 5 (a title or comment)"),
        (CLEAN.replace("s3,", "id,lead,zinc\ns3,"), "line 5 (the header again)"),
    ],
)
@pytest.mark.parametrize("later", [False, True])
def test_lines_that_are_no_records_are_skipped_and_named(read, rows, text, skipped, later):
    clean, notes = read(CLEAN), []
    data = read(text, note=notes.append, schema=settle(clean) if later else None)
    assert (data.names, rows(data)) == (NAMES, rows(clean))
    assert skipped in " ".join(notes)


def test_a_clean_file_needs_no_note(read):
    read(CLEAN + "\n\n", note=pytest.fail)


@pytest.mark.parametrize(
    "first", ["w1,ND,ND", "w1,lost,spilt", ",<LOD,<LOD", "Ann,,", "#1,0.5,0.5", ",inf,-inf"]
)
@pytest.mark.parametrize("header", ["", "id,lead,zinc\n"])
def test_an_odd_first_record_is_a_record(read, first, header):
    schema = settle(read(CLEAN), numeric=[1, 2])
    if header or "lost" not in first:  # with no header above it, that row might be one
        data = read(f"{header}{first}\n{BODY}", schema=schema)
        assert [data.column(i).cells()[0] for i in range(3)] == first.split(",")
        assert len(data) == 13


def test_a_model_without_names_takes_no_numbers_for_a_header(read):
    schema = settle(read("7,250,3\n90,2,14\n55,80,1\n"))
    assert len(read("300,400,500\n69,1,20\n19,200,3\n", schema=schema)) == 3
    assert len(read("0,1,2\n6.5,1.5,2.5\n", schema=schema)) == 1  # but pandas writes this one


def test_pandas_header_of_two_levels(read, rows):
    data = read(",a,a,b\n,x,y,x\nday,,,\n" + "".join(f"d{i},1.5,{i},3\n" for i in range(9)))
    assert (data.names, len(data)) == (["day", "a x", "a y", "b x"], 9)


def test_a_series_with_an_index_of_text(read):
    assert read(",a\nS0,0.12\nS1,-0.13\nS2,0.64\n").names == ["unnamed1", "a"]


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("a,,c", "1,,1", "2,5,3"),
        ('"a","b","c"', '"7",1.5,2.5,', '"8",1,2,3'),
        ("x,,y,", "1,2,3,4", "5,6,7,8"),
    ],
)
def test_one_row_with_unnamed_columns_is_read_as_among_others(read, header, first, second):
    whole = read(f"{header}\n{first}\n{second}\n")
    assert len(whole) == 2
    assert read(f"{header}\n{first}\n", schema=settle(whole)).names == whole.names


def test_one_stray_decimal_comma_divides_no_other_column(read, rows):
    schema = settle(read('a,b\n5.5,"1,234"\n'))
    with pytest.raises(InputError, match="--decimal"):
        rows(read('a,b\n5,"1,234"\n"6,5","2,500"\n', schema=schema))


def test_empty_rows_are_missing_samples_wherever_a_block_ends(read, monkeypatch):
    text = "a,b\n" + ("1,2\n3,5\n" * 3 + ",\n" * 4) * 40
    monkeypatch.setattr("dbncli.system.inputs.CHUNK_BYTES", 101)
    assert len(read(text, window="1")) == 40 * 10 - 4


def test_a_last_record_may_be_called_total(read):
    assert len(read("firm,x\nShell,0.5\nBP,0.2\nTotal,0.3\n")) == 3


def test_points_that_may_mark_thousands_are_not_guessed(read, rows):
    text = "a;b\n850 €;3\n1.048 €;5\n12.300 €;9\n"
    for each in (text, text.replace(" €", "")):
        with pytest.raises(InputError, match="--decimal"):
            rows(read(each))
    assert rows(read(text, decimal=","))[1] == rows(read(text + "1.000,5;1\n"))[1] == (1048, 5)
    with pytest.raises(InputError, match="--decimal"):
        rows(read("a;b\n5,123;1.234\n", schema=settle(read("a,b\n5.1,1200\n"))))


def test_a_last_name_with_no_cells(read):
    notes = []
    assert read("a\tb\tRemark\n1\t2\n3\t4\n", note=notes.append).names == ["a", "b"]
    assert "Remark" in notes[0]


def test_skip_lines_is_the_way_on_where_settings_look_like_records(read, rows):
    text = "x,1,2\ny,3,4\nz,5,6\n" + CLEAN
    with pytest.raises(InputError, match="--skip-lines"):
        rows(read(text))
    assert rows(read(text, skip_lines=3)) == rows(read(CLEAN))
    assert read(text, skip_lines=3).origin.line_of(0) == "line 5"


def test_a_header_that_does_not_fit_names_a_way_on(read):
    text = "unit price age\n1 2\n3 4\n"
    with pytest.raises(InputError, match="--skip-lines 1 --no-header"):
        read(text)
    assert len(read(text, skip_lines=1, header=False)) == 2


@pytest.mark.parametrize("line", ["#2,0.5", "#4,0.7,0.6,9"])
def test_a_ragged_record_is_not_a_comment(read, line):
    with pytest.raises(InputError, match="line 14 has"):
        read(f"{CLEAN}{line}\n")


def test_stray_quotes_swallow_no_records(read, rows):
    remarks = ["fine", '"urgent', "fine", '"so" it goes', 'pipe 5"', "fine"]
    lines = [f"{i}.5\t{remark}\n" for i, remark in enumerate(remarks)]
    assert [row[1] for row in rows(read("x\tremark\n" + "".join(lines)))] == remarks
    del lines[3]
    with pytest.raises(InputError, match="line 3: a quote is never closed"):
        read("x,remark\n" + "".join(lines).replace("\t", ","))


def test_quoted_cells_keep_their_lines_and_quotes(read, rows):
    text = 'x,"the\naddress"\n1.5,"Main St\nSpringfield, IL"\n2.5,"5"", wide"\n3.5,"C:\\"\n'
    data = read(text)
    assert data.names == ["x", "the\naddress"] and data.origin.line_of(1) == "line 5"
    assert [row[1] for row in rows(data)] == ["Main St\nSpringfield, IL", '5", wide', "C:\\"]
    with pytest.raises(InputError, match="line 5 writes a quote as"):
        read(text.replace('5""', '5\\"'))


@pytest.mark.parametrize("word", ["≥65", "£", "£££", "€5", "Ã©", "日本"])
@pytest.mark.parametrize("count", [1, 3, 300])
def test_valid_utf8_is_utf8(read, word, count):
    data = read("x,c\n" + f"1,{word}\n" * count, note=pytest.fail)
    assert set(data.column(1).cells()) == {word}


def test_windows_1252_is_read_and_named(read):
    notes = []
    assert read("x,c\n1,café\n".encode("cp1252"), note=notes.append).column(1).words == ["café"]
    assert "windows-1252" in notes[0]


@pytest.mark.parametrize(
    "pack",
    [
        bz2.compress,
        lzma.compress,
        lambda content: zipped(**{"t.csv": content, "__MACOSX/._t.csv": b"x"}),
        lambda content: zipped(**{"t.csv.gz": gzip.compress(content)}),
    ],
)
def test_compressed_files(read, rows, pack):
    packed = pack(CLEAN.encode())
    assert rows(read(packed)) == rows(read(CLEAN))
    with pytest.raises(InputError, match="truncated or damaged"):
        read(packed[: len(packed) // 2])


def test_a_zip_of_several_files_is_refused(read):
    with pytest.raises(InputError, match="zip of 2 files"):
        read(zipped(a=CLEAN, b=CLEAN))


@pytest.mark.parametrize("name", ["PAR1", "BZh9", "PK"])
def test_a_header_may_begin_like_a_binary_format(read, name):
    assert read(f"{name},b\n1,2\n").names == [name, "b"]
