"""Damaged files end in a result or in an InputError: never another exception, a crash or a hang."""

import bz2
import contextlib
import gzip
import io
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow.csv
import pyarrow.parquet
import pytest
import scipy.io
import scipy.io.wavfile
import scipy.sparse

from dbncli.data.options import ReadOptions
from dbncli.data.reading.pairing import columns_beside
from dbncli.data.reading.read import read_blocks, read_dataset
from dbncli.errors import InputError
from dbncli.export.onnx_model import to_onnx
from dbncli.generative.sampling import sample_units
from dbncli.generative.scoring import scorer
from dbncli.inference.evaluation import evaluate
from dbncli.inference.explanation import Explainer
from dbncli.inference.streaming import accepted_blocks
from dbncli.model.file import load_model, save_model
from dbncli.report.summary import summarise
from dbncli.results.result import as_table
from helpers import ROOT, finetune, houses, pretrain, write_csv

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "60"))
PIECES = [
    b"\0",
    b"\xff" * 4,
    b'"',
    b"\n",
    b",",
    b":",
    b"-1",
    b"9" * 20,
    b"1e999",
    b"nan",
    b" ",
    b"\r",
]
VALUES = [None, -1, 0, 1, 2**40, 2**70, 1e300, -1e300, "", "x", [], [[]], {}, [0] * 3, True]


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def sheet(file):
    book = openpyxl.Workbook()
    for row in [["a", "b"], *([i, i % 3] for i in range(9))]:
        book.active.append(row)
    book.save(file)


def zipped(file):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", CSV)


X = np.arange(36.0).reshape(12, 3) % 7
CSV = b"a,b,c\n" + b"".join(b'%d.5,"x %d",%d\n' % (i, i % 2, i % 3) for i in range(12))
FILES = {
    "csv": CSV,
    "gzip": gzip.compress(CSV, mtime=0),
    "bzip2": bz2.compress(CSV),
    "zip": written(zipped),
    "logger": b"Run 7\n\n" + CSV.replace(b"c\n", b'c\nkg,,m\n# note\n9,"two\nlines",NA\n,,\n'),
    "tabs": CSV.replace(b",", b"\t").replace(b".", b",").replace(b' 1"', b" 1"),
    "spaces": CSV.replace(b",", b"  "),
    "utf16": CSV.decode().encode("utf-16"),
    "libsvm": b"1 1:2 3:1\n0 2:4 # note\n1 qid:3 1:3\n" * 3,
    "arff": b"@relation r\n@attribute a numeric\n@attribute b {x,y}\n@data\n" + b"1,x\n2,'y'\n" * 4,
    "fasta": b">a\nAC-D\n>b\nACED\n>c\nGC\nED\n",
    "idx": bytes([0, 0, 8, 2, 0, 0, 0, 12, 0, 0, 0, 3]) + X.astype(np.uint8).tobytes(),
    "npy": written(lambda file: np.save(file, X)),
    "npz": written(lambda file: np.savez_compressed(file, X=X, y=X[:, 0])),
    "sparse": written(lambda file: scipy.sparse.save_npz(file, scipy.sparse.csr_array(X), False)),
    "mat": written(lambda file: scipy.io.savemat(file, {"X": X, "s": scipy.sparse.csc_array(X)})),
    "parquet": written(
        lambda f: pyarrow.parquet.write_table(pyarrow.csv.read_csv(io.BytesIO(CSV)), f)
    ),
    "wav": written(lambda file: scipy.io.wavfile.write(file, 8000, X.astype(np.int16))),
    "xlsx": written(sheet),
}


def mutated(content, rng):
    for _ in range(rng.integers(1, 4)):
        at, piece = rng.integers(len(content) + 1), PIECES[rng.integers(len(PIECES))]
        content = [
            content[:at] + rng.bytes(1) + content[at + 1 :],
            content[:at] + piece + content[at + len(piece) :],
            content[:at] + piece + content[at:],
            content[:at] + content[at + rng.integers(1, 40) :],
        ][rng.choice(4, p=[0.5, 0.3, 0.1, 0.1])]
    return content


@pytest.mark.parametrize("kind", FILES)
def test_readers(tmp_path, rng, kind):
    path, read = tmp_path / "data", 0
    path.write_bytes(FILES[kind])
    model = pretrain(sound := read_dataset(str(path)), (2,), epochs=0)
    later = ReadOptions(skip_bad_rows=True, schema=model.encoding.schema)
    for number in range(ROUNDS):
        path.write_bytes(mutated(FILES[kind], rng) if number else FILES[kind])
        with contextlib.suppress(InputError):
            pretrain(read_dataset(str(path)), (2,), epochs=0)
            read += 1
        with contextlib.suppress(InputError):
            list(accepted_blocks(model, read_blocks(str(path), later), skip_bad_rows=True))
        with contextlib.suppress(InputError):
            columns_beside(str(path), sound, ReadOptions())
    assert 0 < read < ROUNDS


def with_one_value_changed(node, rng):
    if not isinstance(node, dict | list) or not node or rng.random() < 0.05:
        return VALUES[rng.integers(len(VALUES))]
    keys = list(node) if isinstance(node, dict) else range(len(node))
    sizes = np.sqrt([len(json.dumps(node[key])) for key in keys])
    key, node = keys[rng.choice(len(keys), p=sizes / sizes.sum())], node.copy()
    node[key] = with_one_value_changed(node[key], rng)
    return node


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("target", "visible"), [("grade", "bins"), ("price", "gaussian")])
def test_models(tmp_path, rng, target, visible):
    path, opened = str(tmp_path / "model.npz"), 0
    write_csv(tmp_path / "h.csv", houses(40))
    data = read_dataset(str(tmp_path / "h.csv"), ReadOptions(target=target))
    stack = pretrain(data, (3, 2), visible=visible, epochs=1)
    save_model(finetune(stack, data, members=2, epochs=1), path)
    content, arrays = Path(path).read_bytes(), dict(np.load(path))
    for number in range(3 * ROUNDS):
        name = rng.choice(list(arrays)[1:])
        good = arrays[name]
        bad = [good[1:], good.T, good[None], good * np.nan, good * 1e38, good.astype(str), good[:0]]
        meta = with_one_value_changed(json.loads(str(arrays["meta"])), rng)
        change = (
            {name: bad[rng.integers(len(bad))]} if number % 4 == 1 else {"meta": json.dumps(meta)}
        )
        np.savez(path, **arrays | change)
        if number % 4 == 0:
            Path(path).write_bytes(mutated(content, rng))
        with contextlib.suppress(InputError):
            model = load_model(path)
            opened += 1
            summarise(model), model.encoding.describe_left_out(), to_onnx(model)
            model.require_energy("sample")
            as_table(model.encoding, next(sample_units(model, 2, 2, False, 0, 1)), False)
            evaluate(model, [accepted := model.accept(data)], 1)
            list(scorer(model, 1)(*accepted))
            list(Explainer(model, None, 1)(*model.accept(data[:1])))
    assert 0 < opened < 3 * ROUNDS


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_models_of_format_1(tmp_path, rng):
    with zipfile.ZipFile(ROOT / "tests/model/format1.zip") as archive:
        arrays = dict(np.load(io.BytesIO(archive.read("table_regression.npz"))))
    path, opened = str(tmp_path / "model.npz"), 0
    for _ in range(3 * ROUNDS):
        meta = with_one_value_changed(json.loads(str(arrays["meta"])), rng)
        np.savez(path, **arrays | {"meta": json.dumps(meta)})
        with contextlib.suppress(InputError):
            to_onnx(load_model(path))
            opened += 1
    assert 0 < opened < 3 * ROUNDS
