"""Each format other than CSV, whole and damaged."""

import contextlib
import datetime
import decimal
import gzip
import io

import h5py
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
import scipy.io
import scipy.sparse

from dbncli.errors import InputError

X = np.array([[1.5, 0, 2], [0, 0, 3], [4, 5, 0], [0, 6, 0]])
ROWS = list(map(tuple, X))
Y = np.array([1, 0, 2, 1])
ARFF = """% A comment
@RELATION r
@attribute 'unit price' numeric
@attribute city {'New York', Bern}
@attribute grade {1,2}
@data
1.5, 'New York', 1
?,Bern,2
"""
LIBSVM = "1 1:1.5 3:2\n0 3:3 # note\n2 1:4 2:5\n1 2:6\n"
FASTA = ">one\nAC\ng-\n>two\nA.GT\n"


def saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def parquet(**columns):
    return saved(lambda file: pyarrow.parquet.write_table(pa.table(columns), file))


def mat5(**arrays):
    return saved(lambda file: scipy.io.savemat(file, arrays, do_compression=True))


def mat73(**arrays):
    def save(file):
        with h5py.File(file, "w", userblock_size=512) as root:
            for key, array in arrays.items():
                if scipy.sparse.issparse(array):
                    group = root.create_group(key)
                    group.attrs["MATLAB_sparse"] = np.uint64(array.shape[0])
                    group["data"] = array.data
                    group["ir"], group["jc"] = np.uint64(array.indices), np.uint64(array.indptr)
                else:
                    root[key] = np.atleast_2d(array).T

    return b"MATLAB 7.3 MAT-file".ljust(512) + saved(save)[512:]


def sparse_npz(kind):
    return saved(lambda file: scipy.sparse.save_npz(file, scipy.sparse.coo_array(X).asformat(kind)))


MATRICES = {
    "npy": saved(lambda file: np.save(file, X)),
    "npz": saved(lambda file: np.savez(file, X=X, y=Y)),
    "mat5": mat5(X=X, y=Y, rate=0.1),
    "mat73": mat73(X=X, y=Y),
    "sparse mat5": mat5(X=scipy.sparse.csc_array(X), y=Y),
    "sparse mat73": mat73(X=scipy.sparse.csc_array(X), y=Y),
    **{f"sparse {kind}": sparse_npz(kind) for kind in ["csr", "csc", "coo"]},
    "sparse libsvm": LIBSVM.encode(),
    "idx": b"\0\0\x0e\2\0\0\0\4\0\0\0\3" + X.astype(">f8").tobytes(),
    "parquet": parquet(a=X[:, 0], b=X[:, 1], c=X[:, 2]),
    "xlsx": workbook(one=[["a", "b", "c"], *ROWS]),
    "csv": saved(lambda file: np.savetxt(file, X, "%g", ",", header="a,b,c", comments="")),
}
FILES = MATRICES | {"arff": ARFF.encode(), "fasta": FASTA.encode()}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kind", MATRICES)
def test_every_format_gives_the_same_matrix(read, rows, kind, pack):
    data = read(pack(MATRICES[kind]))
    assert (rows(data), data.is_sparse) == (ROWS, "sparse" in kind)
    if kind.endswith(("npz", "mat5", "mat73", "libsvm")):
        assert data.choices.labels["y"].numbers.tolist() == Y.tolist()


@pytest.mark.parametrize(
    "content",
    [
        saved(lambda file: np.save(file, X.T)),
        mat5(X=X.T, y=Y),
        mat73(X=scipy.sparse.csc_array(X.T), y=Y),
        workbook(one=[["Study"], *X.T.tolist()]),
    ],
    ids=["npy", "mat5", "mat73", "xlsx"],
)
def test_transpose(read, rows, content):
    assert rows(read(content, transpose=True)) == ROWS


def test_labels_show_that_a_matrix_needs_transposing(read):
    with pytest.raises(InputError, match="--transpose"):
        read(mat5(X=X.T, y=Y))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_arff_and_fasta(read, rows, newline):
    data = read(ARFF.replace("\n", newline))
    assert data.names == ["unit price", "city", "grade"]
    assert rows(data) == [(1.5, "New York", "1"), (None, "Bern", "2")]
    assert rows(read(FASTA.replace("\n", newline))) == [("one", *"ACG-"), ("two", *"A-GT")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF + "1,Bern\n", "line 9 has 2 cells"),
        (FASTA + ">three\nAC\n", "three.*aligned"),
        (LIBSVM + "1 2:\n", "line 5"),
        ("1,2 1:1 3:2\n1 2:1\n", "line 1"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_sheets(read, rows):
    with pytest.raises(InputError, match=r"several sheets \(one, two\)"):
        read(workbook(one=[["a"], [1]], two=[["b"], [2]]))
    assert rows(read(source="data:two")) == [(2,)]
    with pytest.raises(InputError, match="no sheet three"):
        read(source="data:three")


def test_spreadsheet_cells(read, rows):
    day, noon = datetime.date(2024, 1, 31), datetime.datetime(2024, 2, 1, 12, 30)
    sheet = [[], [None, "Report"], [None, "when", "x", "typed", "ok"]]
    sheet += [[None, day, 1.234, "1,5", True], [None, noon, 2, "2,25", False]]
    data = read(workbook(one=sheet))
    assert (data.names, data.origin.line_of(1)) == (["when", "x", "typed", "ok"], "row 5")
    assert rows(data) == [
        ("2024-01-31", 1.234, 1.5, "True"),
        ("2024-02-01 12:30:00", 2, 2.25, "False"),
    ]


def test_parquet_types(read, rows):
    columns = {
        "int": ([1, None], [1, None]),
        "half": (np.float16([0.5, 2]), [0.5, 2]),
        "decimal": ([decimal.Decimal("1.25"), None], [1.25, None]),
        "bool": ([True, None], ["true", None]),
        "category": (pa.array(["7", "8"]).dictionary_encode(), ["7", "8"]),
        "date": ([datetime.date(2024, 1, 31), None], ["2024-01-31", None]),
        "null": ([None, None], [None, None]),
        "list": ([["a"], None], ["['a']", None]),
        "bytes": ([b"a", b"\xff"], ["b'a'", "b'\\xff'"]),
    }
    data = read(parquet(**{key: pair[0] for key, pair in columns.items()}, __index_level_0__=Y[:2]))
    assert rows(data) == list(zip(*(pair[1] for pair in columns.values()), strict=True))


@pytest.mark.parametrize("kind", FILES)
def test_damaged_files_are_read_or_refused(read, rows, rng, kind):
    for case in range(24):
        content = bytearray(FILES[kind])
        if case % 3:
            content[rng.integers(len(content))] = rng.integers(256)
        else:
            del content[rng.integers(len(content)) :]
        with contextlib.suppress(InputError):
            rows(read(bytes(content)))
