"""Fine-tuning: the stack becomes a feed-forward network, and backpropagation teaches it labels."""

from dataclasses import replace

import numpy as np

from dbncli.data.dataset import Dataset
from dbncli.data.fields.matching import targets_of, with_targets
from dbncli.encoding.fingerprint import fingerprint
from dbncli.encoding.rows import RowStore
from dbncli.errors import InputError
from dbncli.model.model import Model, Network
from dbncli.model.network import NetworkLayer
from dbncli.model.task_choice import fit_task, require_labels
from dbncli.model.tasks import Classes
from dbncli.settings.reading import Holdout
from dbncli.settings.training import FinetuneSettings, RunSettings
from dbncli.training.defaults import finetuning as defaults
from dbncli.training.finetuning.network_job import NetworkJob, random_layers
from dbncli.training.learners.network import Objective
from dbncli.training.run.checkpoint import Checkpoint
from dbncli.training.run.examples import Examples
from dbncli.training.run.job import json_fingerprint, stack_fingerprints
from dbncli.training.run.loop import Observer
from dbncli.training.run.ranks import Ranks
from dbncli.training.splits.holdout import Validation
from dbncli.training.splits.split import split_rows


class Finetuning(NetworkJob):
    def __init__(
        self,
        model: Model,
        data: Dataset,
        settings: FinetuneSettings,
        validation: Validation,
        run: RunSettings,
        ranks: Ranks = Ranks(),  # noqa: B008
    ) -> None:
        self.model, (data, rows) = model, model.accept(data)
        notes: list[str] = []
        self.task = task = fit_task(data, rows, settings.task, notes.append)
        self.targets = task.targets(data)
        usable = task.labelled(self.targets)
        if not usable.all():
            notes.append(f"Rows with a missing label: {np.sum(~usable):,} skipped.")
        labelled = np.flatnonzero(usable)
        few = len(labelled) < defaults.FEWEST_ROWS_TO_VALIDATE[type(task)]
        if few and isinstance(validation, Holdout) and validation.fraction is None:
            validation = Holdout(0)
        classes = self.targets if isinstance(task, Classes) else None
        split = split_rows(data, rows, labelled, classes, validation)
        if isinstance(task, Classes) and len(
            lost := np.setdiff1d(self.targets[labelled], self.targets[split.training])
        ):
            notes.append(f"No row of the class {task.classes[lost[0]]} is trained on.")
        self.validation_targets = self.targets
        if isinstance(validation, Dataset):
            held_out = with_targets(validation, targets_of(data))
            require_labels(held_out, "--validation-labels")
            self.validation_targets = task.targets(held_out)
            usable = task.scorable(self.validation_targets)
            if not usable.any():
                raise InputError(f"{held_out.name} has no labels like those of {data.name}.")
            split = replace(split, validation_data=held_out, validation=np.flatnonzero(usable))
        super().__init__(data, model.encoding, rows, split, run, ranks)
        self.remarks += notes

        self.settings = defaults.for_finetuning(settings, len(split.training), model, task)
        self.class_weights = np.ones(task.outputs)
        if self.settings.class_weight == "balanced":
            self.class_weights = len(labelled) / task.outputs / np.bincount(self.targets[labelled])
        self.plan = self._plan(None, self.settings)
        self._require_memory(model.stack_upwards(), model.sizes[-1] * task.outputs)
        self.recipe = self._recipe(
            self.settings.recorded(settings),
            **stack_fingerprints(model),
            task=json_fingerprint([task, targets_of(data)]),
            labels=fingerprint(self.targets, self.validation_targets),
        )

    def describe(self) -> str:
        return f"{self.task.describe()}; {self._describe_split()}."

    def _train(self, threads: int, observer: Observer, checkpoint: Checkpoint) -> Model:
        training = Examples(self.share.hold(self.rows), self.share.pick(self.targets))
        settings = self.settings
        weights = self.class_weights if isinstance(self.task, Classes) else None
        penalties = settings.weight_decay, settings.input_dropout, settings.dropout
        layers, record = self._backpropagate(
            self._initial_layers(training.rows),
            Objective(self.task, *penalties, settings.label_smoothing, weights),
            (training, self._held_out(self.validation_targets)),
            threads,
            observer,
            checkpoint,
        )
        network = Network(layers, self.task, targets_of(self.data), record)
        return replace(self.model, network=network)

    def _initial_layers(self, rows: RowStore) -> list[NetworkLayer]:
        generator = self.plan.generator(0)
        layers = self.model.stack_upwards()
        if self.settings.from_scratch:
            layers = random_layers(
                layers,
                self.model.specs[0].by_channel(self.share.mean(rows, self.share.rows)),
                generator,
            )
        # The new layer starts out predicting each class's frequency, or each target's mean.
        weight = 0.01 * generator.standard_normal(
            (self.model.sizes[-1], self.task.outputs), np.float32
        )
        bias = np.zeros(self.task.outputs, np.float32)
        if isinstance(self.task, Classes):
            shares = (
                np.bincount(self.targets[self.split.training], minlength=len(bias)) + 0.5
            ) * self.class_weights
            bias += np.log(shares / shares.sum())
        return [*layers, NetworkLayer(weight, bias, self.task.activation)]
