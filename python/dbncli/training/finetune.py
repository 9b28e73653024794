"""Fine-tuning: the stack becomes a feed-forward network, and backpropagation teaches it labels."""

import itertools
import math
from dataclasses import asdict, replace

import numpy as np

from dbncli.data.dataset import Dataset
from dbncli.data.fingerprint import fingerprint
from dbncli.data.layout import Targets
from dbncli.data.rows import RowStore
from dbncli.errors import InputError
from dbncli.machine import require_memory
from dbncli.model import Dense, Model, Predictor
from dbncli.settings import FinetuneSettings, RunSettings
from dbncli.tasks import Classes, Quantities, fit_task, glitches, require_labels
from dbncli.training import defaults
from dbncli.training.checkpoint import Checkpoint
from dbncli.training.job import Job, json_fingerprint, stack_fingerprints
from dbncli.training.loop import Observer, run_stage
from dbncli.training.network_learner import Examples, NetworkLearner, Objective
from dbncli.training.ranks import Ranks
from dbncli.training.split import Holdout, Validation, split_rows


class Finetuning(Job):
    def __init__(
        self,
        model: Model,
        data: Dataset,
        settings: FinetuneSettings,
        validation: Validation,
        run: RunSettings,
        ranks: Ranks = Ranks(),  # noqa: B008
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
        few = len(labelled) < defaults.FEWEST_ROWS_TO_VALIDATE
        if few and isinstance(validation, Holdout) and validation.fraction is None:
            validation = Holdout(0)
        rows, classes = (
            model.encoding.apply(data),
            self.targets if isinstance(task, Classes) else None,
        )
        split = split_rows(data, rows, labelled, classes, validation)
        self.validation_targets = self.targets
        if isinstance(validation, Dataset):
            held_out = Targets.of(data).mark(validation)
            require_labels(held_out, "--validation-labels")
            self.validation_targets = task.targets(held_out)
            usable = task.scorable(self.validation_targets)
            if not usable.any():
                raise InputError(f"{held_out.name} has no labels like those of {data.name}.")
            split = replace(split, validation_data=held_out, validation=np.flatnonzero(usable))
        super().__init__(data, model.encoding, rows, split, run, ranks)

        self.settings = defaults.for_finetuning(settings, len(split.training), model, task)
        self.class_weights = np.ones(task.outputs)
        if self.settings.class_weight == "balanced":
            self.class_weights = len(labelled) / task.outputs / np.bincount(self.targets[labelled])
        self.plan = self._plan(None, self.settings)
        self.sizes = [*model.sizes, task.outputs]
        weights = sum(below * above for below, above in itertools.pairwise(self.sizes))
        require_memory(40 * weights + 8 * self.plan.batch_size * sum(self.sizes), "Fine-tuning")
        self.recipe = self._recipe(
            asdict(self.settings),
            **stack_fingerprints(model),
            task=json_fingerprint([task, Targets.of(data)]),
            labels=fingerprint(self.targets, self.validation_targets),
        )

    def _train(self, threads: int, observer: Observer, checkpoint: Checkpoint) -> Model:
        observer.note(f"{self.task.describe()}; {self._describe_split()}.")
        for note in [*self.notes, *self._notes()]:
            observer.note(note)
        share, split = self.share, self.split
        training = Examples(share.hold(self.rows), share.pick(self.targets))
        weights = split.validation_data.weights
        held_out = Examples(
            self.validation_rows.held(split.validation),
            self.validation_targets[split.validation],
            None if weights is None else weights[split.validation],
        )
        objective = Objective(self.task, self.class_weights, self.settings)
        layers = self._initial_layers(training.rows)
        learner = NetworkLearner(layers, objective, training, held_out, self.plan, share)
        run_stage(learner, self.plan, threads, observer, checkpoint)
        if learner.best_epoch is not None:
            observer.note(f"Keeping epoch {learner.best_epoch}, the best on the held-out rows.")
        record = self._record(checkpoint, learner.best_epoch)
        network = Predictor(learner.result(), self.task, Targets.of(self.data), record)
        return replace(self.model, network=network)

    def _initial_layers(self, rows: RowStore) -> list[Dense]:
        generator = self.plan.generator(0)
        layers = self.model.stack_upwards()
        if self.settings.from_scratch:
            means = self.share.mean(rows, self.share.rows)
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
