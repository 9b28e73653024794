"""Fine-tuning: the stack becomes a feed-forward network, and backpropagation teaches it labels."""

import itertools
import math
from dataclasses import asdict, replace

import msgspec
import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.data.dataset import Dataset, fingerprint
from dbncli.data.labels import UNSEEN, class_numbers, find_classes
from dbncli.data.rows import blocks
from dbncli.errors import InputError
from dbncli.machine import require_memory
from dbncli.model import Classifier, Dense, Figures, Model
from dbncli.native import core
from dbncli.settings import FinetuneSettings, RunSettings
from dbncli.training import defaults
from dbncli.training.job import Job
from dbncli.training.loop import Observer, run_stage
from dbncli.training.split import Validation


class Finetuning(Job):
    def __init__(
        self,
        model: Model,
        data: Dataset,
        settings: FinetuneSettings,
        validation: Validation,
        run: RunSettings,
    ) -> None:
        super().__init__(data, model.encoding, validation, run)
        self.model = model
        labels, held_out = _labels_of(data), _labels_of(self.split.validation_data)
        self.classes = find_classes(labels, data.name)
        self.targets = class_numbers(labels, self.classes)
        self.validation_targets = class_numbers(held_out, self.classes)[self.split.validation]
        if len(self.validation_targets) and np.all(self.validation_targets == UNSEEN):
            name = self.split.validation_data.name
            raise InputError(f"None of the labels of {name} occurs in {data.name}.")
        self.settings = defaults.for_finetuning(settings, len(self.split.training), model.sizes)
        self.plan = self._plan(None, self.settings)
        self.sizes = [*model.sizes, len(self.classes)]
        self.weights = sum(below * above for below, above in itertools.pairwise(self.sizes))
        require_memory(
            28 * self.weights + 8 * self.plan.batch_size * sum(self.sizes), "Fine-tuning"
        )
        description = np.frombuffer(msgspec.json.encode([model.encoding, model.record]), np.uint8)
        parameters = (array for layer in model.stack for array in vars(layer).values())
        self.recipe = self._recipe(
            asdict(self.settings),
            model=fingerprint(description, *parameters),
            labels=fingerprint(np.array(self.classes), self.targets, self.validation_targets),
        )

    def run(self, threads: int, observer: Observer) -> Model:
        observer.note(f"Classifying into {len(self.classes):,} classes; {self._describe_split()}.")
        learner = _NetworkLearner(self, core.Network(self._initial_layers(), "softmax"))
        history = run_stage(learner, self.plan, threads, observer)
        if learner.best_epoch is not None:
            observer.note(f"Keeping epoch {learner.best_epoch}, the best on the held-out rows.")
        record = self._record(history, learner.best_epoch)
        return replace(self.model, network=Classifier(learner.result(), self.classes, record))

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
        # The new layer starts out predicting each class's frequency.
        weight = 0.01 * generator.standard_normal(self.sizes[-2:], np.float32)
        shares = np.bincount(self.targets) / len(self.targets)
        return [*layers, (weight, np.log(shares).astype(np.float32))]


def _labels_of(data: Dataset) -> Array:
    if data.labels is None:
        raise InputError(f"{data.name} has no labels: add an array y to it, or give --labels FILE.")
    return data.labels


class _NetworkLearner:
    def __init__(self, job: Finetuning, network: core.Network) -> None:
        self._job, self._network = job, network
        self._rule = core.Backpropagation(
            network,
            input_dropout=job.settings.input_dropout or 0,
            dropout=job.settings.dropout or 0,
            weight_decay=job.settings.weight_decay,
            label_smoothing=job.settings.label_smoothing or 0,
            seed=job.seed,
        )
        self._loss = 0.0
        self._best: tuple[float, list[Dense]] | None = None
        self.best_epoch: int | None = None
        # Three products of floats, each costing several of binary states.
        self.work_per_update = float(12 * job.weights * (job.plan.batch_size + 10))

    def train(self, rows: RowNumbers, first_step: int, rates: Array, threads: int) -> None:
        job = self._job
        self._loss += self._rule.train(
            job.rows.take(rows), job.targets[rows], job.plan.batch_size, first_step, rates, threads
        )

    def healthy(self) -> bool:
        return math.isfinite(self._loss)

    def measure(self, epoch: int, threads: int) -> Figures:
        figures: Figures = {"loss": self._loss / len(self._job.split.training)}
        self._loss = 0.0
        if len(self._job.validation_targets):
            loss, error_rate = self._validate(threads)
            figures |= {"validation_loss": loss, "validation_error_rate": error_rate}
            if self._best is None or loss < self._best[0]:
                self._best, self.best_epoch = (loss, self._network.parameters()), epoch
        return figures

    def result(self) -> list[Dense]:
        return self._best[1] if self._best else self._network.parameters()

    def _validate(self, threads: int) -> tuple[float, float]:
        """The training loss on the labels that training saw, and the share of errors."""
        job = self._job
        targets, smoothing = job.validation_targets, job.settings.label_smoothing or 0
        losses, correct = np.empty(len(targets)), np.empty(len(targets), bool)
        for block in blocks(len(targets), len(job.classes), threads):
            rows = job.validation_rows.take(job.split.validation[block])
            probabilities = self._network.predict(rows, threads)
            surprise = -np.log(probabilities + 1e-37)
            of_label = surprise[np.arange(len(surprise)), targets[block]]
            losses[block] = (1 - smoothing) * of_label + smoothing * surprise.mean(axis=1)
            correct[block] = probabilities.argmax(axis=1) == targets[block]
        return float(losses[targets != UNSEEN].mean()), float(1 - correct.mean())
