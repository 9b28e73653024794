"""Training a feed-forward network, or an ensemble of them, and keeping the best epoch."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from dbncli.arrays import Array, Floats, RowNumbers, UnitGroups
from dbncli.data.matrices import blocks
from dbncli.encoding.rows import whole
from dbncli.model.model import Figures
from dbncli.model.network import (
    ADVERSARY_COST,
    RAMP_COST,
    TRAINING_COST,
    NetworkLayer,
    native_network,
)
from dbncli.model.tasks import Task
from dbncli.system.machine import useful_threads
from dbncli.system.native import core
from dbncli.training.defaults.resolved import Adversary, Restraint
from dbncli.training.learners.best_epoch import BestEpoch
from dbncli.training.learners.calibration import recalibrated
from dbncli.training.run.checkpoint import State
from dbncli.training.run.examples import Examples, monitored
from dbncli.training.run.plan import Plan
from dbncli.training.run.share import Share

_GAIN_PENALTY = 10  # times a row's loss, over the number of rows
_LEARNING_HAS_BEGUN = 0.95  # the training loss, over that without inputs
_SHARING_EFFICIENCY = 0.5  # of each further thread that works on a small network
_SEEDS_APART = 0x632BE5AB  # so that no member has the dropout of a nearby --seed


@dataclass(frozen=True)
class Objective:
    """The loss that a network minimises, and how it is regularised."""

    goal: Task | UnitGroups  # the task, or for an autoencoder the types of the units to reconstruct
    weight_decay: float
    input_dropout: float
    dropout: float = 0.0
    label_smoothing: float = 0.0
    class_weights: Array | None = None
    log_shares: Array | None = None  # of the classes, by their weight
    restraint: Restraint = field(default_factory=Restraint)
    adversary: Adversary = field(default_factory=Adversary)

    @property
    def loss_without_inputs(self) -> float:
        """The loss of the best answer to a task that is the same for every row."""
        if self.log_shares is None:
            return self.goal.trivial_loss if isinstance(self.goal, Task) else math.inf
        return float(-np.sum(np.exp(self.log_shares) * self.log_shares))

    def row_weights(self, targets: Array) -> Array:
        return np.ones(len(targets)) if self.class_weights is None else self.class_weights[targets]


def work_per_update(layers: list[NetworkLayer], batch_size: int) -> float:
    """Estimate an update's cost, in multiplications of a weight by a binary state."""
    used = [
        (
            RAMP_COST * len(each.ramps.columns) * len(each.bias)
            if each.ramps
            else each.weight.size * each.sites
        )
        for each in layers
    ]
    return float(
        TRAINING_COST * sum(used) * batch_size
        + 70 * sum(each.weight.size * each.sites for each in layers)
    )


def held_out_outputs(
    networks: list[core.Network],
    rows: core.Rows,
    ends: list[int] | None,
    block: slice,
    threads: int,
) -> Floats:
    """For a block of held-out rows, the outputs of the members that did not train on them: all
    together, or with `ends`, one for each row."""
    if ends is None:
        return core.predict_together(networks, rows, threads)
    within = [min(max(end - block.start, 0), len(rows)) for end in ends]
    return core.predict_apart(networks, rows, within, threads)


class NetworkLearner:
    def __init__(
        self,
        members: list[list[NetworkLayer]],
        objective: Objective,
        training: Examples,
        held_out: Examples,
        plan: Plan,
        share: Share,
    ) -> None:
        self._objective, self._training, self._held_out = objective, training, held_out
        self._plan, self._share, goal = plan, share, objective.goal
        self._members, self._networks = members, list(map(native_network, members))
        restraint, adversary = objective.restraint, objective.adversary
        self._rules = [
            core.Backpropagation(
                network,
                input_dropout=objective.input_dropout,
                dropout=objective.dropout,
                weight_decay=objective.weight_decay,
                label_smoothing=objective.label_smoothing,
                seed=share.ranks.own_seed(plan.seed + member * _SEEDS_APART),
                reconstruct=() if isinstance(goal, Task) else goal,
                all_reduce=share.ranks.all_reduce(share.weight),
                restraint=(
                    restraint.head_steps,
                    restraint.head_pace,
                    restraint.freedom,
                    restraint.head_pull,
                    restraint.stack_pull,
                ),
                adversary=(adversary.step, adversary.consistency, adversary.growth),
                shares=adversary.shares,
            )
            for member, network in enumerate(self._networks)
        ]
        if isinstance(goal, Task):
            self._trivial_loss = goal.trivial_loss
        else:
            sample = training.rows.take(monitored(plan.rows))
            nothing = whole(np.zeros((len(sample), training.rows.units), np.float32))
            self._trivial_loss = core.reconstruction_errors(nothing, sample, goal, 1)[0].mean()
        self._loss = 0.0  # summed over this epoch's rows
        self._kept_loss = 0.0  # the mean for the epoch whose weights are kept
        # A deep network may need a while to start learning. Until then a prior alone would move
        # the weights and the gains, and hold them where nothing is learnt.
        self._has_begun = False
        self._gain_penalty, self._has_ramps = 0.0, members[0][0].ramps is not None
        self._best = BestEpoch(self._parameters)
        units, self.members, layers = training.rows.units, len(members), members[0]
        self._widest = max(units, *(len(each.bias) for each in layers))
        batch_rows = plan.batch_size + (training.unlabelled.size if training.unlabelled else 0)
        self.inputs = units * batch_rows // plan.batch_size
        passes = ADVERSARY_COST if adversary.step else 1
        self.work_per_update = self.members * passes * work_per_update(layers, batch_rows)
        self.rounds_per_update = round(2 * passes * len(layers))
        trained = training.trained
        own_rows = self.members * len(plan.rows) if trained is None else trained[:, plan.rows].sum()
        self._all_rows_trained = float(share.ranks.sum(np.array([own_rows], float))[0])

    @property
    def best_epoch(self) -> int | None:
        return self._best.epoch

    def train(self, rows: RowNumbers, first_step: int, rates: Array, threads: int) -> None:
        targets = self._training.targets_of(rows)
        weights, trained = self._objective.row_weights(targets), self._training.trained
        unlabelled = self._training.unlabelled
        for rule in self._rules:
            rule.gain_penalty = self._gain_penalty if self._has_begun else 0
            rule.pulls_stack = self._has_begun
        loss = core.train_members(
            self._rules,
            self._training.rows.take(rows),
            targets,
            [weights] * self.members if trained is None else list(weights * trained[:, rows]),
            self._plan.batch_size,
            first_step,
            rates,
            threads,
            self._side_by_side(threads),
            unlabelled.take(first_step, len(rates)) if unlabelled else None,
        )
        self._loss += float(self._share.ranks.sum(np.array([loss]))[0])

    def _side_by_side(self, threads: int) -> bool:
        """Whether a thread for each member is faster than all threads for one after another. Under
        MPI there is no choice, since ranks must exchange the members' gradients in one order."""
        work = self.work_per_update / self.rounds_per_update / self.members
        gain_apart = self.members / math.ceil(self.members / threads)
        gain_together = 1 + _SHARING_EFFICIENCY * (useful_threads(work, threads) - 1)
        return self._plan.ranks == 1 and gain_apart > gain_together

    def state(self) -> State:
        losses = np.array([self._loss, self._kept_loss, self._gain_penalty, self._has_begun])
        rules = np.stack([rule.shared_state() for rule in self._rules])
        return {"rules": rules, "losses": losses, **self._best.state()}

    def own_state(self) -> bytes:
        return b""

    def resume(self, state: State, own: Array | None) -> None:
        for rule, saved in zip(self._rules, state["rules"], strict=True):
            rule.resume(saved, None)
        self._best.resume(state)
        self._loss, self._kept_loss, self._gain_penalty, has_begun = state["losses"].tolist()
        self._has_begun = bool(has_begun)

    def healthy(self) -> bool:
        return math.isfinite(self._loss)

    def ended_worse(self, threads: int) -> bool:
        return self._kept_loss > 3 * self._trivial_loss

    def measure(
        self, epoch: int, thorough: bool, threads: int, save_if_due: Callable[[], None]
    ) -> Figures:
        loss = self._loss / self._all_rows_trained
        figures: Figures = {"loss": loss}
        if len(self._held_out.rows):
            validation_loss, others = self._validate(threads, save_if_due)
            figures |= {"validation_loss": validation_loss, **others}
            # A few held-out rows must not choose an output layer that has yet to learn.
            if epoch * self._plan.batches >= self._objective.restraint.head_steps:
                self._best.offer(epoch, validation_loss)
        if self.best_epoch in (None, epoch):
            self._kept_loss = loss
        self._has_begun = loss <= _LEARNING_HAS_BEGUN * self._objective.loss_without_inputs
        self._loss, self._gain_penalty = 0.0, self._next_gain_penalty(loss)
        return figures

    def _next_gain_penalty(self, training_loss: float) -> float:
        """A prior counts for more where the labels are noisy, and for less where they are many. So
        the penalty follows the least held-out loss so far."""
        noise = training_loss if self.best_epoch is None else self._best.loss
        rows = len(self._plan.rows) * self._plan.ranks
        return _GAIN_PENALTY * self._objective.restraint.freedom * noise / rows

    def result(self) -> list[list[NetworkLayer]]:
        arrays = iter(self._best.parameters())
        return [
            [layer.with_parameters(next(arrays), next(arrays)) for layer in layers]
            for layers in self._members
        ]

    def _parameters(self) -> list[Floats]:
        return [array for each in self._networks for pair in each.parameters() for array in pair]

    def _validate(self, threads: int, save_if_due: Callable[[], None]) -> tuple[float, Figures]:
        """Measure the held-out rows: their mean loss without dropout, and the task's own figure.

        A classifier on a table soon grows too sure of itself, while it still learns to tell the
        classes apart. Calibration will mend the first, so it is judged as if that had been done.
        """
        held_out, objective, goal = self._held_out, self._objective, self._objective.goal
        targets = held_out.targets_of(slice(0, len(held_out.rows)))
        losses, errors = np.empty((2, len(targets)))
        weights = objective.row_weights(targets) * (
            1 if held_out.weights is None else held_out.weights
        )
        for block in blocks(len(targets), self._widest):
            save_if_due()
            rows = held_out.rows.take(block)
            output = held_out_outputs(self._networks, rows, held_out.ends, block, threads)
            if self._has_ramps and objective.log_shares is not None:
                output = recalibrated(output, targets[block], weights[block], objective.log_shares)
            if isinstance(goal, Task):
                smoothing = objective.label_smoothing
                losses[block], errors[block] = goal.losses(output, targets[block], smoothing)
            else:
                losses[block], errors[block] = core.reconstruction_errors(
                    whole(output), rows, goal, threads
                )
        loss, error = float(np.mean(losses * weights)), float(errors.mean())
        if isinstance(goal, Task):
            return loss, goal.validation_figure(error)
        return loss, {"validation_squared_error": error}
