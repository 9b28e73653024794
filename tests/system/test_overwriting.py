"""No command or call destroys a model, data or another program's checkpoint."""

import gzip
import io
import signal
from pathlib import Path

import numpy as np
import pytest

import dbncli
from dbncli.system.outputs import open_output
from dbncli.system.overwriting import Kind, kind_of
from helpers import wait_for_epochs

SHORT = "pretrain train.npz --layers auto,4 --epochs 1"
LONG = "pretrain train.npz --layers auto,64 --epochs 200 --batch-size 4"


def archive(**arrays):
    content = io.BytesIO()
    np.savez(content, **arrays)
    return content.getvalue()


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("sample model.npz -n 2 -o", "m.npz"),
        ("sample model.npz -n 2 -o", "m.png"),
        ("score model.npz test.npz -o", "m"),
        ("export model.npz -o", "m.mat"),
        (f"{SHORT} -o new.npz --log", "m.npz"),
    ],
)
def test_no_result_replaces_a_model(dbn, line, name):
    Path("tuned.npz").rename(name)
    dbn.refuses(f"{line} {name}", name, "another")


def test_a_model_is_known_in_every_form(dbn):
    model = Path("model.npz").read_bytes()
    bare = {name: values for name, values in np.load("model.npz").items() if name != "meta"}
    for content, kind in [
        (model[:1000], Kind.MODEL),
        (gzip.compress(model), Kind.MODEL),
        (archive(**bare), Kind.MODEL),
        (archive(meta='{"author": "someone"}', X=np.ones(3)), Kind.OTHER),
        (archive(checkpoint=np.ones(3)), Kind.OTHER),
        (gzip.compress(b'{"stage": 1}'), Kind.OTHER),
        (b"", None),
    ]:
        Path("file").write_bytes(content)
        assert kind_of("file") == kind


@pytest.mark.parametrize(
    "line", [SHORT, "finetune model.npz train.npz", "crossvalidate train.npz --layers auto,4"]
)
def test_no_model_replaces_data(dbn, line):
    dbn.refuses(f"{line} -o test.npz", "test.npz", "not a model", "delete")


def test_a_model_replaces_a_damaged_model_or_an_empty_file(dbn):
    Path("cut.npz").write_bytes(Path("model.npz").read_bytes()[:1000])
    Path("empty.npz").touch()
    for name in ("cut.npz", "empty.npz"):
        dbn(f"{SHORT} -o {name}")
        assert dbncli.load(name).summary()["layers"] == [144, 4]


def test_python_keeps_the_same_rules(dbn):
    model = dbncli.load("model.npz")
    model.save("model.onnx")
    model.export("kept.mat")
    for name in ("kept.mat", "tuned.npz"):
        Path(name).chmod(0o444)
    before = {name: Path(name).read_bytes() for name in dbn.names()}
    for write, name, reason in [
        (model.export, "model.onnx", "is a model"),
        (model.export, "kept.mat", "read-only"),
        (model.save, "tuned.npz", "read-only"),
        (model.save, "test.npz", "not a model"),
    ]:
        with pytest.raises(dbncli.InputError, match=reason):
            write(name)
    assert {name: Path(name).read_bytes() for name in dbn.names()} == before


def test_a_model_that_comes_while_a_result_is_written_is_kept(dbn):
    with pytest.raises(dbncli.RunError, match="is a model"), open_output("out.npz") as file:
        file.write(b"a result")
        Path("tuned.npz").rename("out.npz")
    assert dbncli.load("out.npz").classes == [0, 1, 2, 3]


def test_another_programs_checkpoint_is_kept(dbn):
    Path("net.ckpt").write_bytes(archive(weights=np.ones(3)))
    Path("folder.ckpt").mkdir()
    for options in ("-o net", "-o net --restart", "-o folder"):
        dbn.refuses(f"{SHORT} {options}", "not a checkpoint", "Move it")
    dbn.refuses("inspect model.npz --html net.ckpt", "is a checkpoint")
    Path("net.ckpt").rename("theirs")
    dbn(f"{SHORT} -o net")


def test_a_checkpoint_that_comes_during_the_run_is_kept(dbn):
    process = dbn.start(f"{LONG} -o net --log log")
    wait_for_epochs(process, "log", 1)
    Path("net.ckpt").write_text("theirs")
    process.communicate()
    assert process.returncode == 0
    assert Path("net.ckpt").read_text() == "theirs"


def test_restart_discards_our_own_damaged_checkpoint(dbn):
    process = dbn.start(f"{LONG} -o net --log log")
    wait_for_epochs(process, "log", 1)
    process.send_signal(signal.SIGTERM)
    process.communicate()
    Path("net.ckpt").write_bytes(Path("net.ckpt").read_bytes()[:1000])
    dbn.refuses(f"{SHORT} -o net", "damaged", "--restart")
    dbn(f"{SHORT} -o net --restart")
    assert "net.ckpt" not in dbn.names()
