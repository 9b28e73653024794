"""MATLAB files of versions 5 and 7.3, and the choice among a file's named arrays."""

import contextlib
import io
import itertools
import struct

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from dbncli.data.formats.matlab.variables import read_matlab
from dbncli.data.formats.naming import labels_for, pick_features, pick_labels
from dbncli.errors import InputError

X = np.arange(12.0).reshape(4, 3)
Y = np.array([[1.0], [0], [2], [1]])
SIGNAL = np.arange(1000.0)[:, None]


class Object(str):
    """An instance of the MATLAB class of this name."""


# In these tests a dict is a struct, a tuple is a struct array, and a list is a row of cells.
def for_scipy(value):
    if isinstance(value, dict):
        return {field: for_scipy(content) for field, content in value.items()}
    if isinstance(value, tuple):
        rows = [tuple(map(for_scipy, item.values())) for item in value]
        return np.array(rows, [(field, object) for field in value[0]])
    if isinstance(value, list):
        cells = np.empty((1, len(value)), object)
        for place, item in enumerate(value):
            cells[0, place] = for_scipy(item)
        return cells
    return value


def element(kind, content):
    return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)


def version_5(**variables):
    objects = {key: value for key, value in variables.items() if isinstance(value, Object)}
    plain = {key: for_scipy(value) for key, value in variables.items() if key not in objects}
    scipy.io.savemat(file := io.BytesIO(), plain)
    # An object is its name, its type system, its class, and a handle of six integers.
    handle = element(6, struct.pack("<II", 13, 0)) + element(5, struct.pack("<ii", 6, 1))
    handle += element(1, b"") + element(6, struct.pack("<6I", 0xDD000000, 2, 1, 1, 1, 1))
    for key, name in objects.items():
        words = b"".join(element(1, word.encode()) for word in (key, "MCOS", name))
        flags = element(6, struct.pack("<II", 17, 0))
        file.write(element(14, flags + words + element(14, handle)))
    return file.getvalue()


def version_73(**variables):
    numbers = itertools.count()

    def references(items):
        refs = root.require_group("#refs#")
        return np.array([[put(refs, str(next(numbers)), i).ref] for i in items], h5py.ref_dtype)

    def put(group, key, value):
        if isinstance(value, Object):
            group[key], name = np.uint32([[0xDD000000, 2, 1, 1, 1, 1]]), value
        elif isinstance(value, dict):
            fields, name = group.create_group(key), "struct"
            for field, content in value.items():
                put(fields, field, content)
        elif isinstance(value, tuple):
            fields, name = group.create_group(key), "struct"
            for field in value[0]:
                fields[field] = references([item[field] for item in value])
        elif isinstance(value, list):
            group[key], name = references(value), "cell"
        elif scipy.sparse.issparse(value):
            parts, name = group.create_group(key), "double"
            parts.attrs["MATLAB_sparse"], parts["jc"] = value.shape[0], np.uint64(value.indptr)
            if value.nnz:
                parts["data"], parts["ir"] = value.data, np.uint64(value.indices)
        elif np.size(value) == 0 or (isinstance(value, str) and not value):
            group[key], name = np.uint64([0, 0]), "double"
            group[key].attrs["MATLAB_empty"] = 1
        elif (array := np.atleast_2d(value)).dtype.kind == "U":
            rows = [np.frombuffer(row.encode("utf-16-le"), "<u2") for row in array.flat]
            group[key], name = np.array(rows).T, "char"
        elif array.dtype.kind == "c":
            group[key], name = array.view([("real", "f8"), ("imag", "f8")]).T, "double"
        else:
            group[key], name = array.T, "double"
        group[key].attrs["MATLAB_class"] = np.bytes_(name.encode())
        return group[key]

    with h5py.File(file := io.BytesIO(), "w", userblock_size=512) as root:
        for key, value in variables.items():
            put(root, key, value)
    return b"MATLAB 7.3 MAT-file".ljust(512) + file.getvalue()[512:]


def parsed(content):
    return read_matlab(io.BytesIO(content), "f.mat")


@pytest.fixture(params=[version_5, version_73])
def write(request):
    return request.param


@pytest.fixture
def mat(write):
    return lambda **variables: parsed(write(**variables))


def picked(names, selector=None):
    return pick_features(names, selector, "f.mat")


def test_fields_have_their_matlab_names(mat):
    arrays = mat(rig={"rate": 100.0, "unit": "volt", "none": X[:0], "a": X, "in": {"b": Y}})
    assert {key: array.tolist() for key, array in arrays.items()} == {
        "rig.a": X.tolist(),
        "rig.in.b": Y.tolist(),
    }
    assert picked(arrays, "rig.a") == ["rig.a"]
    assert picked(arrays, "rig.in") == ["rig.in.b"]
    with pytest.raises(InputError, match=r"several arrays \(rig.a, rig.in.b\)"):
        picked(arrays)
    with pytest.raises(InputError, match=r"no array named rig.c; it has rig.a, rig.in.b"):
        picked(arrays, "rig.c")


@pytest.mark.parametrize(
    ("variables", "features", "labels"),
    [
        ({"rig": {"signal": SIGNAL, "range": Y, "rate": 5.0}}, "rig.signal", None),
        ({"set": {"X": X, "y": Y}}, "set.X", "set.y"),
        ({"data": {"X": X, "y": Y, "time": Y}}, "data.X", "data.y"),
        ({"data": {"Xtrain": X, "ytrain": Y}}, "data.Xtrain", "data.ytrain"),
        ({"set": {"spectra": X, "labels": list("abab")}}, "set.spectra", "set.labels"),
        ({"X": {"raw": X}, "y": Y}, "X.raw", "y"),
        ({"X": {"raw": X}, "y": Y, "names": ["a", "b", "c"]}, "X.raw", "y"),
        ({"meas": X, "species": list("abab")}, "meas", None),
        ({"meas": X, "data": list("abab")}, "meas", None),
        ({"X": X, "y": Y, "data": {"raw": SIGNAL}, "X_fft": X * 1j}, "X", "y"),
        ({"meas": X, "y": Y, "options": {"input": Y, "names": ["a", "b"]}}, "meas", "y"),
        ({"meas": X, "T": Object("table"), "when": Object("datetime")}, "meas", None),
        ({"trace": SIGNAL, "f": Object("function_handle")}, "trace", None),
    ],
)
def test_the_choice_without_a_selector(mat, variables, features, labels):
    arrays = mat(**variables)
    assert picked(arrays) == [features]
    assert labels_for(features, arrays, "f.mat") == labels


@pytest.mark.parametrize("rival", [{"signal": SIGNAL}, SIGNAL * 1j, [SIGNAL], Object("table")])
def test_a_small_plain_array_does_not_win_over_larger_data(mat, rival):
    with pytest.raises(InputError, match="several arrays"):
        picked(mat(classes=Y, rival=rival))


def test_a_selected_struct_is_searched_like_a_file(mat):
    arrays = mat(train={"X": X, "y": Y}, test={"X": X, "y": Y})
    assert picked(arrays, "test") == ["test.X"]
    assert labels_for("test.X", arrays, "f.mat") == pick_labels(arrays, "test", "f.mat") == "test.y"


def test_cells_of_texts_and_of_numbers_are_arrays(mat):
    arrays = mat(words=["née", "", "b c"], rows=np.array(["no ", "yes"]), n=[1.5, X[:0], 3.0])
    assert arrays["words"].tolist() == [["née", "", "b c"]]
    assert arrays["rows"].tolist() == ["no", "yes"]
    np.testing.assert_array_equal(arrays["n"], [[1.5, np.nan, 3]])


def test_a_matrix_of_cells_keeps_its_layout():
    assert parsed(version_5(c=X.astype(object)))["c"].tolist() == X.tolist()


def test_cells_of_matrices_are_a_series(mat):
    arrays = mat(Motion=[X + n for n in range(11)], skeleton={"offset": np.ones((1, 1))})
    keys = [f"Motion{{{n}}}" for n in range(1, 12)]
    assert picked(arrays) == picked(arrays, "Motion") == picked(arrays, "Motion{*}") == keys
    assert [arrays[key][0, 0] for key in keys] == list(range(11))
    assert picked(arrays, "Motion{1}") == ["Motion{1}"]
    assert list(mat(c=[Y, 5.0, X[:0], Y])) == ["c{1}", "c{2}", "c{4}"]


def test_a_field_of_a_struct_array_is_a_series(mat):
    arrays = mat(trial=tuple({"eeg": X + n, "y": Y, "rate": 5.0} for n in range(2)))
    assert picked(arrays) == picked(arrays, "trial.eeg") == ["trial(1).eeg", "trial(2).eeg"]
    assert arrays["trial(2).eeg"].tolist() == (X + 1).tolist()
    assert labels_for("trial(2).eeg", arrays, "f.mat") == "trial(2).y"
    with pytest.raises(InputError, match=r"it has trial\(1\).eeg to trial\(2\).eeg, trial"):
        picked(arrays, "ecg")


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (X * 1j, "complex numbers.*abs"),
        (Object("table"), "table.*writetable"),
        (Object("function_handle"), "function handle"),
        (Object("Sensor"), "class Sensor"),
        (["a", 1.0], "mixes numbers and text"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(mat, value, message):
    arrays = mat(thing=value, y=Y)
    assert "thing" in arrays and picked(arrays) == ["thing"]
    with pytest.raises(InputError, match=f"f.mat: thing .*{message}"):
        arrays["thing"]


def test_every_object_keeps_its_name(mat):
    assert set(mat(a=Object("table"), b=Object("string"), X=X)) == {"a", "b", "X"}


@pytest.mark.parametrize("name", ["y", "train_labels", "set.y"])
def test_labels_alone_are_features_only_by_name(name):
    with pytest.raises(InputError, match=f"named like labels.*f.mat:{name}"):
        picked([name])
    assert picked([name], name) == [name]


def test_plain_names():
    assert picked(["acceleration_y"]) == ["acceleration_y"]
    assert picked(["y_test", "x_test", "weights"]) == ["x_test"]
    assert picked(["X1_DE_time", "X1_FE_time"], "*DE*") == ["X1_DE_time"]
    with pytest.raises(InputError, match=r"several arrays named \*time"):
        picked(["X1_DE_time", "X1_FE_time"], "*time")


def test_a_sparse_matrix_of_zeros(mat):
    assert mat(X=scipy.sparse.csc_array((3, 2)))["X"].toarray().tolist() == [[0, 0]] * 3


def test_a_cell_that_holds_itself_is_refused():
    with h5py.File(file := io.BytesIO(version_73(c=[X])), "r+") as root:
        root["c"][0, 0] = root["c"].ref
    with pytest.raises(InputError, match="damaged"):
        parsed(file.getvalue())


def test_damaged_files_are_read_or_refused(write, rng):
    whole = write(s={"a": X, "t": ["a", "b"]}, c=[X, Y * 1j], z=scipy.sparse.csc_array(X))
    for case in range(40):
        content = bytearray(whole)
        if case % 4:
            content[rng.choice(np.flatnonzero(content))] = rng.integers(256)
        else:
            del content[rng.integers(len(content)) :]
        with contextlib.suppress(InputError):
            arrays = parsed(bytes(content))
            for key in picked(arrays):
                labels_for(key, arrays, "f.mat")
                assert arrays[key].shape
