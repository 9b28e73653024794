"""Trying a model on an excerpt of some data: how its units respond, and what it predicts."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.data.reading.read import Sources
from dbncli.encoding.rows import whole
from dbncli.inference.classifier_metrics import ClassifierMetrics
from dbncli.inference.metrics import ClassificationMetrics, RegressionMetrics, Report
from dbncli.inference.prediction import predictor
from dbncli.inference.reading import rows_for
from dbncli.inference.streaming import Accepted
from dbncli.model.layer import stuck_units
from dbncli.model.model import Model
from dbncli.model.network import native_network
from dbncli.model.tasks import Classes, Task
from dbncli.phrases import Tell
from dbncli.report.excerpt import Excerpt, excerpt_of
from dbncli.settings.requests import RowsRequest
from dbncli.system.machine import thread_count

_RASTER = 48, 96  # rows by units
_MOST_WORK = 1e11  # multiplications, for labels in the top RBM, each of which takes a pass


@dataclass(frozen=True)
class Activity:
    """How one hidden layer responds to the rows."""

    means: Array  # of each unit
    dead: int
    saturated: int
    raster: Floats  # of the first rows and units


@dataclass(frozen=True)
class Answers:
    """The labelled rows' labels and predictions: class names, or arrays of rows by targets."""

    actual: Array
    predicted: Array
    classifier: Report = field(default_factory=dict)  # a classifier's metrics, as in `evaluate`

    def classification(self) -> ClassificationMetrics:
        return ClassificationMetrics().add(self.actual, self.predicted)

    def regression(self) -> RegressionMetrics:
        return RegressionMetrics(self.actual.mean(axis=0)).add(self.actual, self.predicted)


@dataclass(frozen=True)
class Trial:
    excerpt: Excerpt
    activities: list[Activity]
    features: Floats  # of the top layer
    answers: Answers | None


def try_out(model: Model, blocks: Iterable[Accepted], threads: int) -> Trial:
    excerpt = excerpt_of(model, blocks)
    activities, h = [], excerpt.rows.seen_as(model.predictor.view).values(slice(None))
    for spec, layer in zip(model.specs, model.predictor.features, strict=True):
        h = native_network([layer]).predict(whole(h), threads)
        units = h.reshape(-1, spec.hidden)  # a filter counts once, wherever it is used
        dead, saturated = stuck_units(units, spec)
        raster = h[: _RASTER[0], : _RASTER[1]].copy()
        activities.append(Activity(units.mean(axis=0), dead, saturated, raster))
    return Trial(excerpt, activities, h, _answers(model, excerpt, threads))


def _answers(model: Model, excerpt: Excerpt, threads: int) -> Answers | None:
    if not isinstance(task := model.task, Task):
        return None
    truth = excerpt.truth
    chosen = np.flatnonzero(truth != "" if isinstance(task, Classes) else task.labelled(truth))
    if not model.predictor.fine_tuned:
        top = model.stack[-1].weight  # a unit costs about as much as 100 multiplications
        chosen = chosen[: int(_MOST_WORK / task.outputs / (top.size + 100 * sum(top.shape)))]
    if not len(chosen):
        return None
    rows = excerpt.rows.held(chosen)
    results = list(predictor(model, isinstance(task, Classes), threads)(rows))
    if isinstance(task, Classes):
        return _classified(task, truth[chosen], np.concatenate([r.numbers() for r in results]))
    predicted = np.concatenate([np.stack(list(each.columns.values()), 1) for each in results])
    return Answers(truth[chosen], predicted)


def _classified(task: Classes, labels: Array, probabilities: Floats) -> Answers:
    """`labels` holds each row's as text, and `probabilities` is rows by classes."""
    names = list(dict.fromkeys([*map(str, task.classes), *labels]))
    numbers = {name: number for number, name in enumerate(names)}
    actual, predicted = np.array([numbers[label] for label in labels]), probabilities.argmax(axis=1)
    metrics = ClassifierMetrics(task.outputs).add(actual, predicted, probabilities)
    return Answers(labels, np.array(names, object)[predicted], metrics.report(names))


def trial_on(model: Model, sources: Sources, request: RowsRequest, note: Tell) -> Trial | None:
    """Read the sources and try the model on them; None if there are none."""
    if not sources:
        return None
    threads = thread_count(request.threads)
    blocks = rows_for(model, sources, request.reading, note, threads)
    return try_out(model, (each for each in blocks if isinstance(each, tuple)), threads)
