"""A run that is stopped between any two slices, again and again, ends with the same model."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse

from dbncli.architecture import Architecture
from dbncli.data.dataset import Dataset
from dbncli.errors import InputError, Stopped
from dbncli.model.file import model_bytes
from dbncli.settings.reading import Holdout
from dbncli.settings.training import EncodingSettings, FinetuneSettings, PerLayer, RunSettings
from dbncli.training.finetuning.autoencoding import Autoencoding
from dbncli.training.finetuning.supervised import Finetuning
from dbncli.training.finetuning.up_down import UpDown
from dbncli.training.pretraining.greedy import Pretraining
from dbncli.training.run.checkpoint import Checkpoint
from dbncli.training.run.loop import Observer
from dbncli.training.run.ranks import Ranks
from helpers import patterns, pretrain


class Interrupter(Observer):
    def __init__(self, checkpoint):
        self.checkpoint = checkpoint

    def advanced(self, rows):
        self.checkpoint.signal = 15


def pretraining(data, top=None, layers="auto,70,9", **settings):
    given = {name: [value] for name, value in ({"epochs": 3} | settings).items()}
    return Pretraining(
        data,
        replace(Architecture.parse(layers), **top or {}),
        EncodingSettings(),
        PerLayer(given),
        Holdout(0.2),
        RunSettings(),
    )


def assert_stops_change_nothing(job, path):
    unbroken, stops = job.run(1, Observer()), 0
    while True:
        checkpoint = Checkpoint(job.recipe, Ranks(), str(path))
        checkpoint.load()
        try:
            resumed = job.run(1 + stops % 2, Interrupter(checkpoint), checkpoint)
            break
        except Stopped:
            stops += 1
    assert stops > sum(plan.epochs for plan in getattr(job, "plans", None) or [job.plan])
    assert model_bytes(resumed) == model_bytes(unbroken)


@pytest.fixture(autouse=True)
def several_slices_an_epoch(monkeypatch):
    monkeypatch.setattr("dbncli.training.run.loop._BATCHES_PER_SLICE", 4)


@pytest.mark.parametrize("kind", ["binary", "gaussian", "bins", "counts"])
@pytest.mark.parametrize(
    "settings",
    [
        {"method": "cd", "sparsity_target": 0.1},
        {"method": "pcd", "chains": 7, "average": 0.9},
        {"method": "pt", "temperatures": 4},
        {"method": "autoencoder"},
    ],
    ids=lambda settings: settings["method"],
)
def test_pretraining(tmp_path, rng, kind, settings):
    values = {
        "binary": patterns(200)[0],
        "gaussian": rng.normal(size=(200, 7, 10)),
        "bins": np.where(rng.random((200, 6)) < 0.1, np.nan, rng.normal(size=(200, 6))),
        "counts": scipy.sparse.csr_array(rng.poisson(0.4, (200, 70))),
    }[kind]
    assert_stops_change_nothing(pretraining(Dataset.from_array(values), **settings), tmp_path / "c")


@pytest.mark.parametrize("validation", [0.0, 0.2])
def test_finetuning(tmp_path, validation):
    data = Dataset.from_array(*patterns(200))
    settings = FinetuneSettings(epochs=4, dropout=0.2, learning_rate=0.1, schedule="constant")
    job = Finetuning(
        pretrain(data, (20,), epochs=1), data, settings, Holdout(validation), RunSettings()
    )
    assert_stops_change_nothing(job, tmp_path / "c")


@pytest.mark.parametrize("validation", [None, 0.0, 0.2])
def test_an_ensemble_on_ramps(tmp_path, rng, validation):
    values = rng.normal(size=(200, 5))
    data = Dataset.from_array(values, values[:, 0] > 0)
    settings = FinetuneSettings(members=3, epochs=3, batch_size=32, dropout=0.2, input_dropout=0.1)
    stack = pretrain(data, (20,), epochs=1)
    job = Finetuning(stack, data, settings, Holdout(validation), RunSettings())
    assert_stops_change_nothing(job, tmp_path / "c")


@pytest.mark.parametrize("layers", ["auto,20", "auto,conv8x3,pool2,20", "table"])
def test_unlabelled_rows(tmp_path, rng, layers):
    """Those of the data and of another file, in passes that end within a batch."""
    images, labels = patterns(170)
    x = rng.normal(labels[:, None] * 3, size=(170, 4)) if layers == "table" else images
    data = Dataset.from_array(x[:130], np.where(np.arange(130) < 60, labels[:130], np.nan))
    stack = pretraining(data, layers=layers.replace("table", "auto,20")).run(1, Observer())
    settings = FinetuneSettings(epochs=4, batch_size=6, consistency=1)
    more = Dataset.from_array(x[130:].astype(float))
    job = Finetuning(stack, data, settings, Holdout(), RunSettings(), unlabelled=more)
    assert job.settings.restraint.head_steps and job.settings.adversary.batch_size
    assert_stops_change_nothing(job, tmp_path / "c")


@pytest.mark.parametrize("top", [{}, {"joint_labels": True}, {"code": "linear"}], ids=str)
def test_the_classic_tasks(tmp_path, top, monkeypatch):
    monkeypatch.setattr("dbncli.training.learners.up_down._TEMPERATURES", 10)
    images, labels = patterns(200)
    data = Dataset.from_array(images, np.where(np.arange(200) % 4, labels, np.nan))
    assert_stops_change_nothing(job := pretraining(data, top), tmp_path / "c")
    kind = Autoencoding if "code" in top else UpDown
    job = kind(
        job.run(1, Observer()), data, FinetuneSettings(epochs=3), Holdout(0.2), RunSettings()
    )
    assert_stops_change_nothing(job, tmp_path / "d")


@pytest.mark.parametrize(("method", "kind"), [("cd", "binary"), ("pcd", "gaussian")])
def test_convolutions(tmp_path, method, kind, rng):
    images, labels = patterns(120)
    data = Dataset.from_array(images if kind == "binary" else rng.normal(images), labels)
    job = pretraining(data, layers="auto,conv20x3,pool2,conv70x3,5", method=method, batch_size=16)
    assert_stops_change_nothing(job, tmp_path / "c")
    settings = FinetuneSettings(epochs=2, dropout=0.2)
    job = Finetuning(job.run(1, Observer()), data, settings, Holdout(0.2), RunSettings())
    assert_stops_change_nothing(job, tmp_path / "d")


def test_another_cpu_resumes_with_a_warning_and_damage_is_refused(tmp_path, rng, monkeypatch):
    job, path = pretraining(Dataset.from_array(patterns(200)[0])), tmp_path / "c"
    checkpoint = Checkpoint(job.recipe, Ranks(), str(path))
    with pytest.raises(Stopped):
        job.run(1, Interrupter(checkpoint), checkpoint)
    assert "may differ" not in Checkpoint(job.recipe, Ranks(), str(path)).load()
    monkeypatch.setattr("dbncli.system.native.core.blas_kernel", lambda: "Other")
    assert "may differ" in Checkpoint(job.recipe, Ranks(), str(path)).load()

    content = np.fromfile(path, np.uint8)
    content[len(content) // 2] ^= 1
    for damaged in (content, content[:-30]):
        damaged.tofile(path)
        with pytest.raises(InputError, match="--restart"):
            Checkpoint(job.recipe, Ranks(), str(path)).load()
