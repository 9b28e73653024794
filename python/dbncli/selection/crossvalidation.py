"""Cross-validation: encoding, pretraining and fine-tuning are fitted anew for each fold."""

import itertools
import math
import statistics
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.special

from dbncli.architecture import Architecture
from dbncli.data.dataset import Dataset
from dbncli.data.reading.read import Sources, check_form
from dbncli.errors import InputError, RunError
from dbncli.inference.evaluation import evaluate
from dbncli.inference.metrics import ClassificationMetrics, RegressionMetrics
from dbncli.model.model import Model
from dbncli.model.task_choice import fit_task, require_labels
from dbncli.model.tasks import Classes
from dbncli.phrases import Tell, once_each
from dbncli.settings.reading import Holdout
from dbncli.settings.requests import CrossValidationRequest
from dbncli.system.machine import thread_count, useful_threads
from dbncli.system.workers import side_by_side
from dbncli.training.finetuning.supervised import Finetuning
from dbncli.training.pretraining.greedy import Pretraining
from dbncli.training.reading import training_data
from dbncli.training.run.loop import Observer
from dbncli.training.splits.split import Split, folds

Scores = list[float | None]  # for each fold; None where the metric is undefined

_WORK_PER_WEIGHT = 500  # roughly the multiplications by each weight in one update
_MOST_SMALL_WEIGHTS = 1_000_000  # a larger layer is too big for each worker to hold copies of


class CrossValidation:
    """Making one reads the data and checks what can be checked; `run` then trains."""

    def __init__(self, sources: Sources, request: CrossValidationRequest, note: Tell) -> None:
        threads = thread_count(request.threads)
        data, holdout = training_data(sources, request, None, once_each(note), threads)
        check_form(data, request.reading.transpose, request.layers[0].inputs)
        require_labels(data)
        assert isinstance(holdout, Holdout)
        self._holdout = replace(holdout, last=holdout.last or request.ordered)
        self._request, self._all_columns = request, data
        self.candidates = list(dict.fromkeys(request.layers))
        # These jobs on all the rows are never run. They find identical rows, and columns such as
        # row numbers, which a part of the rows might not reveal.
        jobs = [self._pretraining(data, sizes) for sizes in self.candidates]
        data, self.notes = jobs[0].data, jobs[0].remarks
        self.task = task = fit_task(data, jobs[0].rows, request.finetuning.task, self.notes.append)
        self.encoding = jobs[0].encoding
        self._most_connections = max(spec.connections for job in jobs for spec in job.specs)
        useless = self.encoding.schema.of_kind("date", "identifier", "text", "nested")
        self._data = data.choosing(ignored=(*data.choices.ignored, *useless))
        self._targets = task.targets(data)
        self._labelled = task.labelled(self._targets)
        strata = self._targets if isinstance(task, Classes) else self._labelled
        self.folds = folds(self._data, jobs[0].rows, strata, request.folds, request.ordered)
        self.notes += list(self._unlearnable(task))[:3] if isinstance(task, Classes) else []

    def describe(self) -> str:
        return f"{self.encoding.describe()}. {self.task.describe()}."

    def refit(self, layers: str) -> Model:
        """Pretrain and fine-tune one of the candidates on all the rows."""
        data, threads = self._all_columns, thread_count(self._request.threads)
        stack = self._pretraining(data, Architecture.parse(layers)).run(threads, Observer())
        return self._finetuning(stack, data).run(threads, Observer())

    def _pretraining(self, data: Dataset, sizes: Architecture) -> Pretraining:
        asked = self._request
        return Pretraining(data, sizes, asked.columns, asked.pretraining, self._holdout, asked.run)

    def _finetuning(self, stack: Model, data: Dataset, from_scratch: bool = False) -> Finetuning:
        task = "classify" if isinstance(self.task, Classes) else "regress"
        settings = replace(self._request.finetuning, task=task, from_scratch=from_scratch)
        return Finetuning(stack, data, settings, self._holdout, self._request.run)

    def _unlearnable(self, task: Classes) -> Iterator[str]:
        """Yield a note on each fold whose training rows lack a class."""
        for number, fold in enumerate(self.folds, 1):
            seen = np.unique(self._targets[fold.training][self._labelled[fold.training]])
            advice = "Each class needs rows in two groups or folds at least."
            if len(seen) < 2:
                raise InputError(
                    f"Fold {number} would have under two classes to train on. {advice}"
                )
            for lost in np.setdiff1d(np.arange(task.outputs), seen)[:1]:
                yield f"Fold {number} cannot learn the class {task.classes[lost]}. {advice}"

    def run(self, done: Callable[[], object] = lambda: None) -> dict[str, Any]:
        """Return the report of `crossvalidate --json`. `done` is called after each fold of each
        candidate."""
        tasks = list(itertools.product(self.candidates, range(len(self.folds))))
        threads = thread_count(self._request.threads)
        weights = self._most_connections
        workers = min(len(tasks), threads)
        useful = useful_threads(_WORK_PER_WEIGHT * weights, threads)
        if workers > 1 and 2 * workers > useful and weights <= _MOST_SMALL_WEIGHTS:
            scores = side_by_side(lambda index: self._fold(*tasks[index], 1), len(tasks), workers)
        else:
            scores = (self._fold(*task, threads) for task in tasks)
        pairs, count = [], len(self.folds)
        for pair in scores:
            pairs.append(pair)
            done()
        results = [
            self._result(sizes, *map(list, zip(*pairs[i * count : (i + 1) * count], strict=True)))
            for i, sizes in enumerate(self.candidates)
        ]
        return {
            "metric": "accuracy" if isinstance(self.task, Classes) else "r2",
            "rows": len(self._data),
            "fold_rows": [int(self._labelled[fold.validation].sum()) for fold in self.folds],
            "baseline": _summary(list(map(self._baseline, self.folds))),
            "results": results,
            "best": max(results, key=lambda result: result["mean"])["layers"],
        }

    def _fold(
        self, sizes: Architecture, number: int, threads: int
    ) -> tuple[float | None, float | None]:
        """Train on one fold, and return its scores with and without pretraining."""
        fold, observer = self.folds[number], Observer()
        data = self._data.choosing(threads=threads)
        training, test = data[fold.training], data[fold.validation]

        def score(from_scratch: bool) -> float | None:
            model = self._finetuning(stack, training, from_scratch).run(threads, observer)
            report = evaluate(model, [model.accept(test, check_scale=False)], threads)
            return report.get("accuracy", report.get("r2"))

        try:
            stack = self._pretraining(training, replace(sizes, inputs=None)).run(threads, observer)
            return score(False), score(True)
        except (InputError, RunError) as error:
            raise type(error)(f"In fold {number + 1}: {error}") from error

    def _baseline(self, fold: Split) -> float | None:
        """The score of always answering with the training rows' commonest class, or their mean."""
        targets = self._targets
        seen, true = (targets[rows] for rows in (fold.training, fold.validation))
        seen, true = seen[self.task.labelled(seen)], true[self.task.labelled(true)]
        if not len(true):
            return None
        if isinstance(self.task, Classes):
            commonest = np.full(len(true), np.bincount(seen).argmax())
            return ClassificationMetrics().add(true, commonest).accuracy
        mean = seen.mean(axis=0, dtype=float)
        r2: float | None = RegressionMetrics(mean).add(true, mean).report()["r2"]
        return r2

    def _result(self, sizes: Architecture, pretrained: Scores, scratch: Scores) -> dict[str, Any]:
        """Summarise one candidate's scores, and judge pretraining's gain against the noise: a 95%
        interval, widened because folds share training rows (Nadeau and Bengio, 2003)."""
        gains = [
            a - b
            for a, b in zip(pretrained, scratch, strict=True)
            if a is not None and b is not None
        ]
        if (count := len(gains)) < 2:
            raise InputError(
                "Under two folds have enough labelled rows to score: give fewer --folds."
            )
        error = statistics.stdev(gains) * math.sqrt(1 / count + 1 / (len(self.folds) - 1))
        error = max(error, 0.5 / self._labelled.sum())  # folds may agree by chance
        noise = float(scipy.special.stdtrit(count - 1, 0.975) * error)
        gain = statistics.mean(gains)
        return {
            "layers": str(sizes),
            **_summary(pretrained),
            "from_scratch": _summary(scratch),
            "gain": gain,
            "noise": noise,
            "pretraining": "helped"
            if gain > noise
            else "hurt"
            if gain < -noise
            else "within noise",
        }


def _summary(scores: Scores) -> dict[str, Any]:
    known = [score for score in scores if score is not None]
    return {
        "mean": statistics.mean(known) if known else None,
        "std": statistics.stdev(known) if len(known) > 1 else None,
        "folds": scores,
    }
