"""Fine-tuning: the stack becomes a feed-forward network, and backpropagation teaches it labels."""

import math
from dataclasses import replace

import numpy as np

from dbncli.arrays import Array, Floats, RowNumbers
from dbncli.data.dataset import Dataset
from dbncli.data.fields.matching import targets_of, with_targets
from dbncli.data.matrices import blocks
from dbncli.encoding.codes import View
from dbncli.encoding.fingerprint import fingerprint
from dbncli.encoding.rows import RowStore
from dbncli.errors import InputError
from dbncli.model.model import Model, Network
from dbncli.model.network import NetworkLayer, native_network
from dbncli.model.task_choice import fit_task, require_labels
from dbncli.model.tasks import Classes
from dbncli.settings.reading import Holdout
from dbncli.settings.training import FinetuneSettings, RunSettings
from dbncli.training.defaults import finetuning as defaults
from dbncli.training.defaults.few_labels import Evidence
from dbncli.training.defaults.rules import between
from dbncli.training.finetuning.intervals import fit_intervals
from dbncli.training.finetuning.knots import fit_ramps
from dbncli.training.finetuning.neighbours import survey
from dbncli.training.finetuning.network_job import NetworkJob, random_layers
from dbncli.training.learners.calibration import Calibration
from dbncli.training.learners.network import Objective, held_out_outputs
from dbncli.training.run.checkpoint import Checkpoint
from dbncli.training.run.examples import Examples
from dbncli.training.run.job import json_fingerprint, stack_fingerprints
from dbncli.training.run.loop import Observer
from dbncli.training.run.ranks import Ranks
from dbncli.training.run.unlabelled import Unlabelled, UnlabelledBatches
from dbncli.training.splits.groups import groups_of
from dbncli.training.splits.holdout import Validation
from dbncli.training.splits.members import MemberFolds
from dbncli.training.splits.split import Split, split_rows

_CALIBRATED_CELLS = 1 << 21  # held-out rows times classes


class Finetuning(NetworkJob):
    def __init__(
        self,
        model: Model,
        data: Dataset,
        settings: FinetuneSettings,
        validation: Validation,
        run: RunSettings,
        ranks: Ranks = Ranks(),  # noqa: B008
        unlabelled: Dataset | None = None,
    ) -> None:
        self.model, (data, rows) = model, model.accept(data)
        notes: list[str] = []
        self.task = task = fit_task(data, rows, settings.task, notes.append)
        self.targets = task.targets(data)
        usable = task.labelled(self.targets)
        labelled, others = np.flatnonzero(usable), np.flatnonzero(~usable)
        if data.choices.weights is not None:
            others = others[data.choices.weights[others] > 0]
        parts, inputs = [(rows, others)], {}
        if unlabelled is not None:
            _, more = model.accept(unlabelled)
            notes += [f"In {unlabelled.name}: {note}" for note in more.notes]
            parts.append((more, np.arange(len(more))))
            inputs["unlabelled"] = more.fingerprint
        self._unlabelled = Unlabelled(parts)
        if isinstance(task, Classes) and _mostly_minus_one(task, self.targets[labelled]):
            notes.append("Most rows have the class -1. If that means no label, give --missing=-1.")
        evidence, self.class_weights = self._evidence(data, rows, labelled, settings)
        members = defaults.members_for(settings, evidence, model)
        split, self._folds = self._divide(data, rows, labelled, validation, members)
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
        self._datasets += [] if unlabelled is None else [unlabelled]
        self.settings = defaults.for_finetuning(
            settings, len(split.training), model, task, members, evidence
        )
        if evidence.unlabelled and not self.settings.adversary.step:
            self.remarks.append(_why_unused(evidence, settings))
        self.plan = self._plan(None, self.settings)
        self._ramps = None
        if defaults.takes_ramps(model.encoding):
            self._ramps = fit_ramps(model.encoding, rows, split.training, task, self.targets)
        self._pretrained = model.stack_upwards(self._ramps)
        self._require_memory(
            self._pretrained,
            model.sizes[-1] * task.outputs,
            members,
            self.settings.adversary.batch_size,
        )
        self.recipe = self._recipe(
            self.settings.recorded(settings),
            **stack_fingerprints(model),
            task=json_fingerprint([task, targets_of(data)]),
            labels=fingerprint(self.targets, self.validation_targets),
            **inputs,
        )

    def _evidence(
        self, data: Dataset, rows: RowStore, labelled: RowNumbers, settings: FinetuneSettings
    ) -> tuple[Evidence, Array]:
        """What there is to learn from, and the weight of each class."""
        task, class_weights = self.task, np.ones(self.task.outputs)
        evidence = Evidence(len(labelled), unlabelled=len(self._unlabelled))
        if isinstance(task, Classes):
            counts = np.bincount(self.targets[labelled])
            evidence = replace(evidence, class_counts=tuple(counts.tolist()))
            if settings.class_weight == "balanced":
                class_weights = counts.mean() / counts
        if defaults.may_be_adversarial(settings, self.model, evidence.unlabelled):
            groups = groups_of(data, rows, labelled)
            found = survey(rows, labelled, groups, task, self.targets, self._unlabelled)
            evidence = replace(evidence, neighbourhood=found)
        return evidence, class_weights

    def _divide(
        self,
        data: Dataset,
        rows: RowStore,
        labelled: RowNumbers,
        validation: Validation,
        members: int,
    ) -> tuple[Split, MemberFolds | None]:
        """Unless --validation says which rows to hold out, each member holds out others."""
        classes = self.targets if isinstance(self.task, Classes) else None
        if isinstance(validation, Holdout) and validation.fraction is None:
            wanted = defaults.wants_folds(len(labelled), self.model, self.task, members)
            if wanted and (folds := MemberFolds.of(data, rows, labelled, classes, members)):
                return folds.split, folds
            if len(labelled) < defaults.FEWEST_ROWS_TO_VALIDATE[type(self.task)]:
                validation = Holdout(0)
        return split_rows(data, rows, labelled, classes, validation), None

    def describe(self) -> str:
        members, rows = self.settings.members, self._describe_split()
        if self._folds and members > 1:
            rows = f"{len(self.split.training):,} rows to train on, of which each holds out others"
        elif self._folds:
            held_out = len(self.split.validation)
            rows = (
                f"{len(self.split.training) - held_out:,} rows to train on, {held_out:,} held out"
            )
        if self.settings.adversary.batch_size:
            rows += f", and {len(self._unlabelled):,} without labels"
        return f"{self.task.describe()}{f' with {members} networks' * (members > 1)}; {rows}."

    def _train(self, threads: int, observer: Observer, checkpoint: Checkpoint) -> Model:
        settings, folds = self.settings, self._folds
        view: View = "codes" if self._ramps else "visible"
        training = Examples(
            self.share.hold(self.rows).seen_as(view),
            self.share.pick(self.targets),
            trained=self.share.pick(folds.trained.T).T if folds else None,
            unlabelled=self._unlabelled_batches(view),
        )
        held_out = replace(
            self._held_out(view, self.validation_targets), ends=folds.ends if folds else None
        )
        objective = Objective(
            self.task,
            settings.weight_decay,
            settings.input_dropout,
            settings.dropout,
            settings.label_smoothing,
            restraint=settings.restraint,
            adversary=settings.adversary,
        )
        if isinstance(self.task, Classes):
            objective = replace(
                objective, class_weights=self.class_weights, log_shares=self._log_shares()
            )
        members, record = self._backpropagate(
            self._initial_members(training.rows),
            objective,
            (training, held_out),
            threads,
            observer,
            checkpoint,
        )
        if isinstance(self.task, Classes) and len(held_out.rows) and self.plan.epochs:
            members = self._calibrated(members, held_out, objective, threads)
        if settings.class_weight == "balanced":
            observer.warn(
                "With --class-weight balanced, the probabilities are those of equally common "
                "classes. They overstate the rare ones."
            )
        network = Network(members, self.task, targets_of(self.data), record)
        if not isinstance(self.task, Classes):
            codes = self.model.encoding.codes if self._ramps else ()
            groups = self.split.validation_data.choices.groups
            count = math.inf if groups is None else len(np.unique(groups[self.split.validation]))
            intervals = fit_intervals(members, held_out, codes, count, threads)
            network = replace(network, intervals=intervals)
        return replace(self.model, network=network)

    def _unlabelled_batches(self, view: View) -> UnlabelledBatches | None:
        ranks, size = self.share.ranks, self.settings.adversary.batch_size
        if not size:
            return None
        rows = self._unlabelled.held(ranks).seen_as(view)
        return UnlabelledBatches(rows, ranks.part_of(size), self.seed)

    def _initial_members(self, rows: RowStore) -> list[list[NetworkLayer]]:
        """Every member starts from the stack. Its new output layer starts out predicting each
        class's frequency, or each target's mean."""
        generator, outputs, members = self.plan.generator(0), self.task.outputs, []
        bias = self._log_shares() if isinstance(self.task, Classes) else np.zeros(outputs)
        means = np.zeros(1)
        if self.settings.from_scratch and not self._ramps:
            means = self.model.specs[0].by_channel(self.share.mean(rows, self.share.rows))
        for _ in range(self.settings.members):
            layers = self._pretrained
            if self.settings.from_scratch:
                layers = random_layers(layers, means, generator)
            weight = generator.standard_normal((self.model.sizes[-1], outputs), np.float32)
            # A table's run is short, so gradients must reach the stack from the first update. But
            # few labels could not undo so much noise.
            deviation = between(0.8, 0.05, self.settings.restraint.share) / math.sqrt(len(weight))
            weight *= deviation if self._ramps else 0.01
            centred = bias - weight.sum(axis=0) / 2 if self._ramps else bias
            members.append(
                [*layers, NetworkLayer(weight, centred.astype(np.float32), self.task.activation)]
            )
        return members

    def _log_shares(self) -> Array:
        """The logarithm of each class's share of the training rows' weight."""
        rows, weights = self.split.training, self.data.choices.weights
        counts = np.bincount(
            self.targets[rows], None if weights is None else weights[rows], self.task.outputs
        )
        shares = (counts + 0.5) * self.class_weights
        return np.asarray(np.log(shares / shares.sum()))

    def _calibrated(
        self,
        members: list[list[NetworkLayer]],
        held_out: Examples,
        objective: Objective,
        threads: int,
    ) -> list[list[NetworkLayer]]:
        count = len(held_out.rows)
        stride = -(-count * self.task.outputs // _CALIBRATED_CELLS)
        networks = [
            native_network([*below, replace(top, activation="linear")]) for *below, top in members
        ]
        logits: list[Floats] = []
        for block in blocks(count, max(held_out.rows.units, self.task.outputs)):
            outputs = held_out_outputs(
                networks, held_out.rows.take(block), held_out.ends, block, threads
            )
            logits.append(outputs[-block.start % stride :: stride].copy())
        classes = held_out.targets_of(slice(0, count, stride))
        weights = objective.row_weights(classes)
        if held_out.weights is not None:
            weights = weights * held_out.weights[::stride]
        found = Calibration.fit(np.concatenate(logits), classes, weights, self._log_shares())
        return [[*below, found.applied(top)] for *below, top in members]


def _why_unused(evidence: Evidence, settings: FinetuneSettings) -> str:
    skipped = f"Rows with a missing label: {evidence.unlabelled:,} skipped"
    if settings.consistency == 0:
        return f"{skipped}."
    if not evidence.neighbourhood.spacing:
        return f"{skipped}, since the rows have no numbers that could be moved a little."
    if evidence.labelled < 4 * evidence.classes:
        return (
            f"{skipped}, since so few labels cannot show that they help. --consistency 1 uses them."
        )
    return (
        f"{skipped}, since the labels of neighbouring rows agree too little "
        f"({evidence.neighbourhood.agreement:.2f}, where 0 is chance). --consistency 1 uses them."
    )


def _mostly_minus_one(task: Classes, targets: Array) -> bool:
    """Whether the labels seem to follow scikit-learn, in which -1 marks a row without one."""
    counts = np.bincount(targets)
    return (
        task.outputs > 2 and task.classes[counts.argmax()] == -1 and 2 * counts.max() > len(targets)
    )
