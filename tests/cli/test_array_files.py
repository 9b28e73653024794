"""Every way of saving the same arrays gives the same result, and bad ones a clear refusal."""

import gzip
import io
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from dbncli.data.reading.read import read_dataset
from dbncli.errors import InputError
from dbncli.model.file import load_model
from helpers import patterns

IMAGES, LABELS = patterns(60)
TRAIN = "--layers auto,10 --epochs 1"


def idx(array):
    sizes = b"".join(size.to_bytes(4) for size in array.shape)
    return bytes([0, 0, 8, array.ndim]) + sizes + array.astype(np.uint8).tobytes()


def npz(save=np.savez, **arrays):
    file = io.BytesIO()
    save(file, **arrays)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "selector"),
    [
        (npz(X=IMAGES, y=LABELS), ""),
        (npz(np.savez_compressed, x=IMAGES.astype(">f8"), Y=LABELS[:, None] * 1.0), ""),
        (npz(images=np.asfortranarray(IMAGES).astype(int), labels=np.eye(4)[LABELS]), ""),
        (npz(digits=IMAGES, target=LABELS[None]), ""),
        (npz(x_train=IMAGES[:5], y_train=LABELS[:5], x_test=IMAGES, y_test=LABELS), ":x_test"),
        (npz(valImages=IMAGES, valLabels=LABELS, trainImages=IMAGES[:5]), ":valImages"),
        (gzip.compress(npz(X=IMAGES, y=LABELS)), ""),
    ],
    ids=range(7),
)
def test_spellings_of_an_archive(tmp_path, content, selector):
    (tmp_path / "data").write_bytes(content)
    data = read_dataset(f"{tmp_path}/data{selector}")
    assert data.content.values.dtype == np.uint8 and data.content.shape == (12, 12)
    np.testing.assert_array_equal(data.content.values, IMAGES.reshape(60, -1))
    np.testing.assert_array_equal(data.choices.labels["y"].numbers, LABELS)


def test_files_and_pipes_give_the_same_model(dbn):
    np.savez("a.npz", X=IMAGES, y=LABELS)
    np.save("x.npy", IMAGES)
    np.save("y.npy", LABELS)
    Path("x.idx").write_bytes(idx(IMAGES))
    Path("y.gz").write_bytes(gzip.compress(idx(LABELS)))
    sources = [
        "a.npz",
        "x.npy --labels y.npy",
        "<(gzip <x.idx) --labels y.gz",
        "x.idx --labels a.npz",
    ]
    models = {dbn(f"pretrain {source} {TRAIN} -o -").stdout for source in sources}
    models.add(dbn(f"pretrain - {TRAIN} -o -", stdin=Path("a.npz").read_bytes()).stdout)
    assert len(models) == 1


SCALES = {"0..255": IMAGES, "0..1": IMAGES / 255, "-1..1": IMAGES / 127.5 - 1}


@pytest.mark.parametrize("trained_on", SCALES)
def test_each_scale_is_learned_and_the_others_are_refused(dbn, trained_on):
    for name, values in SCALES.items():
        np.save(f"in{name}.npy", values)
    assert f" {trained_on}" in dbn(f"pretrain in{trained_on}.npy --layers auto,20 -o m.npz").stderr
    report = dbn.json(f"evaluate m.npz in{trained_on}.npy")
    assert report["reconstruction_squared_error"] < report["baseline_squared_error"]
    for other in SCALES.keys() - {trained_on}:
        dbn.refuses(f"transform m.npz in{other}.npy", f"trained on {trained_on}", "has values in")
    np.save("standard.npy", (IMAGES - IMAGES.mean()) / IMAGES.std() * 2)
    dbn.refuses("transform m.npz standard.npy", f"trained on {trained_on}")
    glitch = SCALES[trained_on].astype(float)
    glitch[3, 4, 5] = 1e9
    np.save("glitch.npy", glitch)
    assert dbn("transform m.npz glitch.npy").stdout.count(b"\n") == 61


def test_an_overshoot_does_not_change_the_range(dbn):
    values = IMAGES / 255
    values[3, 3, 3], values[4, 4, 4] = -0.02, 1.05
    np.save("resized.npy", values)
    assert " 0..1," in dbn(f"pretrain resized.npy {TRAIN} -o m.npz").stderr


def test_a_validation_file_with_labels_of_its_own(dbn):
    np.save("x.npy", IMAGES)
    np.save("y.npy", LABELS)
    line = "finetune model.npz train.npz --epochs 1 --validation x.npy"
    dbn.refuses(line, "--validation-labels")
    assert "600 rows to train on, 60 held out" in dbn(f"{line} --validation-labels y.npy").stderr


WITH_INFINITY = IMAGES.astype(float)
WITH_INFINITY[6, 0, 2] = np.inf
BAD_DATA = {
    "is empty": b"",
    "truncated or damaged": npz(X=IMAGES)[:-50],
    "header promises": idx(IMAGES)[:-1],
    "damaged (Compressed": gzip.compress(idx(IMAGES))[:-20],
    "pickled Python objects": npz(X=np.array([{}], object)),
    "is a pickle": pickle.dumps(IMAGES),
    "no rows": npz(X=IMAGES[:0]),
    "row 7, column 3 is inf": npz(X=WITH_INFINITY),
    "row 7, column 3 is nan": npz(X=np.nan_to_num(WITH_INFINITY, posinf=np.nan)),
    "has 60 rows, but its labels": npz(X=IMAGES, y=LABELS[:-1]),
    "x_train, x_test": npz(x_train=IMAGES, x_test=IMAGES),
    "complex": npz(X=IMAGES + 0j),
}


@pytest.mark.parametrize("cause", BAD_DATA)
def test_bad_data_is_refused(dbn, cause):
    Path("bad.npz").write_bytes(BAD_DATA[cause])
    dbn.refuses(f"pretrain bad.npz {TRAIN} -o model.npz", "bad.npz", cause)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("pretrain train.npz --layers 100,10 -o model.npz", "144 columns"),
        ("pretrain train.npz --layers 144", "--layers"),
        ("pretrain train.npz --layers auto,1000000,1000000", "GB of memory"),
        ("pretrain train.npz --layers auto,5,5 --epochs 1,2,3", "--epochs has 3"),
        (f"pretrain train.npz {TRAIN} --momentum nan", "--momentum"),
        (f"pretrain train.npz {TRAIN} --validation 1.5", "--validation"),
        (f"pretrain train.npz {TRAIN} --sparsity-cost 1", "--sparsity-target"),
        (f"pretrain missing.npz {TRAIN}", "No such file"),
        (f"pretrain train.npz {TRAIN} -o nowhere/m.npz", "Cannot write nowhere/m.npz"),
        (f"pretrain train.npz {TRAIN} -o .", "folder"),
        (f"pretrain train.npz:X {TRAIN} -o ./train.npz", "also used"),
        (f"pretrain - {TRAIN} -o train.npz <train.npz", "also used"),
        (f"pretrain train.npz {TRAIN} -o m.npz --log train.npz", "also used"),
        (f"pretrain train.npz {TRAIN} -o m.npz --log tuned.npz", "not a log"),
        (f"pretrain train.npz {TRAIN} --validation ''", "Cannot read"),
        ("finetune model.npz unlabelled.npy", "no labels"),
        ("finetune model.npz train.npz --labels test.npz", "600 rows"),
        ("finetune - -", "Only one"),
        ("evaluate test.npz test.npz", "not a dbn model"),
        ("evaluate model.npz tuned.npz", "is a model"),
        ("evaluate tuned.npz narrow.npy", "143 columns"),
        ("predict model.npz test.npz", "dbn finetune"),
        ("predict tuned.npz test.npz -o tuned.npz", "also used"),
        ("transform model.npz test.npz --layer 3", "from 1 to 2"),
        ("transform model.npz test.npz -o h.doc", ".csv"),
        ("export tuned.npz -o m.pb", ".onnx"),
    ],
)
def test_bad_usage_is_refused(dbn, line, cause):
    np.save("unlabelled.npy", IMAGES)
    np.save("narrow.npy", IMAGES.reshape(60, -1)[:, 1:])
    dbn.refuses(line, cause)


def test_damaged_models_are_refused(dbn):
    arrays = dict(np.load("tuned.npz"))
    meta = json.loads(str(arrays["meta"]))
    for cause, change in {
        "format version 3": {"meta": json.dumps(meta | {"format_version": 3})},
        "in meta": {"meta": json.dumps(meta | {"encoding": None})},
        "finite": {"layer1.weight": arrays["layer1.weight"] * np.nan},
        "layer1.weight has the shape": {"layer1.weight": arrays["layer1.weight"].T},
        "network2.bias has the shape": {"network2.bias": np.zeros(5)},
    }.items():
        np.savez("bad.npz", **arrays | change)
        with pytest.raises(InputError, match=cause):
            load_model("bad.npz")
