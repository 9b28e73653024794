import logging
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import dbncli
from helpers import ROOT, houses, patterns

PENGUINS = ROOT / "data/penguins.csv"


def test_arrays_give_the_commands_bytes_and_results(dbn):
    train, test = np.load("train.npz"), np.load("test.npz")
    stack = dbncli.pretrain(train["X"], train["y"], layers=[144, 40, 24], threads=1)
    model = dbncli.finetune(stack, train["X"], list(train["y"]), threads=1)
    model.save("mine.npz")
    assert (dbn.folder / "mine.npz").read_bytes() == (dbn.folder / "tuned.npz").read_bytes()
    assert dbncli.evaluate(model, test["X"], test["y"]) == dbn.json("evaluate tuned.npz test.npz")
    results = {
        "predict tuned.npz test.npz": model.predict(test["X"]),
        "predict tuned.npz test.npz --proba": model.predict_proba("test.npz"),
        "transform tuned.npz test.npz --layer 1": model.transform(test["X"], layer=1),
        "sample tuned.npz -n 3 --seed 4": model.sample(3, seed=4),
    }
    for line, result in results.items():
        dbn(f"{line} -o result.npy")
        assert np.array_equal(np.load("result.npy"), result)


def test_a_data_frame_is_its_file(tmp_path):
    frame = pd.read_csv(PENGUINS).set_index(np.arange(344)[::-1])
    models = []
    for data in (PENGUINS, frame):
        stack = dbncli.pretrain(data, layers="auto,16", target="species", epochs=20)
        models.append(dbncli.finetune(stack, data, epochs=np.int64(30), learning_rate=0.02))
    assert models[0].summary() == models[1].summary()
    shuffled = frame.drop(columns="species").iloc[:, ::-1]
    assert np.array_equal(models[0].predict(shuffled), models[1].predict(PENGUINS))
    assert models[0].classes == ["Adelie", "Chinstrap", "Gentoo"]
    assert list(pd.DataFrame(models[0].sample(5, gibbs_steps=5))) == list(frame)[1:]
    models[0].export(tmp_path / "model.onnx")
    assert (tmp_path / "model.onnx").stat().st_size


def test_labels_weights_and_validation_may_be_in_memory(caplog):
    train, held = (pd.DataFrame(houses(n, n)) for n in (100, 30))
    inputs, labels = ["area", "district"], train["grade"].mask(np.arange(100) < 10)
    stack = dbncli.pretrain(train[inputs], layers="auto,8", epochs=2, validation=held)
    with caplog.at_level(logging.INFO, "dbncli"):
        model = dbncli.finetune(
            stack,
            train[inputs],
            labels,
            epochs=2,
            weights=np.arange(100) < 80,
            validation=(held[inputs], held["grade"]),
        )
    assert "70 rows to train on, 30 held out" in caplog.text
    assert model.classes == ["high", "low"]


def test_labels_come_back_as_they_were_given(rng):
    values = rng.normal(size=(100, 2))
    stack, side = dbncli.pretrain(values, layers="auto,4", epochs=1), values[:, 0] > 0
    halves = pd.Series(pd.cut(values[:, 0], [-9, 0, 9]))
    for labels in (side, np.where(side, "NA", "EU"), halves):
        model = dbncli.finetune(stack, values, labels, epochs=60)
        assert (
            np.mean(model.predict(values) == (halves.astype(str) if labels is halves else labels))
            > 0.8
        )


def test_masks_and_durations_keep_their_meaning(rng):
    values = rng.random((50, 2))
    masked = np.ma.array(np.where(values > 0.9, 1e6, values), mask=values > 0.9)
    model = dbncli.pretrain(masked, layers="auto,4", epochs=1)
    assert np.array_equal(model.transform(masked), model.transform(masked.filled(np.nan)))
    frame = pd.DataFrame({"wait": np.arange(50, 100).astype("m8[s]"), "x": values[:, 0]})
    model = dbncli.pretrain(frame, layers="auto,4", epochs=1)
    assert np.array_equal(model.transform(frame), model.transform(frame.astype({"wait": "m8[ns]"})))


def test_sparse_rows_and_continuing():
    bits = patterns(60)[0].reshape(60, -1) > 0
    first = dbncli.pretrain(scipy.sparse.coo_array(bits), layers="auto,8", epochs=2)
    second = dbncli.pretrain(bits, start=first, layers="auto,8,4", epochs=2, validation=0)
    assert np.array_equal(second.transform(bits, layer=1), first.transform(bits))
    assert second.transform(bits[:1]).shape == (1, 4)
    assert second.score(bits).min() > second.score(~bits).max()


@pytest.mark.parametrize(
    ("data", "options", "error", "words"),
    [
        (np.eye(3), {"epoch": 1}, TypeError, "Did you mean epochs"),
        (np.eye(3), {"epochs": 1.5}, dbncli.InputError, "type int"),
        (np.eye(3), {"epochs": [1, 2]}, dbncli.InputError, "has 2 values"),
        (np.eye(3), {"method": "gibbs"}, dbncli.InputError, "must be cd"),
        (np.eye(3), {"y": [1, 2]}, dbncli.InputError, "3 rows"),
        (np.eye(3), {"threads": 0}, dbncli.InputError, "threads"),
        ([[1, 2], [3]], {}, dbncli.InputError, "not an array"),
        (object(), {}, dbncli.InputError, "not a path, an array of rows"),
        ({"a": [1, 2], "b": [1]}, {}, dbncli.InputError, "columns of one length"),
        ("absent.csv", {}, dbncli.InputError, "absent.csv"),
    ],
)
def test_bad_arguments_are_named(data, options, error, words):
    with pytest.raises(error, match=words):
        dbncli.pretrain(data, layers="auto,2", **options)


def test_the_commands_start_without_numpy():
    code = "import sys, dbncli.cli.main; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.fixture(scope="module")
def grader():
    frame = pd.DataFrame(houses(200))[["area", "district", "garden", "grade"]]
    stack = dbncli.pretrain(frame, target="grade", layers="auto,8", epochs=5)
    return dbncli.finetune(stack, frame, epochs=5), frame.drop(columns="grade")


@pytest.mark.parametrize(
    "first_row",
    [
        lambda frame: frame.iloc[0],
        lambda frame: frame.iloc[0].to_dict(),
        lambda frame: frame[:1].to_dict("records"),
        lambda frame: frame[:1].to_numpy(),
        lambda frame: frame[:1].to_numpy().tolist(),
        lambda frame: frame[:1].to_records(index=False),
        lambda frame: frame[:3].assign(unused=[1, "A2", None]),
        lambda frame: frame[:3].astype({"area": object, "district": "category"}),
    ],
)
@pytest.mark.filterwarnings("error::dbncli.DataWarning")
def test_a_record_in_any_form(grader, first_row):
    model, frame = grader
    expected = model.predict_proba(frame)[0]
    np.testing.assert_allclose(model.predict_proba(first_row(frame))[0], expected, atol=1e-6)


def test_frames_with_mixed_and_unusual_columns(rng):
    frame = pd.DataFrame(
        {
            ("rooms", ""): [1, 2, "3+", 2.0] * 10,
            ("band", "x"): pd.cut(rng.random(40), [0, 0.5, 1]),
            ("flag", "x"): pd.arrays.SparseArray([0, 1] * 20),
        }
    )
    plan = dbncli.dry_run(frame)
    assert [(each.name, each.detail) for each in plan.columns] == [
        ("rooms", "1, 2, 3+"),
        ("band x", "(0.0, 0.5], (0.5, 1.0]"),
        ("flag x", "0 to 1"),
    ]
    assert dbncli.dry_run(pd.DataFrame(rng.random((9, 3))), target=2).columns[2].read_as == "target"


def test_notes_on_the_data_are_warnings_on_the_callers_line(grader):
    model, frame = grader
    with pytest.warns(dbncli.DataWarning) as caught:
        model.predict(frame.assign(district="Atlantis", area=[1e9, *frame["area"][1:]]))
        dbncli.pretrain(frame.assign(country="FR"), layers="auto,2", epochs=0)
    said = " ".join(str(each.message) for each in caught)
    assert all(word in said for word in ("Atlantis", "1 of 200 in area", "Left out: country"))
    assert {each.filename for each in caught} == {__file__}
