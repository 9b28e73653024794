"""Fine-tuning: the stack becomes a feed-forward network, and backpropagation teaches it labels."""

import itertools
import math
from dataclasses import asdict, replace

import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.data.dataset import Dataset
from dbncli.data.matrices import blocks, fingerprint
from dbncli.encoding.layout import Targets
from dbncli.errors import InputError
from dbncli.machine import require_memory
from dbncli.model import Dense, Figures, Model, Predictor
from dbncli.native import core
from dbncli.settings import FinetuneSettings, RunSettings
from dbncli.tasks import Classes, Quantities, fit_task, glitches, require_labels
from dbncli.training import defaults
from dbncli.training.job import Job, json_fingerprint
from dbncli.training.loop import Observer, run_stage
from dbncli.training.split import Validation, split_rows


class Finetuning(Job):
    def __init__(
        self,
        model: Model,
        data: Dataset,
        settings: FinetuneSettings,
        validation: Validation,
        run: RunSettings,
    ) -> None:
        self.model, data = model, model.with_targets(data)
        self.task = task = fit_task(data, settings.task)
        self.targets = task.targets(data)
        usable = task.labelled(self.targets)
        self.notes = (
            [f"Rows with a missing label: {np.sum(~usable):,} skipped."] if not usable.all() else []
        )
        if isinstance(task, Quantities) and (odd := glitches(task.values(data)) & usable).any():
            usable &= ~odd
            self.notes.append(
                f"Rows with a target far from all others: {odd.sum():,} skipped, "
                f"the first in {data.line_of(int(odd.argmax()))}."
            )
        labelled = np.flatnonzero(usable)
        if validation is None and len(labelled) < defaults.FEWEST_ROWS_TO_VALIDATE:
            validation = 0.0
        split = split_rows(
            data, labelled, self.targets if isinstance(task, Classes) else None, validation
        )
        self.validation_targets = self.targets
        if isinstance(validation, Dataset):
            held_out = Targets.of(data).mark(validation)
            require_labels(held_out, "--validation-labels")
            self.validation_targets = task.targets(held_out)
            usable = task.scorable(self.validation_targets)
            if not usable.any():
                raise InputError(f"{held_out.name} has no labels like those of {data.name}.")
            split = replace(split, validation_data=held_out, validation=np.flatnonzero(usable))
        super().__init__(data, model.encoding, split, run)

        self.settings = defaults.for_finetuning(settings, len(split.training), model, task)
        self.class_weights = np.ones(task.outputs)
        if self.settings.class_weight == "balanced":
            self.class_weights = len(labelled) / task.outputs / np.bincount(self.targets[labelled])
        self.plan = self._plan(None, self.settings)
        self.sizes = [*model.sizes, task.outputs]
        self.weights = sum(below * above for below, above in itertools.pairwise(self.sizes))
        require_memory(
            28 * self.weights + 8 * self.plan.batch_size * sum(self.sizes), "Fine-tuning"
        )
        parameters = [array for layer in model.stack for array in layer.arrays().values()]
        self.recipe = self._recipe(
            asdict(self.settings),
            model=fingerprint(*parameters),
            pretraining=json_fingerprint(model.record),
            task=json_fingerprint([task, Targets.of(data)]),
            labels=fingerprint(self.targets, self.validation_targets),
        )

    def run(self, threads: int, observer: Observer) -> Model:
        observer.note(f"{self.task.describe()}; {self._describe_split()}.")
        for note in [*self.notes, *self.rows.notes]:
            observer.note(note)
        learner = _NetworkLearner(self, core.Network(self._initial_layers(), self.task.output))
        history = run_stage(learner, self.plan, threads, observer)
        if learner.best_epoch is not None:
            observer.note(f"Keeping epoch {learner.best_epoch}, the best on the held-out rows.")
        record = self._record(history, learner.best_epoch)
        network = Predictor(learner.result(), self.task, Targets.of(self.data), record)
        return replace(self.model, network=network)

    def row_weights(self, targets: Array) -> Array:
        return self.class_weights[targets] if targets.ndim == 1 else np.ones(len(targets))

    def _initial_layers(self) -> list[Dense]:
        generator = self.plan.generator(0)
        layers = self.model.stack_upwards()
        if self.settings.from_scratch:
            means = self.rows.mean(self.split.training)
            layers = []
            for inputs, outputs in itertools.pairwise(self.model.sizes):
                # Glorot's scale, times 4 for the sigmoid's slope. The bias centres each unit.
                weight = generator.standard_normal((inputs, outputs), np.float32)
                weight *= 4 * math.sqrt(2 / (inputs + outputs))
                layers.append((weight, -(means[:, None] * weight).sum(axis=0).astype(np.float32)))
                means = np.full(outputs, 0.5)
        # The new layer starts out predicting each class's frequency, or each target's mean.
        weight = 0.01 * generator.standard_normal(self.sizes[-2:], np.float32)
        bias = np.zeros(self.task.outputs, np.float32)
        if isinstance(self.task, Classes):
            shares = (
                np.bincount(self.targets[self.split.training], minlength=len(bias)) + 0.5
            ) * self.class_weights
            bias += np.log(shares / shares.sum())
        return [*layers, (weight, bias)]


class _NetworkLearner:
    def __init__(self, job: Finetuning, network: core.Network) -> None:
        self._job, self._network = job, network
        self._rule = core.Backpropagation(
            network,
            input_dropout=job.settings.input_dropout or 0,
            dropout=job.settings.dropout or 0,
            weight_decay=job.settings.weight_decay or 0,
            label_smoothing=job.settings.label_smoothing or 0,
            seed=job.seed,
        )
        self._loss = 0.0
        self._losses: list[float] = []  # of each epoch
        self._best: tuple[float, list[Dense]] | None = None
        self.best_epoch: int | None = None
        self.inputs = job.rows.units
        # Three products of floats, each costing several of binary states.
        self.work_per_update = float(12 * job.weights * (job.plan.batch_size + 10))

    def train(self, rows: RowNumbers, first_step: int, rates: Array, threads: int) -> None:
        job = self._job
        targets, batch_size = job.targets[rows], job.plan.batch_size
        self._loss += self._rule.train(
            job.rows.take(rows),
            targets,
            job.row_weights(targets),
            batch_size,
            first_step,
            rates,
            threads,
        )

    def healthy(self) -> bool:
        return math.isfinite(self._loss)

    def wrecked(self, threads: int) -> bool:
        task = self._job.task
        trivial = math.log(task.outputs) if isinstance(task, Classes) else task.outputs / 2
        return self._losses[(self.best_epoch or 0) - 1] > 3 * trivial

    def measure(self, epoch: int, thorough: bool, threads: int) -> Figures:
        self._losses.append(self._loss / len(self._job.split.training))
        figures: Figures = {"loss": self._losses[-1]}
        self._loss = 0.0
        if len(self._job.split.validation):
            loss, others = self._validate(threads)
            figures |= {"validation_loss": loss, **others}
            if self._best is None or loss < self._best[0]:
                self._best, self.best_epoch = (loss, self._network.parameters()), epoch
        return figures

    def result(self) -> list[Dense]:
        return self._best[1] if self._best else self._network.parameters()

    def _validate(self, threads: int) -> tuple[float, Figures]:
        """The loss that training minimises, without dropout, and the task's own figure."""
        job, held_out = self._job, self._job.split.validation
        targets, smoothing = job.validation_targets[held_out], job.settings.label_smoothing or 0
        losses, errors = np.empty((2, len(targets)))
        for block in blocks(len(targets), max(job.sizes[0], job.sizes[-1]), threads):
            output = self._network.predict(job.validation_rows.take(held_out[block]), threads)
            losses[block], errors[block] = job.task.losses(output, targets[block], smoothing)
        if (weights := job.split.validation_data.weights) is not None:
            losses *= weights[held_out]
        loss = float(np.mean(losses * job.row_weights(targets)))
        return loss, job.task.validation_figure(float(errors.mean()))
