"""The commands, run as a user runs them."""

import json
import os
import pty
import signal
import subprocess
import sys
import termios
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pyarrow.parquet
import pytest

from dbncli.cli.main import dbn as commands
from dbncli.system.native import instruction_sets
from helpers import DBN, ROOT, read_csv
from twins import sigmoid

QUICK = "--layers auto,10 --epochs 2"


def test_the_sample_is_learned_through_pipes(dbn):
    train, test = ROOT / "data/train.npz", ROOT / "data/test.npz"
    report = dbn.json(
        f"pretrain {train} --layers 784,100 --epochs 5 -o - | "
        f"dbn finetune - {train} --epochs 10 -o - | dbn evaluate - {test}"
    )
    assert report["accuracy"] > 0.7 and report["baseline_accuracy"] == 0.1
    assert report["rows"] == 1000 and not report["seen_in_training"]


def test_the_same_bytes_at_any_thread_count_in_a_file_or_a_pipe(dbn):
    for line in (
        "pretrain train.npz --layers auto,300,200 --epochs 2 --batch-size 100",
        "finetune a.npz train.npz --epochs 2",
    ):
        piped = [dbn(f"{line} --threads {threads} -o -").stdout for threads in (2, 5)]
        dbn(f"{line} --threads 1 -o a.npz")
        assert piped[0] == piped[1] == Path("a.npz").read_bytes()


def test_evaluate_agrees_with_predict_and_with_the_arrays(dbn):
    report, data, model = (
        dbn.json("evaluate tuned.npz test.npz"),
        np.load("test.npz"),
        np.load("tuned.npz"),
    )
    header, lines = read_csv(dbn("predict tuned.npz test.npz --proba").stdout)
    assert header == ["prediction", "p_0", "p_1", "p_2", "p_3"]
    table = np.array(lines, float)
    np.testing.assert_array_equal(table[:, 0], table[:, 1:].argmax(axis=1))
    assert report["accuracy"] == np.mean(table[:, 0] == data["y"]) > 0.95
    assert np.sum(report["confusion"]["counts"], axis=1).tolist() == np.bincount(data["y"]).tolist()

    v = p = data["X"].reshape(200, -1) / 255
    for layer in ("layer0", "layer1"):
        p = sigmoid(p @ model[f"{layer}.weight"] + model[f"{layer}.hidden_bias"])
    for layer in ("layer1", "layer0"):
        p = sigmoid(p @ model[f"{layer}.weight"].T + model[f"{layer}.visible_bias"])
    cross_entropy = -(v * np.log(p) + (1 - v) * np.log1p(-p)).sum(axis=1).mean()
    assert report["reconstruction_cross_entropy"] == pytest.approx(cross_entropy, rel=1e-5)
    assert report["reconstruction_squared_error"] == pytest.approx(np.sum((v - p) ** 2) / 200, 1e-5)
    assert b"trained on this data" in dbn("evaluate tuned.npz train.npz").stdout


def test_finetuning_leaves_the_stack_as_it_was(dbn):
    before, after = np.load("model.npz"), np.load("tuned.npz")
    assert all(np.array_equal(before[name], after[name]) for name in before if name != "meta")
    assert json.loads(str(after["meta"]))["format_version"] == 2


def test_transform_in_every_format(dbn):
    data, model = np.load("test.npz"), np.load("model.npz")
    v = data["X"].reshape(200, -1) / 255
    header, lines = read_csv(dbn("transform model.npz test.npz --layer 1").stdout)
    features = np.array(lines, np.float32)
    assert header == [f"h{unit}" for unit in range(1, 41)]
    expected = sigmoid(v @ model["layer0.weight"] + model["layer0.hidden_bias"])
    np.testing.assert_allclose(features, expected, atol=1e-5)
    for suffix in ("npy", "npz", "parquet"):
        dbn(f"transform model.npz test.npz --layer 1 -o h.{suffix}")
    np.testing.assert_array_equal(np.load("h.npy"), features)
    np.testing.assert_array_equal(np.load("h.npz")["X"], features)
    np.testing.assert_array_equal(np.load("h.npz")["y"], data["y"])
    np.testing.assert_array_equal(pyarrow.parquet.read_table("h.parquet")["h40"], features[:, 39])


@pytest.mark.parametrize("names", [[7, -1, 1000, 3], ["=cmd()", "b,c", "é", "-"]])
def test_labels_come_back_and_onnx_agrees_with_predict(dbn, names):
    data = np.load("train.npz")
    labels = np.array(names)[data["y"]]
    np.savez("named.npz", X=data["X"], y=labels)
    dbn("finetune model.npz named.npz --epochs 30 -o named-model.npz")
    dbn("predict named-model.npz named.npz --proba -o p.npz")
    dbn("export named-model.npz -o m.onnx")
    exported = onnx.load("m.onnx")
    onnx.checker.check_model(exported, full_check=True)
    assert (exported.ir_version, exported.opset_import[0].version) == (8, 17)
    raw = {"input": data["X"].reshape(600, -1).astype(np.float32)}
    probabilities, label = onnxruntime.InferenceSession("m.onnx").run(
        ["probabilities", "label"], raw
    )
    np.testing.assert_allclose(probabilities, np.load("p.npz")["X"], atol=1e-5)
    assert label.tolist() == np.load("p.npz")["prediction"].tolist()
    assert np.mean(label == labels) > 0.95
    header, lines = read_csv(dbn("predict named-model.npz named.npz --proba").stdout)
    assert header[1:] == [f"p_{name}" for name in sorted(names)]
    assert {line[0] for line in lines} == {str(name).replace("=", "'=") for name in names}


def test_bare_arrays_are_a_model_and_export_features(dbn):
    arrays = {name: array for name, array in np.load("model.npz").items() if name != "meta"}
    np.savez("bare.npz", **arrays)
    unit = (np.load("test.npz")["X"].reshape(200, -1) / 255).astype(np.float32)
    np.save("unit.npy", unit)
    dbn("transform model.npz test.npz -o h.npy && dbn transform bare.npz unit.npy -o bare.npy")
    dbn("export bare.npz -o bare.onnx && dbn inspect bare.npz")
    (features,) = onnxruntime.InferenceSession("bare.onnx").run(["features"], {"input": unit})
    for result in (features, np.load("bare.npy")):
        np.testing.assert_allclose(result, np.load("h.npy"), atol=1e-5)


def test_an_unseen_label_is_an_error_and_is_named(dbn):
    data = np.load("test.npz")
    np.savez("odd.npz", X=data["X"], y=np.where(np.arange(200) < 50, 9, data["y"]))
    report = dbn.json("evaluate tuned.npz odd.npz")
    assert report["error_rate"] >= 0.25 and report["unseen_labels"] == [9]
    assert report["per_class"]["9"] == {"precision": None, "recall": 0, "support": 50}


def test_the_log_and_inspect(dbn):
    done = dbn("pretrain train.npz --layers auto,9,5 --epochs 3,2 --log log.jsonl -q -o m.npz")
    assert done.stdout == b"" and done.stderr == ""
    log = [json.loads(line) for line in Path("log.jsonl").read_text().splitlines()]
    assert [(e["layer"], e["epoch"]) for e in log] == [(1, 1), (1, 2), (1, 3), (2, 1), (2, 2)]
    summary = dbn.json("inspect m.npz")
    assert summary["layers"] == [144, 9, 5]
    assert summary["pretraining"]["settings"]["epochs"] == [3, 2]
    assert summary["pretraining"]["history"][-1]["free_energy_gap"] == log[-1]["free_energy_gap"]
    assert summary["stack"][1]["weight"]["max"] == np.load("m.npz")["layer1.weight"].max()
    assert b"144 - 40 - 24" in dbn("inspect tuned.npz").stdout


def test_a_finished_output_is_up_to_date(dbn):
    line = "pretrain train.npz --layers 144,40,24"
    assert "up to date" in dbn(line).stderr
    assert "up to date" in dbn("finetune model.npz train.npz -o tuned.npz").stderr
    assert "Wrote" in dbn(f"{line} --restart").stderr
    dbn.refuses(f"{line} --seed 1", "model.npz already exists")
    dbn(f"{line} --seed 1 -o model.npz")
    assert "Wrote" in dbn("finetune model.npz train.npz -o tuned.npz").stderr


@pytest.mark.parametrize(
    ("line", "stage"),
    [
        (
            "pretrain train.npz --layers auto,10 --weight-decay 1 --learning-rate 1e6",
            "layer 1, epoch",
        ),
        ("pretrain train.npz --layers auto,10 --epochs 2 --learning-rate 1e3", "layer 1, epoch 2"),
        (
            "finetune model.npz train.npz --weight-decay 100 --learning-rate 1e6",
            "fine-tuning, epoch 1",
        ),
        ("finetune model.npz train.npz --epochs 2 --learning-rate 1e3", "fine-tuning, epoch 2"),
    ],
)
def test_divergence_writes_no_model(dbn, line, stage):
    assert stage in dbn(f"{line} -o out.npz", status=1).stderr
    assert not os.path.exists("out.npz")


def test_output_to_a_descriptor_is_appended(dbn):
    Path("all.csv").write_text("kept\n")
    dbn("predict tuned.npz test.npz -o /dev/stdout >> all.csv")
    assert Path("all.csv").read_text().startswith("kept\nprediction\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_training_and_harms_nothing(dbn, number):
    before = Path("model.npz").read_bytes()
    line = "pretrain train.npz --layers auto,50 --epochs 1000000 -o model.npz"
    with subprocess.Popen(
        [DBN, *line.split()],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stderr.readline()
        process.send_signal(number)
        assert process.wait(60) == 128 + number
    assert Path("model.npz").read_bytes() == before


def test_an_autoencoders_validation_does_not_depend_on_threads(dbn, rng):
    np.save("rows.npy", rng.normal(size=(2400, 9)))
    dbn("pretrain rows.npy --layers auto,2100,8 --epochs 0 -o wide.npz")
    line = "finetune wide.npz rows.npy --task autoencode --epochs 1 --validation 0.5 -o -"
    assert dbn(f"{line} --threads 1").stdout == dbn(f"{line} --threads 5").stdout


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_is_silent(dbn, unbuffered):
    line = "transform model.npz train.npz --layer 1 | head -1"
    assert dbn(line, status=141, env={"PYTHONUNBUFFERED": unbuffered}).stderr == ""


def test_a_terminal_gets_a_progress_bar(dbn):
    leader, follower = pty.openpty()
    termios.tcsetwinsize(follower, (24, 100))
    subprocess.run([DBN, *f"pretrain train.npz {QUICK} -o m.npz".split()], stderr=follower)
    shown = os.read(leader, 10_000).decode()
    assert "%|" in shown and "rows/s" in shown and "left" in shown


def test_help_has_examples_and_needs_no_numpy(dbn):
    for name, command in commands.commands.items():
        assert f"dbn {name} " in command.help.partition("Example:")[2]
    check = "import sys, dbncli.cli.main; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.parametrize("name", instruction_sets())
def test_version_names_the_kernels(dbn, name):
    version = dbn("--version", env={"DBN_ISA": name}).stdout.decode()
    assert f"instruction set {name}" in version and "OpenBLAS" in version and "kernel" in version
