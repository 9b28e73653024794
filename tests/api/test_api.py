import json
import logging
import subprocess
import sys

import numpy as np
import onnxruntime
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


def test_a_command_keeps_pandas_from_arrow_alone(dbn):
    code = f"""if True:
        import contextlib, sys, dbncli.cli.main
        sys.argv[1:] = ["pretrain", {str(PENGUINS)!r}, "--dry-run"]
        with contextlib.suppress(SystemExit):
            dbncli.cli.main.main()
        assert "pyarrow" in sys.modules and "pandas" not in sys.modules
        import pandas"""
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


@pytest.mark.parametrize(
    ("layers", "flags"),
    [
        ("auto,6", "--layers auto,6"),
        (["auto", 6], "--layers auto,6"),
        (["auto,6", ["auto", 4, 3]], "--layers auto,6 --layers auto,4,3"),
    ],
)
def test_crossvalidate_gives_the_commands_report_and_model(dbn, layers, flags):
    options = {"target": "species", "folds": 2, "ordered": False, "epochs": 2, "finetune_epochs": 3}
    report = dbncli.crossvalidate(pd.read_csv(PENGUINS), layers=layers, refit=True, **options)
    report.pop("model").save("mine.npz")
    line = f"{PENGUINS} {flags} --target species --folds 2 --epochs 2 --finetune-epochs 3"
    assert report == dbn.json(f"crossvalidate {line} -o best.npz")
    assert (dbn.folder / "mine.npz").read_bytes() == (dbn.folder / "best.npz").read_bytes()


def test_crossvalidate_takes_labels_in_memory_and_warns():
    frame = pd.DataFrame(houses(60)).assign(country="FR")
    data, options = frame[["area", "country"]], {"layers": "auto,3", "folds": 2, "epochs": 1}
    with pytest.warns(dbncli.DataWarning, match="Left out: country"):
        report = dbncli.crossvalidate(data, frame["grade"], finetune_epochs=1, **options)
    assert report["metric"] == "accuracy" and "model" not in report
    with pytest.raises(dbncli.InputError, match="takes a fraction"):
        dbncli.crossvalidate(data, frame["grade"], validation=(data, frame["grade"]), **options)


@pytest.mark.parametrize("draw", [False, True])
def test_impute_gives_the_commands_table(dbn, draw):
    frame = pd.read_csv(PENGUINS)
    model = dbncli.pretrain(frame, layers="auto,8", target="year", epochs=5)
    model.save("penguins.npz")
    dbn(f"impute penguins.npz {PENGUINS} --seed 3 -o full.csv" + " --draw" * draw)
    expected = pd.read_csv("full.csv")
    assert frame.isna().any(axis=None) and not expected.isna().any(axis=None)
    for data in (frame, PENGUINS):
        filled = pd.DataFrame(model.impute(data, draw=draw, seed=3))
        pd.testing.assert_frame_equal(filled, expected, check_dtype=False)
    cells = model.impute(frame.to_numpy(), draw=draw, seed=3)
    assert cells.tolist() == expected.to_numpy().tolist()
    with pytest.warns(dbncli.DataWarning, match="Atlantis"):
        model.impute(frame.assign(island="Atlantis"))


def test_impute_gives_numbers_as_numbers_and_codes_as_text(tmp_path):
    rows = [f"{i % 3 or ''},0{i % 4},{i / 7},{i if i % 5 else 'NA'},{i % 2}" for i in range(40)]
    (path := tmp_path / "codes.csv").write_text("\n".join(["rooms,zip,x,price,flag", *rows]))
    model = dbncli.pretrain(path, layers="auto,4", target="price", categorical="rooms", epochs=1)
    filled = model.impute(path)
    assert set(filled["rooms"]) == {1, 2} and filled["zip"][1] == "01"
    assert np.isnan(filled["price"][0]) and filled["price"][1] == filled["flag"][1] == 1


def test_impute_gives_an_array_for_an_array(dbn, rng):
    values = np.where(rng.random((60, 4)) < 0.1, np.nan, rng.normal(size=(60, 4)))
    np.save("gaps.npy", values)
    (model := dbncli.pretrain(values, layers="auto,4", epochs=2)).save("gaps.npz")
    dbn("impute gaps.npz gaps.npy -o full.npy")
    assert np.array_equal(model.impute(values), np.load("full.npy"))


def test_inspecting_and_pictures_are_the_commands(dbn):
    model, test = dbncli.load("tuned.npz"), np.load("test.npz")
    summary = {"model": "tuned.npz"} | model.summary(test["X"], test["y"])
    assert json.loads(json.dumps(summary)) == dbn.json("inspect tuned.npz --data test.npz")
    model.save_report("page.html", "test.npz")
    assert "test.npz" in (dbn.folder / "page.html").read_text()
    model.save_samples("mine.png", 4, gibbs_steps=5)
    dbn("sample tuned.npz -n 4 --gibbs-steps 5 -o theirs.png")
    assert (dbn.folder / "mine.png").read_bytes() == (dbn.folder / "theirs.png").read_bytes()


def test_the_items_of_a_list_may_hold_commas(rng):
    frame = pd.DataFrame(rng.random((30, 6)), columns=["size, m", "b", "c", "d", "e", "f"])
    frame["c"] = ["n, a", *frame["c"][1:]]
    plan = dbncli.dry_run(frame, ignore=["size, m", 2], missing=["n, a"], shape=(2, 2))
    assert [each.read_as for each in plan.columns[:2]] == ["ignored"] * 2
    assert plan.columns[2].missing_cells == 1


@pytest.mark.parametrize("validation", [False, True, (np.eye(3),)])
def test_validation_that_is_neither_a_share_nor_data_is_refused(validation):
    with pytest.raises(dbncli.InputError, match="validation"):
        dbncli.pretrain(np.eye(3), layers="auto,2", validation=validation)


def test_a_convolved_signal_far_from_zero_is_exported_in_float64(tmp_path, rng):
    signals = 1e6 + rng.normal(size=(50, 64))
    model = dbncli.pretrain(signals, layers="auto,conv2x5", shape="64", epochs=1)
    model.export(tmp_path / "m.onnx")
    (features,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"input": signals})
    np.testing.assert_allclose(features, model.transform(signals), atol=1e-3)


def test_the_report_on_many_classes_grows_only_with_their_number(rng):
    labels = np.arange(3600) % 1200
    values = rng.normal(size=(3600, 4))
    stack = dbncli.pretrain(values, layers="auto,4", epochs=1)
    model = dbncli.finetune(stack, values, labels, task="classify", epochs=1)
    report = dbncli.evaluate(model, values[:50], labels[:50])
    assert report["confusion"] == {
        "labels": list(range(1200)),
        "pairs": [[true, chosen, 1] for true, chosen in enumerate(model.predict(values[:50]))],
    }
    assert report["per_class"]["7"]["support"] == 1 and not report["per_class"]["77"]["support"]


def test_a_memory_refusal_counts_only_the_rows_that_there_are(rng, monkeypatch):
    monkeypatch.setattr("dbncli.system.machine.memory_limit", lambda: 50e6)
    bits = rng.random((20, 20_000)) < 0.5
    dbncli.dry_run(bits, layers="auto,8", transpose=False)
    with pytest.raises(dbncli.InputError, match="GB of memory"):
        dbncli.dry_run(np.tile(bits, (30, 1)), layers="auto,8", transpose=False)


def test_a_model_answers_each_header_by_its_own_order(rng):
    frame = pd.DataFrame(rng.normal(size=(60, 3)), columns=["a", "b", "c"]).assign(
        d=["u", "v"] * 30
    )
    model = dbncli.pretrain(frame, layers="auto,4,3", epochs=2)
    expected = model.score(frame)
    for other in (
        frame.iloc[:, ::-1],
        frame.rename(columns=str.upper),
        frame[["b", "a", "d", "c"]],
    ):
        np.testing.assert_allclose(model.score(other), expected, rtol=1e-5)
        np.testing.assert_allclose(model.score(other[7:8]), expected[7:8], rtol=1e-5)
