"""An honest figure from one dataset: the whole pipeline is fitted anew for each fold."""

import itertools
import math
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.special

from dbncli.architecture import Architecture
from dbncli.data.dataset import Dataset
from dbncli.errors import InputError, RunError
from dbncli.inference.evaluation import evaluate
from dbncli.model.model import Model
from dbncli.model.task_choice import fit_task, require_labels
from dbncli.model.tasks import Classes, Quantities
from dbncli.settings import EncodingSettings, FinetuneSettings, RunSettings
from dbncli.system.machine import useful_threads
from dbncli.system.workers import side_by_side
from dbncli.training.finetuning.supervised import Finetuning
from dbncli.training.pretraining.greedy import Pretraining
from dbncli.training.run.loop import Observer
from dbncli.training.splits.holdout import Holdout
from dbncli.training.splits.split import Split, folds

Scores = list[float | None]  # for each fold; None where the metric is undefined

_WORK_PER_WEIGHT = 500  # in an update, roughly
_MOST_SMALL_WEIGHTS = 1_000_000  # in a layer, of which each worker holds several copies


@dataclass(frozen=True)
class Pipeline:
    """Everything but the data and the layers' sizes."""

    columns: EncodingSettings
    layers: Mapping[str, Sequence[Any]]
    tuning: FinetuneSettings
    validation: Holdout
    run: RunSettings

    def pretraining(self, data: Dataset, sizes: Architecture) -> Pretraining:
        return Pretraining(data, sizes, self.columns, self.layers, self.validation, self.run)

    def finetuning(self, stack: Model, data: Dataset, from_scratch: bool = False) -> Finetuning:
        settings = replace(self.tuning, from_scratch=from_scratch)
        return Finetuning(stack, data, settings, self.validation, self.run)


class CrossValidation:
    """Making one checks what can be checked; `run` then trains."""

    def __init__(
        self,
        data: Dataset,
        candidates: Sequence[Architecture],
        pipeline: Pipeline,
        count: int,
        ordered: bool,
    ) -> None:
        # Nothing that is fitted to all the rows here is trained on. It finds identical rows, and
        # columns such as row numbers, which a part of the rows might not reveal.
        require_labels(data)
        jobs = [pipeline.pretraining(data, sizes) for sizes in candidates]
        data, self.notes = jobs[0].data, jobs[0].remarks
        self.task = task = fit_task(data, jobs[0].rows, pipeline.tuning.task, self.notes.append)
        kind = "classify" if isinstance(task, Classes) else "regress"
        self.pipeline = replace(pipeline, tuning=replace(pipeline.tuning, task=kind))
        self.encoding = jobs[0].encoding
        self._most_connections = max(spec.connections for job in jobs for spec in job.specs)
        useless = self.encoding.schema.of_kind("date", "identifier", "text", "nested")
        self._data = data.choosing(ignored=(*data.choices.ignored, *useless))
        self._candidates = candidates
        self._targets = task.targets(data)
        self._labelled = task.labelled(self._targets)
        strata = self._targets if isinstance(task, Classes) else self._labelled
        self.folds = folds(self._data, jobs[0].rows, strata, count, ordered)
        self.notes += list(self._unlearnable(task))[:3] if isinstance(task, Classes) else []

    def _unlearnable(self, task: Classes) -> Iterator[str]:
        for number, fold in enumerate(self.folds, 1):
            seen = np.unique(self._targets[fold.training][self._labelled[fold.training]])
            advice = "Each class needs rows in two groups or folds at least."
            if len(seen) < 2:
                raise InputError(
                    f"Fold {number} would have under two classes to train on. {advice}"
                )
            for lost in np.setdiff1d(np.arange(task.outputs), seen)[:1]:
                yield f"Fold {number} cannot learn the class {task.classes[lost]}. {advice}"

    def run(self, threads: int, done: Callable[[], object]) -> dict[str, Any]:
        """`done` is called after each fold of each candidate."""
        tasks = list(itertools.product(self._candidates, range(len(self.folds))))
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
            for i, sizes in enumerate(self._candidates)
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
        """The scores with and without pretraining."""
        fold, pipeline, observer = self.folds[number], self.pipeline, Observer()
        training, test = self._data[fold.training], self._data[fold.validation]

        def score(from_scratch: bool) -> float | None:
            model = pipeline.finetuning(stack, training, from_scratch).run(threads, observer)
            report = evaluate(model, [model.accept(test, check_scale=False)], threads)
            return report.get("accuracy", report.get("r2"))

        try:
            stack = pipeline.pretraining(training, replace(sizes, inputs=None)).run(
                threads, observer
            )
            return score(False), score(True)
        except (InputError, RunError) as error:
            raise type(error)(f"In fold {number + 1}: {error}") from error

    def _baseline(self, fold: Split) -> float | None:
        """Always answering with the training rows' commonest class, or their mean."""
        targets = self._targets
        seen, true = (targets[rows] for rows in (fold.training, fold.validation))
        seen, true = seen[self.task.labelled(seen)], true[self.task.labelled(true)]
        if not len(true) or (isinstance(self.task, Quantities) and not np.ptp(true, axis=0).all()):
            return None
        if isinstance(self.task, Classes):
            return float(np.mean(true == np.bincount(seen).argmax()))
        errors = np.square(true - seen.mean(axis=0), dtype=float).mean(axis=0)
        return float(np.mean(1 - errors / true.var(axis=0, dtype=float)))

    def _result(self, sizes: Architecture, pretrained: Scores, scratch: Scores) -> dict[str, Any]:
        """Folds share training rows, so their gains vary less than independent ones would. The
        noise is a 95% interval with Nadeau and Bengio's (2003) correction for that."""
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
