"""Made-up data, and ways into the core."""

import csv
import io
import sys
import time
from pathlib import Path

import numpy as np

from dbncli.architecture import Architecture
from dbncli.data.dataset import Dataset
from dbncli.inference.evaluation import evaluate
from dbncli.settings.reading import Holdout
from dbncli.settings.training import EncodingSettings, FinetuneSettings, PerLayer, RunSettings
from dbncli.system.native import core
from dbncli.training.finetuning.supervised import Finetuning
from dbncli.training.pretraining.greedy import Pretraining
from dbncli.training.run.loop import Observer

DBN = Path(sys.executable).with_name("dbn")
ROOT = Path(__file__).parent.parent
EPSILON = float(np.finfo(np.float32).eps)


def patterns(count, classes=4, side=12, seed=0):
    """Noisy byte images of a few random prototypes, and the prototype of each."""
    rng = np.random.default_rng(seed)
    prototypes = rng.random((classes, side, side)) < 0.3
    labels = rng.integers(classes, size=count)
    on = prototypes[labels] ^ (rng.random((count, side, side)) < 0.1)
    return (on * rng.integers(200, 256, on.shape)).astype(np.uint8), labels


def rows(values):
    return core.Rows(np.ascontiguousarray(values, np.float32), np.arange(len(values)))


def backpropagate(learner, rows, targets, weights, batch_size, first_step, rates, threads):
    """Trains a lone network, and returns its summed loss."""
    return core.train_members(
        [learner], rows, targets, [weights], batch_size, first_step, rates, threads, False
    )


def rounding_step(terms, coarse=True):
    """The step to which fine-tuning rounds a factor of a sum of so many terms, as a share of the
    factor's largest magnitude."""
    limit = 127 if coarse and core.instruction_set() == "avx512vnni" else 32000
    return 1 / (min(limit, int(np.sqrt((2**31 - 1) / terms))) - 0.02)


def assert_gradient(actual, expected, products, terms):
    """Each product on the way to a gradient rounds two factors by under a step. Those errors are
    independent, so they grow in a sum no faster than its terms do."""
    tolerance = products * rounding_step(terms) * np.abs(expected).max() + 16 * EPSILON
    np.testing.assert_allclose(actual, expected, atol=tolerance)


def random_parameters(rng, visible, hidden, scale=1.0):
    shapes = [(visible, hidden), visible, hidden]
    return tuple(rng.normal(0, scale, shape).astype(np.float32) for shape in shapes)


def held(validation):
    return validation if isinstance(validation, Dataset) else Holdout(validation)


def pretrain(data, hidden, validation=None, seed=0, visible=None, **settings):
    layers, columns = {name: [v] for name, v in settings.items()}, EncodingSettings(visible=visible)
    job = Pretraining(
        data,
        Architecture(None, hidden),
        columns,
        PerLayer(layers),
        Holdout(validation),
        RunSettings(seed=seed),
    )
    return job.run(2, Observer())


def finetune(model, data, validation=None, seed=0, **settings):
    job = Finetuning(
        model, data, FinetuneSettings(**settings), held(validation), RunSettings(seed=seed)
    )
    return job.run(2, Observer())


def report_of(model, data):
    return evaluate(model, [model.accept(data)], 2)


def write_csv(path, columns):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])


def houses(count, seed=0):
    """A table with a column of each kind. Its targets are price, rent and grade."""
    rng = np.random.default_rng(seed)
    area, age = rng.lognormal(4, 0.4, count).round(1), rng.integers(0, 90, count)
    district, garden = rng.integers(3, size=count), rng.integers(2, size=count)
    price = 1000 * area - 500 * age + 30_000 * (district == 1) + 20_000 * garden
    return {
        "id": [f"H{seed}-{row:05}" for row in range(count)],
        "area": area,
        "district": np.array(["North", "=Centre", "Sud-Ouest"])[district],
        "age": np.where(rng.random(count) < 0.06, "NA", age.astype(str)),
        "garden": np.array(["no", "yes"])[garden],
        "floors": rng.choice([1, 2], count),
        "visits": rng.pareto(1, count).round(2),
        "country": ["FR"] * count,
        "sold": ["2024-03-05"] * count,  # a date that never varies is left out
        "price": price + rng.normal(0, 2000, count).round(),
        "rent": (area / 10 + garden).round(2),
        "grade": np.where(price > 50_000, "high", "low"),
    }


def read_csv(content):
    header, *lines = csv.reader(io.StringIO(content.decode(), newline=""))
    return header, lines


def wait_for_epochs(process, log, count):
    """Until a running command has logged so many."""
    while not (Path(log).exists() and Path(log).read_bytes().count(b"\n") >= count):
        assert process.poll() is None, process.communicate()[1]
        time.sleep(0.002)
