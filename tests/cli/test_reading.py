"""Reading as a user meets it: the dry run, advice, copied cells, and what a model holds."""

import re
import shlex
import subprocess
import time
from pathlib import Path

import numpy as np
import onnxruntime
import pyarrow.parquet
import pytest
import scipy.io

from helpers import houses, read_csv, write_csv

QUICK = "--layers auto,8 --epochs 3"


def sensors(rng, count=200):
    """The target follows the first reading, and -200 stands for no reading."""
    a, b = rng.normal(900, 50, (2, count)).round()
    y = (a / 100).round(2)
    a[:10], b[5:20], y[30:40] = -200, -200, -200
    return {"a": a, "b": b, "region": rng.choice(["NA", "EU", "AS"], count), "y": y}


def test_a_dry_run_tells_all_and_writes_nothing(dbn):
    write_csv("h.csv", houses(100))
    Path("h.csv").write_text("Sales\n" + Path("h.csv").read_text().replace(",", ";"))
    before = dbn.names()
    shown = dbn(
        "pretrain h.csv --target grade --layers auto,8 --epochs 7 --dry-run"
    ).stdout.decode()
    assert dbn.names() == before
    for pattern in [
        "separated by semicolons",
        "line 2 has the names, and lines 3-102 hold 100 records",
        r"skipped line 1 \(a title",
        r"\nid +left out: identifiers",
        r"\ndistrict +3 categories, softmax +0 +=Centre, North, Sud-Ouest",
        rf"\nage +number, \d+ bins +{np.sum(houses(100)['age'] == 'NA')} ",
        r"\ngrade +target",
        r"\nepochs +7",
    ]:
        assert re.search(pattern, shown), pattern
    assert "Give --layers" in dbn("pretrain train.npz --dry-run").stdout.decode()


def test_a_code_for_no_reading_is_missing_everywhere(dbn, rng):
    write_csv("s.csv", columns := sensors(rng))
    note = dbn("pretrain s.csv --target y --layers auto,16 -o m.npz").stderr
    assert "10 without labels" in dbn("finetune m.npz s.csv -o f.npz").stderr
    report = dbn.json("evaluate f.npz s.csv")
    assert report["unlabelled_rows"] == 10 and report["r2"] > 0.8
    header, lines = read_csv(dbn("impute m.npz s.csv").stdout)
    filled = dict(zip(header, np.array(lines).T, strict=True))
    assert filled["a"].astype(float).min() > 600 and list(filled["region"]) == list(
        columns["region"]
    )

    dbn("export f.npz -o f.onnx && dbn predict f.npz s.csv -o p.npy")
    feed = {name: np.float32(columns[name])[:, None] for name in "ab"}
    feed["region"] = columns["region"].astype(object)[:, None]
    (exported,) = onnxruntime.InferenceSession("f.onnx").run(None, feed)
    np.testing.assert_allclose(exported.ravel(), np.load("p.npy"), rtol=1e-5)

    advice = re.search(r"If it is a reading, give (.*)", note)[1]
    shown = dbn(f"pretrain s.csv --dry-run --visible gaussian {advice}").stdout.decode()
    assert re.search(r"\na +number, Gaussian +0 +-200 to", shown)


def test_missing_words_are_stored_in_the_model(dbn, rng):
    write_csv("s.csv", sensors(rng) | {"c": ["void", *rng.normal(size=199).round(2)]})
    dbn.refuses(f"pretrain s.csv --target y {QUICK} -o m.npz", "'void' is not a number")
    dbn(f"pretrain s.csv --target y --missing void,-200,NA {QUICK} -o m.npz")
    assert not re.search(
        "void|NA|-200", dbn("impute m.npz s.csv | cut -d, -f1-3,5").stdout.decode()
    )
    dbn("finetune m.npz s.csv --missing void,-200,NA,9.0 --epochs 1 -o f.npz")
    unlabelled = np.isin(sensors(np.random.default_rng(0))["y"], (-200, 9)).sum()
    assert dbn.json("evaluate f.npz s.csv")["unlabelled_rows"] == unlabelled > 10


def test_real_large_targets_are_learned(dbn, rng):
    large, rooms = np.arange(1000) % 125 == 7, rng.integers(2, 8, 1000)
    kwh = (10 * rooms + rng.normal(0, 3, 1000) + 1000 * large).round(1)
    write_csv("t.csv", {"kind": np.where(large, "factory", "house"), "rooms": rooms, "kwh": kwh})
    dbn("pretrain t.csv --target kwh --layers auto,16 -o m.npz")
    assert "is kept (8 such rows)" in dbn("finetune m.npz t.csv -o f.npz").stderr
    assert dbn.json("evaluate f.npz t.csv")["r2"] > 0.9


def test_categorical_keeps_the_spellings_of_a_target_apart(dbn, rng):
    write_csv("t.csv", {"x": rng.normal(size=90), "y": ["Polish", "polish", "wax"] * 30})
    for option, classes in (("", 2), ("--categorical y", 3)):
        dbn(f"pretrain t.csv --target y {option} {QUICK} -o m.npz")
        note = dbn("finetune m.npz t.csv --epochs 1 -o f.npz").stderr
        assert f"into {classes} classes" in note and ("--categorical" in note) == (not option)


@pytest.mark.parametrize("values", [600, 2])
def test_times_keep_their_digits_in_onnx(dbn, rng, values):
    seconds = 1_700_000_000 + rng.integers(values, size=300)
    np.save("t.npy", rows := np.c_[seconds, rng.normal(size=300)])
    dbn(f"pretrain t.npy {QUICK} --init-std 1 -o m.npz && dbn transform m.npz t.npy -o h.npy")
    assert "float64" in dbn("export m.npz -o m.onnx").stderr
    (features,) = onnxruntime.InferenceSession("m.onnx").run(None, {"input": rows})
    np.testing.assert_allclose(features, np.load("h.npy"), atol=1e-5)


def test_a_spectrum_with_a_code_agrees_in_onnx(dbn, rng):
    samples = rng.normal(size=(640, 1)).round(2)
    samples[::50] = -999
    np.savetxt("r.csv", samples, "%g")
    dbn(f"pretrain r.csv --window 32 --spectrum {QUICK} --init-std 0.3 -o m.npz")
    dbn("transform m.npz r.csv -o h.npz && dbn export m.npz -o m.onnx")
    windows = np.float32(samples).reshape(-1, 32)
    (features,) = onnxruntime.InferenceSession("m.onnx").run(None, {"input": windows})
    np.testing.assert_allclose(features, np.load("h.npz")["X"], atol=1e-4)


def test_copied_cells_keep_their_spelling(dbn, rng):
    cells = ["+44207940001", "+44 20 7940001", "2E2", "1.10", "-$5.50", "+", "007", "5%"]
    columns = {f"c{i}": [cell, "1"] * 10 for i, cell in enumerate(cells)}
    write_csv("t.csv", columns | {"x": ["", *rng.normal(size=19).round(2)]})
    names = ",".join(columns)
    dbn(f"pretrain t.csv --ignore {names} {QUICK} -o m.npz")
    for line in (f"score m.npz t.csv --keep {names}", "impute m.npz t.csv"):
        assert read_csv(dbn(line).stdout)[1][0][: len(cells)] == cells
        dbn(f"{line} -o r.parquet")
        assert list(pyarrow.parquet.read_table("r.parquet").to_pylist()[0].values())[:-1] == cells


def test_a_shared_model_gives_away_no_identifier_or_left_out_value(dbn, rng):
    people = np.repeat(range(30), 3)
    secrets = {
        "contact": [f"patient{i}@example.org" for i in people],
        "record": [f"NHS{900100 + i}" for i in people],
        "patient_id": 7_654_300 + people,
        "token": ["tok-EXAMPLE"] * 90,
        "account": [987_654_321] * 90,
        "card": ["", *[987_654_321] * 8] * 10,
        "ignored": [f"hidden{i % 2}" for i in people],
    }
    write_csv("v.csv", secrets | {"age": rng.integers(20, 70, 90), "y": ["a", "b"] * 45})
    dbn(f"pretrain v.csv --target y --ignore ignored {QUICK} -o m.npz")
    dbn("finetune m.npz v.csv --epochs 1 -o f.npz")
    shown = [str(np.load("f.npz")["meta"]).encode()]
    shown += [
        dbn(line).stdout for line in ("inspect f.npz --html -", "sample f.npz", "export f.npz -o -")
    ]
    assert not re.search(rb"example\.org|NHS9|76543\d\d|tok-EX|987654321|hidden\d", b"".join(shown))
    # The model still notices a constant that changed.
    write_csv("w.csv", {"age": [40] * 3, "card": [1] * 3, "token": ["TOK-example", "other", "NA"]})
    usual, changed, gap = np.ravel(read_csv(dbn("score m.npz w.csv").stdout)[1]).astype(float)
    assert (usual - changed, usual - gap) == pytest.approx((25, 0), abs=1e-4)


@pytest.mark.parametrize("name", ["rows.csv", "rows.npy"])
def test_an_input_that_is_cut_during_a_run_fails_it(dbn, rng, name):
    values = rng.random((100, 40)).round(3)
    np.save("small.npy", values)
    dbn(f"pretrain small.npy {QUICK} -o m.npz")
    np.save("rows.npy", np.tile(values, (1500, 1)))
    np.savetxt("rows.csv", values, "%.3f", ",")
    Path("rows.csv").write_text(Path("rows.csv").read_text() * 1000)
    # The command cannot finish while its output goes unread.
    with dbn.start(f"transform m.npz {name} --memory 1", stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        with open(name, "r+b") as file:
            file.truncate(240 * 50_000)
        message = run.communicate()[1]
    assert run.returncode == 1 and b"changed while it was being read" in message


def test_a_mapped_input_that_is_rewritten_fails_training_and_a_growing_log_does_no_harm(dbn, rng):
    np.save("x.npy", rng.random((500, 40), np.float32))
    line = "pretrain x.npy --memory 0 --layers auto,8 --epochs 3000 --log /dev/stdout -q -o m.npz"
    with dbn.start(line, stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        time.sleep(0.02)  # so that the file's time differs on any file system
        np.load("x.npy", mmap_mode="r+")[:] = 0.5
        assert b"changed while" in run.communicate()[1]
    assert run.returncode == 1 and "m.npz" not in dbn.names()

    Path("log.csv").write_text("1.5,2\n2.5,1\n4.5,7\n" * 20_000)
    dbn("pretrain log.csv --layers auto,8 --epochs 0 -o m.npz")
    with dbn.start("transform m.npz log.csv", stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        with open("log.csv", "a") as file:
            file.write("1.5,2\n")
        run.communicate()
    assert run.returncode == 0


def test_matlab_structs_and_cells(dbn, rng):
    walks = np.empty(2, object)
    walks[:] = [rng.normal(size=(20, 3)), rng.normal(size=(28, 3))]
    scipy.io.savemat("r.mat", {"rig": {"rate": 100, "walks": walks}})
    for source in ("r.mat", "r.mat:rig.walks"):
        dbn(f"pretrain {source} --window 8 --validation 0 {QUICK} -o m.npz")
        lines = read_csv(dbn(f"score m.npz {source}").stdout)[1]
        assert [int(line[1]) for line in lines] == [0, 8, 0, 8, 16]  # no window crosses two cells
    assert dbn.json(f"evaluate m.npz {shlex.quote('r.mat:rig.walks{2}')}")["rows"] == 3


def test_a_result_does_not_join_the_data_set_that_is_read(dbn, rng):
    table = pyarrow.table({"x": rng.normal(size=40), "site": ["p", "q"] * 20})
    pyarrow.parquet.write_to_dataset(table, "set", ["site"])
    dbn(f"pretrain set {QUICK} -o m.npz && dbn score m.npz set -o set.parquet")
    dbn.refuses("score m.npz set -o set/scores.parquet", "part of the data set")
