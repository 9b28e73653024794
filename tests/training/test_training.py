"""The library's training: schedules, defaults and every setting."""

from dataclasses import fields

import numpy as np
import pytest

import twins
from dbncli.architecture import Architecture
from dbncli.data.dataset import Dataset
from dbncli.settings.reading import Holdout
from dbncli.settings.training import FinetuneSettings, LayerSettings, PerLayer, RunSettings
from dbncli.training.finetuning.up_down import UpDown
from dbncli.training.learners.calibration import Calibration
from dbncli.training.pretraining.greedy import Pretraining
from dbncli.training.run.loop import Observer
from dbncli.training.run.plan import Plan
from helpers import finetune, patterns, pretrain, report_of

DATA = Dataset.from_array(*patterns(300))
TABLE = Dataset.from_array(patterns(300)[0].mean(axis=2), patterns(300)[1])


PRETRAINING_CHANGES = {
    "method": "pcd",
    "chains": 7,
    "temperatures": 3,
    "average": 1.0,
    "gibbs_steps": 2,
    "epochs": 3,
    "batch_size": 11,
    "learning_rate": 0.01,
    "schedule": "cosine",
    "momentum": 0.2,
    "weight_decay": 0.05,
    "dropout": 0.6,
    "init": "tied",
    "init_std": 0.1,
    "sparsity_target": 0.2,
    "sparsity_cost": 0.1,
    "centering": "on",
    "seed": 1,
    "validation": 0.0,
}
FINETUNING_CHANGES = {
    "from_scratch": True,
    "members": 6,
    "consistency": 0.5,
    "task": "regress",
    "class_weight": "balanced",
    "epochs": 3,
    "batch_size": 11,
    "learning_rate": 0.001,
    "schedule": "constant",
    "weight_decay": 0.5,
    "dropout": 0.3,
    "input_dropout": 0.3,
    "label_smoothing": 0.3,
    "seed": 1,
    "validation": 0.3,
}
UP_DOWN_CHANGES = {"method": "cd", "gibbs_steps": 2, "momentum": 0.1, "weight_decay": 0.1}


@pytest.mark.parametrize("name", UP_DOWN_CHANGES)
def test_every_up_down_setting_changes_the_weights(name):
    stack = pretrain(DATA, (8, 4), epochs=1)
    changes = [FinetuneSettings(epochs=2, **c) for c in ({}, {name: UP_DOWN_CHANGES[name]})]
    models = [UpDown(stack, DATA, c, Holdout(0), RunSettings()).run(1, Observer()) for c in changes]
    assert not np.array_equal(*(model.stack[0].recognition_weight for model in models))


def test_no_setting_is_left_untried():
    assert {f.name for f in fields(LayerSettings)} <= set(PRETRAINING_CHANGES)
    assert {f.name for f in fields(FinetuneSettings)} <= {*FINETUNING_CHANGES, *UP_DOWN_CHANGES}


@pytest.mark.parametrize("name", PRETRAINING_CHANGES)
def test_every_pretraining_setting_changes_the_weights(name):
    usual = {"epochs": 2, "sparsity_target": 0.1, "centering": "off", "method": "pt"}
    if name == "dropout":
        usual = {"epochs": 2, "method": "autoencoder"}
    if name == "init":  # which only a layer above another can have
        lone, sizes = pretrain(DATA, (8,), **usual), Architecture(None, (8, DATA.width))
        given = [PerLayer({"epochs": [0], "init": [init]}) for init in ("random", "tied")]
        jobs = (Pretraining(DATA, sizes, lone, each, Holdout(), RunSettings()) for each in given)
        models = [job.run(1, Observer()) for job in jobs]
    else:
        changes = ({}, {name: PRETRAINING_CHANGES[name]})
        models = [pretrain(DATA, (8,), **usual | each) for each in changes]
    assert not np.array_equal(*(model.stack[-1].weight for model in models))


@pytest.mark.parametrize("data", [DATA, TABLE], ids=["pixels", "ramps"])
@pytest.mark.parametrize("name", FINETUNING_CHANGES)
def test_every_finetuning_setting_changes_the_weights(name, data):
    stack = pretrain(data, (8,), epochs=2)
    changes = ({}, {name: FINETUNING_CHANGES[name]})
    models = [finetune(stack, data, **{"epochs": 2, "members": 1} | change) for change in changes]
    assert not np.array_equal(*(model.network.members[0][0].weight for model in models))
    assert models[0].recipe != models[1].recipe


def test_zero_epochs_only_initialises():
    (layer,) = pretrain(DATA, (200,), 0.0, epochs=0, init_std=0.05).stack
    assert layer.weight.std() == pytest.approx(0.05, rel=6 / np.sqrt(2 * layer.weight.size))
    rates = DATA.content.values.mean(axis=0) / 255
    np.testing.assert_allclose(twins.sigmoid(layer.visible_bias), rates, atol=1 / len(DATA))


def test_a_sparsity_target_is_approached():
    activity = [
        pretrain(DATA, (30,), sparsity_target=target).record.history[-1]["hidden_activity"]
        for target in (0.0, 0.05)
    ]
    assert abs(activity[1] - 0.05) < abs(activity[0] - 0.05) / 2


@pytest.mark.parametrize("hidden", [(2,), (1000,), (12, 12, 12, 12, 12)])
def test_defaults_learn_at_any_width_and_depth(hidden):
    images, labels = patterns(400)
    train, test = (Dataset.from_array(images[s], labels[s]) for s in (slice(200), slice(200, 400)))
    report = report_of(finetune(pretrain(train, hidden), train), test)
    assert report["reconstruction_squared_error"] < report["baseline_squared_error"]
    assert report["error_rate"] < (1 - report["baseline_accuracy"]) / 2


def test_a_rare_class_in_sorted_rows_is_learned():
    images, labels = patterns(3000, classes=2)
    rows = np.concatenate([np.flatnonzero(labels == 0)[:1000], np.flatnonzero(labels == 1)[:12]])
    train = Dataset.from_array(images[rows], labels[rows])
    test = Dataset.from_array(images[-300:], labels[-300:])
    assert report_of(finetune(pretrain(train, (20,)), train), test)["balanced_accuracy"] > 0.9


@pytest.mark.parametrize(
    ("rows", "columns", "hidden"), [(1, 1, 1), (2, 1, 1), (3, 5, 1), (1, 4, 3)]
)
def test_small_shapes(rows, columns, hidden):
    labels = np.arange(rows) % 2
    data = Dataset.from_array(np.repeat(labels[:, None], columns, axis=1), labels)
    model = pretrain(data, (hidden,))
    assert report_of(model, data)["reconstruction_squared_error"] < 0.3 * columns
    if rows > 1:
        assert report_of(finetune(model, data, from_scratch=True), data)["accuracy"] == 1
        # So few labels leave the stack as it is, and one hidden unit may tell them little.
        report = report_of(finetune(model, data), data)
        assert report["log_loss"] < report["baseline_log_loss"] + 1e-3


def test_the_best_epoch_is_kept(rng, monkeypatch):
    monkeypatch.setattr(Calibration, "applied", lambda _, layer: layer)
    noise = Dataset.from_array(DATA.content.values, rng.integers(3, size=len(DATA)))
    held_out = Dataset.from_array(patterns(100, seed=1)[0], rng.integers(3, size=100))
    network = finetune(
        pretrain(noise, (50,), epochs=5), noise, held_out, epochs=100, label_smoothing=0, members=1
    ).network
    losses = [entry["validation_loss"] for entry in network.record.history]
    losses[:9] = [np.inf] * 9  # The output layer learns alone until the tenth epoch ends.
    assert network.record.best_epoch == np.argmin(losses) + 1 < 100
    (w1, b1), (w2, b2) = ((each.weight, each.bias) for each in network.members[0])
    drive = twins.sigmoid(held_out.content.values / 255 @ w1 + b1) @ w2 + b2
    kept = np.mean(
        np.logaddexp.reduce(drive, axis=1)
        - drive[np.arange(100), held_out.choices.labels["y"].numbers]
    )
    assert kept == pytest.approx(min(losses), rel=1e-4)


@pytest.mark.parametrize("count", [1, 65, 200_000])
def test_each_epoch_uses_every_row_once_in_a_new_order(count):
    plan = Plan(1, np.arange(count) * 2, 2, 100, 0.1, "linear", 0)
    first, second = plan.order(1), plan.order(2)
    np.testing.assert_array_equal(np.sort(first), plan.rows)
    assert count == 1 or not np.array_equal(first, second)
    assert count < 1000 or len(np.unique(first[:500] * 10 // (2 * count))) == 10


def test_short_epochs_do_not_each_pay_for_a_chain_gap(rng):
    model = pretrain(Dataset.from_array(rng.random((40, 8)) < 0.5), (4,), epochs=450)
    measured = [each["epoch"] for each in model.record.history if each["chain_gap"] is not None]
    assert 8 <= len(measured) <= 12 < len(model.record.history) and measured[-1] == 450
