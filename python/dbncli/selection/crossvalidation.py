"""Cross-validation: encoding, pretraining and fine-tuning are fitted anew for each fold."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from dbncli.architecture import Architecture
from dbncli.data.dataset import Dataset
from dbncli.data.reading.read import Sources, check_form
from dbncli.errors import InputError, RunError
from dbncli.inference.classifier_metrics import positive_class
from dbncli.inference.evaluation import evaluate
from dbncli.inference.intervals import require_intervals
from dbncli.inference.metrics import Report
from dbncli.model.model import Model
from dbncli.model.task_choice import fit_task, require_labels
from dbncli.model.tasks import Classes
from dbncli.phrases import Tell, once_each
from dbncli.selection.baselines import constant_classifier, constant_regression
from dbncli.selection.scores import comparison, summary
from dbncli.selection.time_alone import in_settled_order, notes_on_time
from dbncli.settings.metrics import METRICS
from dbncli.settings.reading import Holdout
from dbncli.settings.requests import CrossValidationRequest
from dbncli.system.machine import thread_count, useful_threads
from dbncli.system.workers import side_by_side
from dbncli.training.finetuning.supervised import Finetuning
from dbncli.training.pretraining.greedy import Pretraining
from dbncli.training.reading import training_data
from dbncli.training.run.loop import Observer
from dbncli.training.splits.split import Split, folds

FoldScores = dict[str, float | None]  # by the metric's name; None where it is undefined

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
        data = in_settled_order(data, self.encoding.schema)
        self._data = data.choosing(ignored=(*data.choices.ignored, *useless))
        self._targets = task.targets(data)
        self._labelled = task.labelled(self._targets)
        strata = self._targets if isinstance(task, Classes) else self._labelled
        self.folds = folds(self._data, jobs[0].rows, strata, request.folds, request.ordered)
        self.notes += notes_on_time(data, self.encoding.schema, task, self.folds)
        self.notes += list(self._unlearnable(task))[:3] if isinstance(task, Classes) else []
        self._metric, self._criterion = self._chosen_metrics()
        self._baselines = list(map(self._baseline, self.folds))
        self._require_scores()

    def describe(self) -> str:
        return f"{self.encoding.describe()}. {self.task.describe()}."

    def refit(self, layers: str) -> Model:
        """Pretrain and fine-tune one of the candidates on all the rows."""
        data, threads = self._all_columns, thread_count(self._request.threads)
        stack = self._pretraining(data, Architecture.parse(layers)).run(threads, Observer())
        return self._finetuning(stack, data).run(threads, Observer())

    @property
    def _task_name(self) -> Literal["classify", "regress"]:
        return "classify" if isinstance(self.task, Classes) else "regress"

    def _chosen_metrics(self) -> tuple[str, str]:
        """The metric to report, and the one to choose the best by. Accuracy cannot choose where a
        class is rare, since every model then has about that of the commonest class."""
        if (name := self._request.metric) is None:
            return ("accuracy", "log_loss") if isinstance(self.task, Classes) else ("r2", "r2")
        if METRICS[name].task != self._task_name:
            fitting = ", ".join(n for n, each in METRICS.items() if each.task == self._task_name)
            raise InputError(
                f"--metric {name} is for --task {METRICS[name].task}, but the task here is to "
                f"{self._task_name}. Give that --task, or one of these metrics: {fitting}."
            )
        return name, name

    def _require_scores(self) -> None:
        """A metric that is undefined for a fold's baseline will be so for its models too."""
        if sum(fold[self._metric] is not None for fold in self._baselines) < 2:
            raise InputError(
                "Under two folds have enough labelled rows, with labels that differ, to score "
                f"{self._metric}: give fewer --folds."
            )

    def _pretraining(self, data: Dataset, sizes: Architecture) -> Pretraining:
        asked = self._request
        return Pretraining(data, sizes, asked.columns, asked.pretraining, self._holdout, asked.run)

    def _finetuning(self, stack: Model, data: Dataset, from_scratch: bool = False) -> Finetuning:
        settings = replace(
            self._request.finetuning, task=self._task_name, from_scratch=from_scratch
        )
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
            self._result(sizes, pairs[i * count : (i + 1) * count])
            for i, sizes in enumerate(self.candidates)
        ]
        merit = METRICS[self._criterion].merit
        best = max(results, key=lambda each: merit(each.get(self._criterion, each)["mean"]))
        return {
            "metric": self._metric,
            "chosen_by": self._criterion,
            "rows": len(self._data),
            "fold_rows": [int(self._labelled[fold.validation].sum()) for fold in self.folds],
            "baseline": self._figures(lambda name: summary([f[name] for f in self._baselines])),
            "results": results,
            "best": best["layers"],
        }

    def _fold(
        self, sizes: Architecture, number: int, threads: int
    ) -> tuple[FoldScores, FoldScores]:
        """Train on one fold, and return its scores with and without pretraining."""
        fold, observer = self.folds[number], Observer()
        data = self._data.choosing(threads=threads)
        training, test = data[fold.training], data[fold.validation]

        def score(from_scratch: bool) -> FoldScores:
            model = self._finetuning(stack, training, from_scratch).run(threads, observer)
            if self._metric == "interval_coverage":
                require_intervals(model)
            report = evaluate(model, [model.accept(test, check_scale=False)], threads)
            return self._scores(report)

        try:
            stack = self._pretraining(training, replace(sizes, inputs=None)).run(threads, observer)
            return score(False), score(True)
        except (InputError, RunError) as error:
            raise type(error)(f"In fold {number + 1}: {error}") from error

    def _baseline(self, fold: Split) -> FoldScores:
        task = self.task
        seen, held_out = (rows[self._labelled[rows]] for rows in (fold.training, fold.validation))
        if not len(held_out):
            return self._scores({})
        if isinstance(task, Classes):
            classes, balanced = self._targets, self._request.finetuning.class_weight == "balanced"
            return self._scores(
                constant_classifier(task, classes[seen], classes[held_out], balanced)
            )
        values = task.values(self._data)
        return self._scores(constant_regression(values[seen], values[held_out]))

    def _scores(self, report: Report) -> FoldScores:
        """Pick the scores from one fold's report."""
        if "against_the_rest" in report and self.task.outputs == 2:
            # The positive class is that of all the rows, which a fold's own might not be.
            positive = positive_class(np.bincount(self._targets[self._labelled]))
            report = report | list(report["against_the_rest"].values())[positive]
        return {name: report.get(name) for name in (self._metric, self._criterion)}

    def _result(self, sizes: Architecture, pairs: list[tuple[FoldScores, FoldScores]]) -> Report:
        """Summarise one candidate from each fold's scores with and without pretraining."""

        def compared(name: str) -> Report:
            pretrained, scratch = ([pair[side][name] for pair in pairs] for side in (0, 1))
            return comparison(METRICS[name], pretrained, scratch, int(self._labelled.sum()))

        return {"layers": str(sizes)} | self._figures(compared)

    def _figures(self, of_metric: Callable[[str], Report]) -> Report:
        """The reported metric's figures; and under its name the criterion's, if that differs."""
        others = {self._criterion} - {self._metric}
        return of_metric(self._metric) | {name: of_metric(name) for name in others}
