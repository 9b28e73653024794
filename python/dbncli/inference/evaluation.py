"""Every metric that applies to a model and some data, each beside a trivial baseline."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from dbncli.arrays import Array
from dbncli.data.dataset import Dataset
from dbncli.data.fields.targets import label_texts
from dbncli.data.matrices import blocks
from dbncli.data.reading.read import Sources
from dbncli.data.spelling import UNSEEN, meaning
from dbncli.encoding.fingerprint import RowsFingerprint
from dbncli.encoding.rows import RowStore
from dbncli.errors import InputError
from dbncli.generative.likelihood import Likelihood
from dbncli.inference.classifier_metrics import ClassifierMetrics
from dbncli.inference.intervals import columns_of, interval_predictor
from dbncli.inference.metrics import IntervalMetrics, RegressionMetrics, Report, RunningVariance
from dbncli.inference.prediction import predictor
from dbncli.inference.reading import rows_for
from dbncli.inference.reconstruction import Reconstructor, pca_errors
from dbncli.inference.streaming import Accepted
from dbncli.model.model import Model
from dbncli.model.tasks import Classes, Quantities, Task
from dbncli.phrases import Tell, listing
from dbncli.results.result import Result
from dbncli.settings.metrics import INTERVAL_LEVEL
from dbncli.settings.requests import EvaluateRequest
from dbncli.system.machine import thread_count

_MOST_UNSEEN_LABELS = 1000


class Measure(Protocol):
    """Takes rows block by block, and keeps only sums."""

    def add(self, data: Dataset, rows: RowStore) -> None: ...

    def report(self) -> Report: ...


def evaluate_sources(
    model: Model, sources: Sources, request: EvaluateRequest, note: Tell, progress: Tell
) -> Report:
    """Read the sources and measure the model on them. `note` is told of what is amiss in the
    data, and `progress` of how far annealing has come."""
    threads = thread_count(request.threads)
    seed, steps = request.run.seed, request.ais_steps
    more = [Likelihood(model, seed, threads, progress, steps)] if request.likelihood else []
    blocks = rows_for(
        model, sources, request.reading, note, threads, bits_expected=request.likelihood
    )
    report = evaluate(model, (each for each in blocks if isinstance(each, tuple)), threads, more)
    if isinstance(model.task, Task) and "unlabelled_rows" not in report:
        note("The data has no labels to judge predictions by (see --target).")
    elif report.get("unlabelled_rows"):
        note(f"{report['unlabelled_rows']:,} rows without a label are not judged.")
    if unseen := list(map(str, report.get("unseen_labels", ()))):
        note(f"Labels that training never saw count as errors: {listing(unseen)}.")
    return report


def evaluate(
    model: Model, data: Iterable[Accepted], threads: int, more: Sequence[Measure] = ()
) -> Report:
    predictions = (
        [_Predictions(model, task, threads)] if isinstance(task := model.task, Task) else []
    )
    measures: list[Measure] = [_Reconstruction(model, threads), *predictions, *more]
    count, fingerprint = 0, RowsFingerprint()
    for block, rows in data:
        count += len(rows)
        fingerprint.add(rows.sources)
        for measure in measures:
            measure.add(block, rows)
    report: Report = {"rows": count, "seen_in_training": model.was_trained_on(fingerprint.finish())}
    for measure in measures:
        report |= measure.report()
    return report


class _Reconstruction:
    """A pass of means up the whole stack and down again, against answering with the mean row."""

    def __init__(self, model: Model, threads: int) -> None:
        self._reconstructor, (_, self._view) = Reconstructor.of(model), model.reconstructing
        self._pca = model.network.pca if model.network else None
        self._widest, self._threads = max(model.sizes), threads
        self._errors, self._spread = np.zeros(3), RunningVariance()

    def add(self, data: Dataset, rows: RowStore) -> None:
        for block in blocks(len(rows), self._widest):
            self._spread.add(values := rows.seen_as(self._view).values(block))
            errors = self._reconstructor.errors(values, self._threads)
            self._errors[:2] += np.sum(errors, axis=1)
            self._errors[2] += pca_errors(self._pca, values).sum(dtype=float) if self._pca else 0

    def report(self) -> Report:
        cross_entropy, squared_error, of_pca = (self._errors / self._spread.count).tolist()
        return {
            "reconstruction_cross_entropy": cross_entropy,
            "reconstruction_squared_error": squared_error,
            "baseline_squared_error": float(self._spread.variances().sum()),
        } | ({"pca_squared_error": of_pca} if self._pca else {})


class _Predictions:
    def __init__(self, model: Model, task: Task, threads: int) -> None:
        self._task = task
        self._judge: _Classification | _Regression
        if isinstance(task, Classes):
            self._predict, self._judge = predictor(model, True, threads), _Classification(task)
        elif model.network and model.network.intervals:
            self._predict = interval_predictor(model, INTERVAL_LEVEL, threads)
            self._judge = _Regression(task, with_intervals=True)
        else:
            self._predict = predictor(model, False, threads)
            self._judge = _Regression(task, with_intervals=False)
        self._has_labels, self._rows, self._labelled = False, 0, 0

    def add(self, data: Dataset, rows: RowStore) -> None:
        self._rows += len(rows)
        if not data.target_columns():
            return
        self._has_labels = True
        labelled = self._task.labelled(self._task.targets(data))
        if not labelled.any():
            return
        self._labelled += int(labelled.sum())
        actual, start = self._judge.actual(data), 0
        for result in self._predict(rows):
            block = slice(start, start + len(result))
            if labelled[block].any():
                self._judge.add(actual[block], result, labelled[block])
            start = block.stop

    def report(self) -> Report:
        report = {"unlabelled_rows": self._rows - self._labelled} if self._has_labels else {}
        return report | (self._judge.report() if self._labelled else {})


class _Classification:
    def __init__(self, task: Classes) -> None:
        self._task = task
        self._unseen: dict[str, int] = {}  # labels that training never saw, numbered after the rest
        self._spellings: dict[object, str] = {}  # the first of each of those
        self._metrics = ClassifierMetrics(task.outputs)

    def actual(self, data: Dataset) -> Array:
        """Each row's class number."""
        (texts, rows), task, true = label_texts(data), self._task, self._task.targets(data)
        new, places = np.unique(rows[true == UNSEEN], return_inverse=True)
        spelled = (self._spellings.setdefault(meaning(texts[i]), texts[i]) for i in new)
        numbers = [self._unseen.setdefault(text, len(self._unseen)) for text in spelled]
        if (count := len(self._unseen)) > _MOST_UNSEEN_LABELS:
            raise InputError(f"{count:,} labels are not among the model's classes: wrong labels?")
        true[true == UNSEEN] = task.outputs + np.array(numbers, int)[places]
        return true

    def add(self, actual: Array, result: Result, labelled: Array) -> None:
        assert result.matrix is not None
        probabilities = result.matrix[labelled]
        self._metrics.add(actual[labelled], probabilities.argmax(axis=1), probabilities)

    def report(self) -> Report:
        unseen = list(map(self._task.like_a_class, self._unseen))
        return self._metrics.report([*self._task.classes, *unseen]) | {"unseen_labels": unseen}


class _Regression:
    def __init__(self, task: Quantities, with_intervals: bool) -> None:
        self._task, mean = task, np.array(task.centre)
        self._errors = RegressionMetrics(baseline=mean)
        self._intervals = IntervalMetrics(mean, np.array(task.scale)) if with_intervals else None

    def actual(self, data: Dataset) -> Array:
        """Rows by targets."""
        return self._task.values(data)

    def add(self, actual: Array, result: Result, labelled: Array) -> None:
        def of_kind(kind: str) -> Array:
            return np.asarray(columns_of(result.columns, kind)[labelled])

        self._errors.add(actual[labelled], of_kind("prediction"))
        if self._intervals:
            self._intervals.add(actual[labelled], of_kind("lower"), of_kind("upper"))

    def report(self) -> Report:
        each = {name: self._of_target(i) for i, name in enumerate(self._task.names)}
        return self._of_target(None) | {"per_target": each}

    def _of_target(self, target: int | None) -> Report:
        of_intervals = self._intervals.report(target) if self._intervals else {}
        return self._errors.report(target) | of_intervals
