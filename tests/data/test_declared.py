"""What Parquet, ARFF and libsvm declare is taken as it is."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from dbncli.data.dataset import Dataset
from dbncli.data.fields.settling import settle
from dbncli.errors import InputError
from dbncli.model.tasks import Classes

COUNT = 60
X = np.random.default_rng(0).normal(size=COUNT).round(2)


def thrice(*values):
    return list(values) * (COUNT // 3)


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (thrice("01234", "60601", "99999"), ["01234", "60601", "99999"]),
        (thrice("2E3", "7", "1.10"), ["1.10", "2E3", "7"]),
        (thrice("NA", "EU", "null"), ["EU", "NA", "null"]),
        (pd.Categorical(thrice(205, 999, 7)), ["205", "7", "999"]),
        (pd.PeriodIndex(thrice("2020", "2021", "1969"), freq="Y"), ["1969", "2020", "2021"]),
    ],
)
def test_declared_text_and_categories_are_codes(read, cells, categories):
    pd.DataFrame({"c": cells, "x": [None, *X[1:]]}).to_parquet("data")
    assert settle(read()).fields[0].categories == categories


def test_an_index_and_records_are_left_out(read):
    times = np.arange(COUNT).astype("datetime64[ns]")
    frame = pd.DataFrame({"x": X, "when": times, "key": X[::-1]}).set_index("key")
    table = pa.Table.from_pandas(frame).append_column(
        "r", pa.StructArray.from_arrays([times], ["t"])
    )
    pyarrow.parquet.write_table(table, "data")
    assert [each.kind for each in settle(read()).fields] == [
        "number",
        "time",
        "identifier",
        "nested",
    ]


def test_a_list_of_numbers_is_columns(read, rows):
    pyarrow.parquet.write_table(pa.table({"e": [[1.5, 2], None, [3, 4]], "y": [1, 0, 1]}), "data")
    data = read(ignore="e")
    assert (data.names, data.choices.ignored) == (["e[1]", "e[2]", "y"], (0, 1))
    assert rows(read()) == [(1.5, 2, 1), (None, None, 0), (3, 4, 1)]


def test_a_partitioned_data_set_has_its_partition_column(read, rows, tmp_path):
    frame = pd.DataFrame({"x": X[:6], "site": list("pppqqq"), "year": ["01"] * 4 + ["1"] * 2})
    frame.to_parquet("set", partition_cols=["site", "year"])
    (tmp_path / "set/_SUCCESS").touch()
    (tmp_path / "set/_temporary").mkdir()
    frame.to_parquet("set/_temporary/part.parquet")
    assert rows(read(source="set")) == [(x, site, str(year)) for x, site, year in frame.to_numpy()]


def test_arff_classes_and_weights(read):
    head = "@relation r\n@attribute a numeric\n@attribute y {NA,EU,Eu}\n@data\n"
    data = read(head + "?,NA,{3}\n2,EU\n3,Eu,{2}\n4,?,{2}\n", target="y")
    assert Classes.fit(data).classes == ["EU", "Eu", "NA"]
    assert data.choices.weights.tolist() == [1.5, 0.5, 1, 1]


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("# Column indices are zero-based\n1 1:5 2:6\n", [0, 5, 6, 0]),
        ("# Column indices are one-based\n1 1:5 2:6\n", [5, 6, 0, 0]),
        ("1 1:5 2:6\n1 0:1\n", [0, 5, 6, 0]),
        ("1 1:5 2:6\n1 4:1\n", [5, 6, 0, 0]),
        ("1 1:5 2:6\n", None),
    ],
)
def test_libsvm_for_a_model_of_an_array(read, text, row):
    schema = settle(Dataset.from_array(np.eye(4)))
    if row is None:
        with pytest.raises(InputError, match="# Column indices are zero-based"):
            read(text, schema=schema)
    else:
        assert read(text, schema=schema).content.values.toarray()[0].tolist() == row


def test_a_later_libsvm_file_counts_as_training_did(read):
    schema, notes = settle(read("1 0:1 2:2\n")), []
    later = read("1 1:5 7:6\n", schema=schema, note=notes.append)
    assert later.content.values.toarray().tolist() == [[0, 5, 0]] and "dropped" in notes[0]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("data", "1 1:nan 2:3\n0 1:4\n", [(None, 3), (4, 0)]),
        ("data", "1:2 2:3\n2:4\n", [(2, 3), (0, 4)]),
        ("x.svm", "2:3\n1:4\n", [(0, 3), (4, 0)]),
        ("x.csv", "12:30\n12:30\n", [("12:30",), ("12:30",)]),
        ("data", ";remark\n>a\n?C~\n>b\nAC.\n", [("a", None, "C", "-"), ("b", "A", "C", "-")]),
    ],
)
def test_text_formats_are_recognised(read, rows, tmp_path, name, text, expected):
    (tmp_path / name).write_text(text)
    assert rows(read(source=name)) == expected


def test_several_libsvm_labels_are_named_as_the_cause(read):
    with pytest.raises(InputError, match="line 1 has several labels"):
        read("0,2 1:1 2:1\n")
