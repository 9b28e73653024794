"""Labels in the top RBM, up-down, and autoencoders, through the command."""

import numpy as np
import onnxruntime
import pytest

import twins
from helpers import houses, patterns, read_csv, write_csv


def exported(dbn, model, inputs):
    dbn(f"export {model} -o out.onnx")
    session = onnxruntime.InferenceSession("out.onnx")
    return dict(
        zip((o.name for o in session.get_outputs()), session.run(None, inputs), strict=True)
    )


def pixels():
    return {"input": np.float32(np.load("test.npz")["X"].reshape(200, -1))}


def test_joint_labels_classify_and_generate(dbn):
    dbn("pretrain train.npz --layers auto,30,20 --joint-labels -o joint.npz")
    dbn("finetune joint.npz train.npz --task generate --epochs 20 --validation 0 -o untied.npz")
    for model in ("joint.npz", "untied.npz"):
        assert dbn.json(f"evaluate {model} test.npz")["accuracy"] > 0.95
        dbn(f"sample {model} --label 2 -n 40 --gibbs-steps 200 -o drawn.npz")
        assert set(np.load("drawn.npz")["y"]) == {2}
    # Before up-down, so small a model draws the class asked for with only some seeds.
    assert dbn.json("evaluate tuned.npz drawn.npz")["accuracy"] > 0.9
    dbn("predict untied.npz test.npz --proba -o p.npy")
    probabilities = exported(dbn, "untied.npz", pixels())["probabilities"]
    np.testing.assert_allclose(probabilities, np.load("p.npy"), atol=1e-4)

    dbn("transform untied.npz test.npz --layer 1 -o h.npy")
    arrays = np.load("untied.npz")
    drive = pixels()["input"] / 255 @ arrays["layer0.recognition_weight"]
    expected = twins.sigmoid(drive + arrays["layer0.recognition_bias"])
    np.testing.assert_allclose(np.load("h.npy"), expected, atol=1e-5)
    assert not np.array_equal(
        arrays["layer0.recognition_weight"], arrays["layer0.generative_weight"]
    )
    dbn.refuses("sample joint.npz --label 9", "0, 1, 2, 3")
    dbn.refuses("sample model.npz --label 1", "--joint-labels")


def test_a_lone_joint_rbm_is_its_enumerated_table(dbn, rng):
    y = rng.integers(3, size=300)
    np.savez("bits.npz", X=(rng.random((300, 4)) < 0.2) ^ (y[:, None] == np.arange(4)), y=y)
    np.save("all.npy", twins.all_states(4))
    dbn("pretrain bits.npz --layers 4,5 --joint-labels --epochs 100 -o j.npz")
    arrays = [
        np.load("j.npz")[f"layer0.{part}"] for part in ("weight", "visible_bias", "hidden_bias")
    ]
    rbm = twins.MixedRbm([("binary", 4), ("softmax", 3)], *arrays, np.zeros(7))
    joint = rbm.enumerated().marginal.reshape(16, 3)
    dbn("predict j.npz all.npy --proba -o p.npy")
    np.testing.assert_allclose(np.load("p.npy"), joint / joint.sum(1, keepdims=True), atol=1e-5)
    report = dbn.json("evaluate j.npz all.npy --likelihood")
    dbn("score j.npz all.npy -o s.npy")
    np.testing.assert_allclose(np.load("s.npy") - report["log_z"], np.log(joint.sum(1)), atol=1e-4)
    assert report["log_likelihood"] == pytest.approx(np.log(joint.sum(1)).mean(), abs=1e-4)
    dbn("sample j.npz -n 20000 --gibbs-steps 60 --label 1 -o v.npy")
    counts = np.bincount(twins.state_numbers(np.load("v.npy")), minlength=16)
    twins.assert_frequencies(counts, joint[:, 1] / joint[:, 1].sum())


def test_up_down_raises_the_bound_or_keeps_the_start(dbn):
    dbn("pretrain train.npz --layers auto,20,10 --epochs 10 -o weak.npz")
    dbn("finetune weak.npz train.npz --task generate --epochs 100 -o better.npz")
    line = "finetune weak.npz train.npz --task generate --epochs 2 --learning-rate 300 -o same.npz"
    assert "starting weights" in dbn(line).stderr
    weak, better, same = (
        dbn.json(f"evaluate {name}.npz test.npz --likelihood")["log_likelihood"]
        for name in ("weak", "better", "same")
    )
    assert better > weak + 1 and same == weak
    assert "diverged" in dbn(f"{line} --validation 0", status=1).stderr
    dbn.refuses("finetune weak.npz train.npz --task generate --dropout 0.1", "--dropout")


@pytest.mark.parametrize("options", ["--code linear", "--method autoencoder"])
def test_a_deep_autoencoder(dbn, options):
    dbn(f"pretrain train.npz --layers auto,40,3 {options} -o stack.npz")
    dbn("finetune stack.npz train.npz --task autoencode --epochs 100 -o auto.npz")
    report = dbn.json("evaluate auto.npz test.npz")
    dbn("predict auto.npz test.npz -o back.npy")
    dbn("transform auto.npz test.npz -o codes.npy")
    x, back, codes = pixels()["input"], np.load("back.npy"), np.load("codes.npy")
    error = np.square((back - x) / 255).sum(axis=1).mean()
    assert report["reconstruction_squared_error"] == pytest.approx(error, rel=1e-4)
    assert error < 0.6 * report["baseline_squared_error"]
    assert (codes.min() < 0) == ("linear" in options)

    training = np.load("train.npz")["X"].reshape(600, -1) / 255
    basis = np.linalg.svd(training - training.mean(axis=0), full_matrices=False)[2][:3]
    centred = x / 255 - training.mean(axis=0)
    exact = np.square(centred - centred @ basis.T @ basis).sum(axis=1).mean()
    assert report["pca_squared_error"] == pytest.approx(exact, rel=0.01)  # a tenth was held out

    outputs = exported(dbn, "auto.npz", pixels())
    np.testing.assert_allclose(outputs["features"], codes, atol=1e-4)
    np.testing.assert_allclose(outputs["prediction"], back, atol=0.02)
    for line in (
        "sample auto.npz",
        "score stack.npz test.npz",
        "evaluate auto.npz test.npz --likelihood",
    ):
        dbn.refuses(line, options)
    dbn("finetune stack.npz train.npz --epochs 30 -o classifier.npz")
    assert dbn.json("evaluate classifier.npz test.npz")["accuracy"] > 0.9


@pytest.mark.parametrize("units", ["--visible gaussian --epochs 100", "--epochs 300"])
def test_tables_come_back_in_their_own_units(dbn, units):
    columns = houses(300)
    columns["grade"][::3] = ""
    write_csv("h.csv", columns)
    dbn(f"pretrain h.csv --target grade --layers auto,24,12 --joint-labels {units} -o m.npz")
    dbn("finetune m.npz h.csv --task generate --epochs 20 -o g.npz")
    report = dbn.json("evaluate g.npz h.csv")
    assert report["accuracy"] > report["baseline_accuracy"] + 0.1
    header, lines = read_csv(dbn("sample g.npz -n 3 --label high").stdout)
    assert (header[0], lines[0][0]) == ("grade", "high")
    assert "Filled" in dbn("impute g.npz h.csv").stderr

    dbn("finetune g.npz h.csv --task autoencode --epochs 200 -o a.npz")
    header, lines = read_csv(dbn("predict a.npz h.csv").stdout)
    back = dict(zip(header, np.array(lines).T, strict=True))
    assert np.mean(np.strings.lstrip(back["district"], "'") == columns["district"]) > 0.95
    assert (
        np.abs(back["price"].astype(float) - columns["price"]).mean() < columns["price"].std() / 4
    )
    inputs = {name: np.array(columns[name], object)[:, None] for name in ("district", "garden")}
    numeric = ["area", "age", "floors", "visits", "price", "rent"]
    inputs |= {
        n: np.float32(np.where(columns[n] == "NA", "nan", columns[n].astype(str)))[:, None]
        for n in numeric
    }
    outputs = exported(dbn, "a.npz", inputs)
    assert outputs["prediction_district"].ravel().tolist() == [
        name.lstrip("'") for name in back["district"]
    ]
    expected = np.float32([back[name] for name in numeric]).T
    np.testing.assert_allclose(
        *(each / expected.std(axis=0) for each in (outputs["prediction"], expected)), atol=0.01
    )


@pytest.mark.parametrize(
    "line",
    [
        "pretrain dealt.npz --layers auto,20,8 --method autoencoder --code linear",
        "pretrain dealt.npz --layers auto,20,8 --joint-labels",
        "finetune blank.npz dealt.npz --task generate",
        "finetune blank.npz dealt.npz --task autoencode",
    ],
)
def test_ranks_learn_what_one_process_does(dbn, line):
    """Rows alternate between two patterns, so each rank alone would learn only one."""
    images, labels = patterns(900, classes=2)
    order = np.stack([np.flatnonzero(labels == c)[:400] for c in (0, 1)], axis=1).ravel()
    np.savez("dealt.npz", X=images[order], y=labels[order])
    dbn("pretrain dealt.npz --layers auto,20,8 --epochs 0 --init-std 0.3 -o blank.npz")
    dbn(f"{line} --epochs 60 --validation 0 -o one.npz")
    dbn(f"{line} --epochs 60 --validation 0 --mpi -o two.npz", before="mpiexec -n 2")
    one, two = (dbn.json(f"evaluate {name}.npz dealt.npz") for name in ("one", "two"))
    key = "reconstruction_squared_error"
    assert abs(two[key] - one[key]) < (one["baseline_squared_error"] - one[key]) / 5
