"""Tables, from the file to the prediction and the export."""

import os
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from dbncli.data.reading.read import read_dataset
from helpers import houses, read_csv, write_csv

TRAIN, NEW = houses(400), houses(60, seed=1)
NEW["district"] = np.array(["Elsewhere", "north", "", *NEW["district"][3:]])
NEW["visits"][3] = 1e12
INPUTS = ["area", "district", "age", "garden", "floors", "visits"]


@pytest.fixture(scope="module")
def models(runner_in_new_folder):
    run = runner_in_new_folder()
    write_csv(run.folder / "houses.csv", TRAIN)
    run("pretrain houses.csv --target price --ignore rent,12 --layers auto,32,16 -o stack.npz")
    assert "Regressing price" in run("finetune stack.npz houses.csv -o price.npz").stderr
    run("finetune stack.npz houses.csv --target price,rent -o both.npz")
    assert "Classifying" in run("finetune stack.npz houses.csv --target GRADE -o grade.npz").stderr
    return run.folder


@pytest.fixture
def dbn(dbn, models):
    for path in models.iterdir():
        os.link(path, path.name)
    write_csv("new.csv", NEW)
    return dbn


def test_regression_metrics_are_those_of_the_predictions(dbn):
    header, lines = read_csv(dbn("predict both.npz new.csv").stdout)
    assert header == ["prediction_price", "prediction_rent"]
    true = np.c_[NEW["price"], NEW["rent"]]
    errors = np.array(lines, float) - true
    report = dbn.json("evaluate both.npz new.csv")
    r2 = 1 - (errors**2).mean(axis=0) / true.var(axis=0)
    assert report["r2"] == pytest.approx(r2.mean()) and r2.min() > 0.8
    assert report["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert report["per_target"]["rent"]["mae"] == pytest.approx(np.abs(errors[:, 1]).mean())
    assert report["rmse"] < report["baseline_rmse"] and not report["seen_in_training"]
    assert "price: R²" in dbn("evaluate price.npz new.csv").stdout.decode()


def test_columns_are_found_by_name_or_by_order(dbn):
    done = dbn("predict price.npz new.csv")
    assert "district: 1 of 60 cells" in done.stderr
    write_csv("shuffled.csv", {name.upper(): NEW[name] for name in reversed(INPUTS)})
    write_csv("inputs.csv", dict(list(NEW.items())[:9]))
    for line in ("shuffled.csv", "<(tail -n +2 new.csv)", "<(tail -n +2 inputs.csv)"):
        assert dbn(f"predict price.npz {line}").stdout == done.stdout
    one = dbn("predict price.npz <(sed -n '1p;9p' new.csv)").stdout
    assert float(one.splitlines()[1]) == pytest.approx(float(done.stdout.splitlines()[8]), rel=1e-5)


def test_kept_text_stays_text_and_is_read_back(dbn):
    notes = ["=1+1", "+x", "-", "-5", "@a", "'=b", "007", 'say "hi", then', "-x", "'plain"] * 6
    write_csv("noted.csv", NEW | {"note": notes})
    dbn("predict grade.npz noted.csv --keep note,id --proba -o out.csv")
    header, lines = read_csv(Path("out.csv").read_bytes())
    assert header == ["note", "id", "prediction", "p_high", "p_low"]
    assert [line[0] for line in lines[:6]] == ["'=1+1", "'+x", "-", "-5", "'@a", "'=b"]
    assert [line[1] for line in lines] == NEW["id"]
    read_back = read_dataset("out.csv").column(0).cells().tolist()
    assert read_back == [note.replace("'=", "=") for note in notes]
    dbn("transform price.npz new.csv --keep id -o h.npz")
    dbn("predict price.npz new.csv --keep id -o p.parquet")
    np.testing.assert_array_equal(np.load("h.npz")["y"], NEW["price"])
    assert np.load("h.npz")["id"].tolist() == NEW["id"]


def test_rows_without_a_label_are_counted(dbn):
    write_csv("part.csv", TRAIN | {"grade": np.where(np.arange(400) < 150, "", TRAIN["grade"])})
    line = "part.csv --target grade --ignore price,rent"
    assert "360 rows to train on" in dbn(f"pretrain {line} --layers auto,8 -o m.npz").stderr
    assert "150 skipped" in dbn("finetune m.npz part.csv -o f.npz").stderr
    report = dbn.json("evaluate f.npz part.csv")
    assert report["unlabelled_rows"] == 150 and np.sum(report["confusion"]["counts"]) == 250


def test_onnx_agrees_with_predict_on_a_mixed_table(dbn):
    dbn("export both.npz -o m.onnx && dbn predict both.npz new.csv -o p.npy")
    session = onnxruntime.InferenceSession("m.onnx")
    assert [each.name for each in session.get_inputs()] == INPUTS
    feed = {name: np.array(NEW[name], object)[:, None] for name in ("district", "garden")}
    for name in ("area", "age", "floors", "visits"):
        feed[name] = np.array([str(x).replace("NA", "nan") for x in NEW[name]], np.float32)[:, None]
    (prediction,) = session.run(["prediction"], feed)
    assert np.all(np.abs(prediction - np.load("p.npy")) < 1e-4 * prediction.std(axis=0))


@pytest.mark.parametrize("visible", ["gaussian", "counts", "binary"])
def test_onnx_agrees_with_transform_on_numbers(dbn, rng, visible):
    values = np.c_[rng.poisson(3, (80, 4)), np.full(80, 2), rng.pareto(1, 80).round()]
    values[rng.random(values.shape) < 0.05] = np.nan
    np.save("x.npy", values)
    dbn(f"pretrain x.npy --visible {visible} --layers 6,5 --epochs 2 --init-std 0.3 -o m.npz")
    dbn("export m.npz -o m.onnx && dbn transform m.npz x.npy -o h.npy")
    (features,) = onnxruntime.InferenceSession("m.onnx").run(None, {"input": np.float32(values)})
    np.testing.assert_allclose(features, np.load("h.npy"), atol=1e-5)


def test_a_sparse_test_file_may_be_narrower_or_wider(dbn):
    Path("a.svm").write_text("1 1:1 3:2\n-1 2:3 5:1\n" * 20)
    assert "word counts" in dbn("pretrain a.svm --layers 5,4 -o m.npz").stderr
    outputs = {
        dbn("transform m.npz -", stdin=line).stdout for line in (b"1 1:1 3:2\n", b"1 1:1 3:2 9:4\n")
    }
    assert outputs == {b"".join(dbn("transform m.npz a.svm").stdout.splitlines(True)[:2])}


def test_a_row_that_does_not_show_the_decimal_mark_is_not_guessed(dbn):
    Path("a.csv").write_text("mass;size\n" + "".join(f"{n}.500;{n},5\n" for n in range(1, 9)))
    Path("one.csv").write_text("mass;size\n2.500;2\n")
    dbn("pretrain a.csv --layers 2,3 -o m.npz && dbn transform m.npz one.csv --decimal ,")
    dbn.refuses("transform m.npz one.csv", "2.500", "--decimal")


def test_trailing_separators_without_a_header(dbn, rng):
    Path("a.csv").write_text(
        "".join(f"{x:.3f},{x * x:.3f},{int(x > 0)},\n" for x in rng.normal(size=50))
    )
    dbn("pretrain a.csv --target 3 --layers 2,4 -o m.npz && dbn finetune m.npz a.csv -o f.npz")
    assert dbn.json("evaluate f.npz a.csv")["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("pretrain houses.csv --target prize --layers auto,4 -o m.npz", "Did you mean price"),
        ("finetune stack.npz houses.csv --target area", "Pretrain again with --target area"),
        ("finetune stack.npz houses.csv --class-weight balanced", "regression"),
        ("finetune stack.npz houses.csv --target grade --task regress", "is not a number"),
        ("predict price.npz <(cut -d, -f1,3- new.csv)", "lacks columns that the model takes: area"),
        ("predict price.npz new.csv --proba", "regression"),
        ("predict price.npz new.csv --keep id -o p.npy", "--keep"),
        ("pretrain wide.npy --layers auto,4 -o m.npz", "--transpose"),
    ],
)
def test_refusals(dbn, line, cause):
    np.save("wide.npy", np.eye(3, 2000))
    dbn.refuses(line, cause)
