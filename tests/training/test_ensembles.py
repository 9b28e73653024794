"""An ensemble on a table: its folds, its calibration and its file."""

import io
import json

import numpy as np
import pytest
import scipy.optimize
import scipy.special

from dbncli.data.dataset import Dataset
from dbncli.errors import InputError
from dbncli.inference.prediction import predictor, transformer
from dbncli.model.file import model_bytes, model_from_bytes
from dbncli.model.network import NetworkLayer, native_network
from dbncli.settings.reading import Holdout
from dbncli.settings.training import FinetuneSettings, RunSettings
from dbncli.training.finetuning.supervised import Finetuning
from dbncli.training.learners import calibration
from dbncli.training.run.loop import Observer
from helpers import EPSILON, finetune, pretrain

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 4))
DATA = Dataset.from_array(X, np.digitize(X[:, 0] + X[:, 1] ** 2, [0, 1.5]))


@pytest.fixture(scope="module")
def stack():
    return pretrain(DATA, (70, 8), epochs=3)


@pytest.fixture(scope="module")
def ensemble(stack):
    return finetune(stack, DATA, members=3, epochs=10)


def probabilities(model, data):
    results = predictor(model, True, 1)(model.accept(data)[1])
    return np.concatenate([each.matrix for each in results])


@pytest.mark.parametrize(("rows", "members"), [(300, 1), (40, None)])
def test_a_lone_network_or_a_small_table_is_not_sure_of_noise(stack, rng, rows, members):
    """The labels are coin tosses. Trained to the end, a network gives most rows 0.01 or 0.99."""
    new, losses = Dataset.from_array(rng.normal(size=(500, 4))), []
    for _ in range(5):  # Some tosses have a pattern by chance.
        data = Dataset.from_array(X[:rows], rng.integers(2, size=rows))
        losses.append(-np.log(probabilities(finetune(stack, data, members=members), new)).mean())
    assert np.median(losses) < 1.25 * np.log(2)


def test_probabilities_are_the_members_geometric_mean_and_features_the_firsts(ensemble):
    rows = ensemble.accept(DATA)[1]
    codes, members = rows.seen_as("codes").take(slice(None)), ensemble.network.members
    logs = np.log([native_network(layers).predict(codes, 1) for layers in members], dtype=float)
    assert len(logs) == 3 and np.ptp(logs, axis=0).max() > 1e-3
    expected = scipy.special.softmax(logs.mean(axis=0), axis=1)
    np.testing.assert_allclose(probabilities(ensemble, DATA), expected, rtol=64 * EPSILON)
    (features,) = transformer(ensemble, None, 1)(rows)
    np.testing.assert_array_equal(features.matrix, native_network(members[0][:2]).predict(codes, 1))


def test_any_number_of_threads_gives_the_same_bytes(stack):
    settings = FinetuneSettings(members=3, epochs=2, dropout=0.1, input_dropout=0.1)
    job = Finetuning(stack, DATA, settings, Holdout(), RunSettings())
    assert len({bytes(model_bytes(job.run(threads, Observer()))) for threads in (1, 2, 5)}) == 1


def test_no_member_is_judged_on_rows_that_it_learnt(rng, monkeypatch):
    """The labels are noise, which a member can only know by heart."""
    monkeypatch.setattr("dbncli.training.learners.network._GAIN_PENALTY", 0)
    noise = Dataset.from_array(X, rng.integers(2, size=len(X)))
    stack = pretrain(noise, (70,), epochs=3)
    settings = {"learning_rate": 0.03, "weight_decay": 0, "dropout": 0, "input_dropout": 0}
    last = finetune(stack, noise, members=3, epochs=150, **settings).network.record.history[-1]
    assert last["loss"] < np.log(2) / 3
    assert last["validation_error_rate"] == pytest.approx(0.5, abs=5 * 0.5 / np.sqrt(180))


def test_the_file_holds_every_member(ensemble):
    content = bytes(model_bytes(ensemble))
    names = {name for name in np.load(io.BytesIO(content)) if "network0.weight" in name}
    assert names == {"network0.weight", "member1.network0.weight", "member2.network0.weight"}
    reopened = model_from_bytes(content)
    assert bytes(model_bytes(reopened)) == content
    np.testing.assert_array_equal(probabilities(reopened, DATA), probabilities(ensemble, DATA))


RAMP, BINS = ("network", "ramps", "columns", 0), ("encoding", "parts", 0, "bins", 0)
DAMAGE = {
    "no members": (("network", "members"), lambda _: 0),
    "more members": (("network", "members"), lambda _: 10**12),
    "no ramps": (("network", "ramps"), lambda _: None),
    "a column less": (RAMP[:-1], lambda columns: columns[1:]),
    "categories with knots": ((*RAMP, 0), lambda _: 3),
    "falling knots": ((*RAMP, 1), lambda knots: knots[::-1]),
    "huge knots": ((*RAMP, 1), lambda knots: [*knots[:-1], 1e300]),
    "a knot less": (RAMP, lambda column: [0, column[1][1:], column[2][1:]]),
    "a mean less": ((*RAMP, 2), lambda means: means[1:]),
    "a huge mean": ((*RAMP, 2, 0), lambda _: 1e300),
    "falling edges": ((*BINS, 0), lambda edges: edges[::-1]),
    "an edge less": ((*BINS, 0), lambda edges: edges[1:]),
    "a mean outside its bin": ((*BINS, 1, 0), lambda _: 5),
    "an empty bin": ((*BINS, 2, 0), lambda _: 0),
    "a huge share": ((*BINS, 2, 0), lambda _: 1e300),
    "a bin less": (BINS, lambda lists: [each[1:] for each in lists]),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damaged_ramps_and_bins_are_refused(ensemble, name):
    arrays = dict(np.load(io.BytesIO(model_bytes(ensemble))))
    ((*path, last), change), meta = DAMAGE[name], json.loads(str(arrays["meta"]))
    holder = meta
    for key in path:
        holder = holder[key]
    holder[last] = change(holder[last])
    np.savez(content := io.BytesIO(), **arrays | {"meta": json.dumps(meta)})
    with pytest.raises(InputError, match="the model"):
        model_from_bytes(content.getvalue())


@pytest.mark.parametrize(
    ("rows", "shares", "sharpness"),
    [
        (5, [0.5, 0.5], 1),
        (3000, [0.5, 0.5], 0.3),
        (3000, [0.99, 0.01], 2),
        (2000, [0.6, 0.3, 0.08, 0.02], 0.5),
        (300, [0.5, 0.5], 1000),  # without any error
    ],
)
def test_calibration_finds_the_minimum_that_scipy_does(rng, rows, shares, sharpness):
    log_shares, weights = np.log(shares), rng.uniform(0.5, 1.5, rows)
    evidence = rng.normal(0, 1.5, (rows, len(shares)))
    truth = sharpness * evidence + log_shares + rng.normal(0, 0.5, len(shares))
    classes = np.argmax(truth + rng.gumbel(size=truth.shape), axis=1)

    def objective(point):
        logits = point[0] * evidence + log_shares + point[1:]
        losses = -scipy.special.log_softmax(logits, axis=1)[np.arange(rows), classes]
        prior = (point[0] - 1) / calibration._SHARPNESS_DEVIATION
        return (
            weights @ losses
            + (prior**2 + np.sum((point[1:] / calibration._SHIFT_DEVIATION) ** 2)) / 2
        )

    least = scipy.optimize.minimize(objective, np.eye(1 + len(shares))[0]).fun
    found = calibration.Calibration.fit(evidence + log_shares, classes, weights, log_shares)
    # Applied to a layer that passes the evidence on.
    layer = NetworkLayer(np.eye(len(shares), dtype="f4"), np.float32(log_shares), "softmax")
    layer = found.applied(layer)
    # Half a nat in all is one standard error of the fit.
    assert objective(np.r_[layer.weight[0, 0], layer.bias - log_shares]) < least + 0.05


def test_a_rare_events_probabilities_add_up(rng):
    def sample(count):
        x = rng.normal(size=(count, 5))
        chances = scipy.special.expit(1.5 * x[:, 0] + x[:, 1] - 5.8)
        return Dataset.from_array(x, (rng.random(count) < chances).astype(int)), chances

    (train, _), (test, chances) = sample(8000), sample(8000)
    model = finetune(pretrain(train, (16,), epochs=5), train, members=2, epochs=20)
    # Training's own count of events is off by its square root.
    expected = chances.sum()
    assert probabilities(model, test)[:, 1].sum() == pytest.approx(expected, abs=4 * expected**0.5)
