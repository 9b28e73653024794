"""Every metric that applies to a model and some data, each beside a trivial baseline."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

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
from dbncli.inference.prediction import predictor
from dbncli.inference.reading import rows_for
from dbncli.inference.reconstruction import Reconstructor, pca_errors
from dbncli.inference.streaming import Accepted
from dbncli.model.model import Model
from dbncli.model.tasks import Classes, Quantities, Task
from dbncli.phrases import Tell, listing
from dbncli.settings import Options, RunSettings

Report = dict[str, Any]

_MOST_UNSEEN_LABELS = 1000


class Measure(Protocol):
    """Takes rows block by block, and keeps only sums."""

    def add(self, data: Dataset, rows: RowStore) -> None: ...

    def report(self) -> Report: ...


def evaluate_sources(
    model: Model, sources: Sources, given: Options, threads: int, note: Tell, progress: Tell
) -> Report:
    """`note` hears about the data, and `progress` about the annealing."""
    likelihood, seed = bool(given.get("likelihood")), RunSettings(**RunSettings.among(given)).seed
    more = [Likelihood(model, seed, threads, progress)] if likelihood else []
    blocks = rows_for(model, sources, given, note, bits_expected=likelihood)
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


class _Spread:
    """Each column's variance. Sums are taken about the first row, so that they do not cancel."""

    def __init__(self) -> None:
        self.count = 0
        self._origin = self._sums = np.zeros(1)

    def add(self, values: Array) -> None:
        if not self.count:
            self._origin = values[0].copy()
        shifted = values - self._origin
        self._sums = self._sums + [x.sum(axis=0, dtype=np.float64) for x in (shifted, shifted**2)]
        self.count += len(values)

    def variances(self) -> Array:
        mean, mean_square = self._sums / self.count
        return np.asarray(np.maximum(0, mean_square - mean**2))


class _Reconstruction:
    """A pass of means up the whole stack and down again, against answering with the mean row."""

    def __init__(self, model: Model, threads: int) -> None:
        self._reconstructor = Reconstructor.of(model)
        self._pca = model.network.pca if model.network else None
        self._widest, self._threads = max(model.sizes), threads
        self._errors, self._spread = np.zeros(3), _Spread()

    def add(self, data: Dataset, rows: RowStore) -> None:
        for block in blocks(len(rows), self._widest, 4):
            self._spread.add(values := rows.values(block))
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
        self._predict = predictor(model, False, threads)
        self._judge = _Classification(task) if isinstance(task, Classes) else _Regression(task)
        self._has_labels, self._rows, self._labelled = False, 0, 0

    def add(self, data: Dataset, rows: RowStore) -> None:
        self._rows += len(rows)
        if not data.target_columns():
            return
        self._has_labels = True
        if (labelled := self._task.labelled(self._task.targets(data))).any():
            self._labelled += int(labelled.sum())
            parts = [np.stack(list(each.columns.values()), axis=1) for each in self._predict(rows)]
            self._judge.add(data, labelled, np.concatenate(parts)[labelled])

    def report(self) -> Report:
        report = {"unlabelled_rows": self._rows - self._labelled} if self._has_labels else {}
        return report | (self._judge.report() if self._labelled else {})


class _Classification:
    def __init__(self, task: Classes) -> None:
        self._task = task
        self._unseen: dict[str, int] = {}  # labels that training never saw, numbered after the rest
        self._spellings: dict[object, str] = {}  # the first of each of those
        self._counts: Counter[tuple[int, int]] = Counter()

    def add(self, data: Dataset, labelled: Array, predictions: Array) -> None:
        (texts, rows), task, true = label_texts(data), self._task, self._task.targets(data)
        new, places = np.unique(rows[true == UNSEEN], return_inverse=True)
        spelled = (self._spellings.setdefault(meaning(texts[i]), texts[i]) for i in new)
        numbers = [self._unseen.setdefault(text, len(self._unseen)) for text in spelled]
        if (count := len(self._unseen)) > _MOST_UNSEEN_LABELS:
            raise InputError(f"{count:,} labels are not among the model's classes: wrong labels?")
        true[true == UNSEEN] = task.outputs + np.array(numbers, int)[places]
        predicted = np.searchsorted(task.classes, predictions[:, 0])
        self._counts.update(zip(true[labelled].tolist(), predicted.tolist(), strict=True))

    def report(self) -> Report:
        unseen = list(map(self._task.like_a_class, self._unseen))
        names = [*self._task.classes, *unseen]
        counts = np.zeros((len(names), len(names)), np.int64)
        for pair, count in self._counts.items():
            counts[pair] = count
        right, support, predicted = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
        total, present = support.sum(), support > 0
        return {
            "accuracy": float(right.sum() / total),
            "error_rate": float((total - right.sum()) / total),
            "balanced_accuracy": float(np.mean(right[present] / support[present])),
            "baseline_accuracy": float(support.max() / total),
            "per_class": {
                str(name): {
                    "precision": float(right[i] / predicted[i]) if predicted[i] else None,
                    "recall": float(right[i] / support[i]) if support[i] else None,
                    "support": int(support[i]),
                }
                for i, name in enumerate(names)
            },
            "confusion": {"labels": names, "counts": counts.tolist()},
            "unseen_labels": unseen,
        }


class _Regression:
    """With several targets: errors pooled over them, and the mean of their R²."""

    def __init__(self, task: Quantities) -> None:
        self._task, self._spread = task, _Spread()
        self._sums = np.zeros((4, task.outputs))

    def add(self, data: Dataset, labelled: Array, predictions: Array) -> None:
        self._spread.add(true := self._task.values(data)[labelled])
        errors, trivial = predictions - true, self._task.centre - true
        self._sums += np.sum([errors**2, np.abs(errors), trivial**2, np.abs(trivial)], axis=1)

    def report(self) -> Report:
        def metrics(columns: slice) -> Report:
            means, spread = (
                self._sums[:, columns] / self._spread.count,
                self._spread.variances()[columns],
            )
            squared, absolute, trivial_squared, trivial_absolute = means.mean(axis=1).tolist()
            return {
                "rmse": squared**0.5,
                "mae": absolute,
                "r2": float(np.mean(1 - means[0] / spread)) if spread.all() else None,
                "baseline_rmse": trivial_squared**0.5,
                "baseline_mae": trivial_absolute,
            }

        each = {name: metrics(slice(i, i + 1)) for i, name in enumerate(self._task.names)}
        return metrics(slice(None)) | {"per_target": each}
