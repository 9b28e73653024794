"""Fine-tuning a stack as a generative model. The algorithm is in cpp/learning/up_down.h."""

from dataclasses import replace

import numpy as np

from dbncli.arrays import Array
from dbncli.data.dataset import Dataset
from dbncli.data.fields.values import MISSING
from dbncli.encoding.fingerprint import fingerprint
from dbncli.errors import InputError
from dbncli.generative.scoring import with_score_offset
from dbncli.model.model import Model
from dbncli.model.task_choice import classes_if_any
from dbncli.settings.training import FinetuneSettings, RunSettings
from dbncli.training.defaults import finetuning as defaults
from dbncli.training.learners.up_down import UpDownLearner
from dbncli.training.pretraining.continuation import NETWORK_DROPPED
from dbncli.training.run.checkpoint import Checkpoint
from dbncli.training.run.examples import Examples
from dbncli.training.run.job import Job, stack_fingerprints
from dbncli.training.run.loop import Observer, run_stage
from dbncli.training.run.ranks import Ranks
from dbncli.training.splits.holdout import Validation
from dbncli.training.splits.split import split_rows


class UpDown(Job):
    def __init__(
        self,
        model: Model,
        data: Dataset,
        settings: FinetuneSettings,
        validation: Validation,
        run: RunSettings,
        ranks: Ranks = Ranks(),  # noqa: B008
    ) -> None:
        model.require_energy("--task generate")
        if len(model.stack) == 1:
            raise InputError(
                "A lone RBM has nothing to untie: train it further with pretrain --from."
            )
        self.model, (data, rows) = model, model.accept(data)
        split = split_rows(data, rows, np.arange(len(data)), classes_if_any(data, rows), validation)
        super().__init__(data, model.encoding, rows, split, run, ranks)
        self.classes = self._classes(data)
        self.validation_classes = self._classes(split.validation_data)[split.validation]
        self.settings = defaults.for_up_down(settings, len(split.training), model)
        self.plan = self._plan(None, self.settings)
        self._require_memory_of(72 * sum(layer.weight.size for layer in model.stack), "Up-down")
        labels = fingerprint(self.classes, self.validation_classes)
        self.recipe = self._recipe(
            self.settings.recorded(settings), labels=labels, **stack_fingerprints(model)
        )

    def _classes(self, data: Dataset) -> Array:
        """Return each row's class number, which is negative if it has no class of the model's."""
        data, labels = self.model.with_targets(data), self.model.labels
        if labels and data.target_columns():
            return labels.task.targets(data)
        return np.full(len(data), MISSING)

    def describe(self) -> str:
        labelled = f" with {np.sum(self.classes >= 0):,} labels" * bool(self.model.labels)
        return f"Up-down{labelled}; {self._describe_split()}."

    def _train(self, threads: int, observer: Observer, checkpoint: Checkpoint) -> Model:
        if self.model.network:
            observer.note(NETWORK_DROPPED)
        training = Examples(self.share.hold(self.rows), self.share.pick(self.classes))
        held_out = Examples(
            self.validation_rows.held(self.split.validation), self.validation_classes
        )
        learner = UpDownLearner(
            self.model, self.settings, training, held_out, self.plan, self.share
        )
        if not checkpoint.position.history:
            checkpoint.position.history.append(
                {"epoch": 0, **learner.measure(0, True, threads, lambda: None)}
            )
        run_stage(learner, self.plan, threads, observer, checkpoint)
        if learner.best_epoch is not None:
            kept = f"epoch {learner.best_epoch}" if learner.best_epoch else "the starting weights"
            observer.note(f"Keeping {kept}, the best on the held-out rows.")
        record = self._record(checkpoint, learner.best_epoch)
        model = replace(self.model, stack=learner.result(), network=None, up_down=record)
        return with_score_offset(model, self.plan.epochs * record.rows, threads)
