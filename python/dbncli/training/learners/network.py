"""Training a feed-forward network, and keeping its best epoch."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dbncli.arrays import Array, Floats, RowNumbers, UnitGroups
from dbncli.data.matrices import blocks
from dbncli.encoding.rows import whole
from dbncli.model.model import Figures
from dbncli.model.network import NetworkLayer, native_network
from dbncli.model.tasks import Task
from dbncli.system.native import core
from dbncli.training.learners.best_epoch import BestEpoch
from dbncli.training.run.checkpoint import State
from dbncli.training.run.examples import Examples, monitored
from dbncli.training.run.plan import Plan
from dbncli.training.run.share import Share


@dataclass(frozen=True)
class Objective:
    """The loss that a network minimises, and how it is regularised."""

    goal: Task | UnitGroups  # the task, or for an autoencoder the types of the units to reconstruct
    weight_decay: float
    input_dropout: float
    dropout: float = 0.0
    label_smoothing: float = 0.0
    class_weights: Array | None = None

    def row_weights(self, targets: Array) -> Array:
        return np.ones(len(targets)) if self.class_weights is None else self.class_weights[targets]


class NetworkLearner:
    def __init__(
        self,
        layers: list[NetworkLayer],
        objective: Objective,
        training: Examples,
        held_out: Examples,
        plan: Plan,
        share: Share,
    ) -> None:
        self._objective, self._training, self._held_out = objective, training, held_out
        self._plan, self._share, goal = plan, share, objective.goal
        self._layers, self._network = layers, native_network(layers)
        self._rule = core.Backpropagation(
            self._network,
            input_dropout=objective.input_dropout,
            dropout=objective.dropout,
            weight_decay=objective.weight_decay,
            label_smoothing=objective.label_smoothing,
            seed=share.ranks.own_seed(plan.seed),
            reconstruct=() if isinstance(goal, Task) else goal,
            all_reduce=share.ranks.all_reduce(share.weight),
        )
        if isinstance(goal, Task):
            self._trivial_loss = goal.trivial_loss
        else:
            sample = training.rows.take(monitored(plan.rows))
            nothing = whole(np.zeros((len(sample), training.rows.units), np.float32))
            self._trivial_loss = core.reconstruction_errors(nothing, sample, goal, 1)[0].mean()
        self._loss = 0.0  # summed over this epoch's rows
        self._kept_loss = 0.0  # the mean for the epoch whose weights are kept
        self._best = BestEpoch(self._parameters)
        self.inputs = training.rows.units
        self._widest = max(self.inputs, *(max(each.weight.shape) for each in layers))
        # An update is three dense products, which together cost about seven of binary states.
        weights = sum(each.weight.size * each.sites for each in layers)
        self.work_per_update = float(7 * weights * (plan.batch_size + 10))
        self.rounds_per_update = 2 * len(layers)

    @property
    def best_epoch(self) -> int | None:
        return self._best.epoch

    def train(self, rows: RowNumbers, first_step: int, rates: Array, threads: int) -> None:
        targets = self._training.targets_of(rows)
        loss = self._rule.train(
            self._training.rows.take(rows),
            targets,
            self._objective.row_weights(targets),
            self._plan.batch_size,
            first_step,
            rates,
            threads,
        )
        self._loss += float(self._share.ranks.sum(np.array([loss]))[0])

    def state(self) -> State:
        losses = np.array([self._loss, self._kept_loss])
        return {"rule": self._rule.shared_state(), "losses": losses, **self._best.state()}

    def own_state(self) -> bytes:
        return b""

    def resume(self, state: State, own: Array | None) -> None:
        self._rule.resume(state["rule"], None)
        self._best.resume(state)
        self._loss, self._kept_loss = state["losses"].tolist()

    def healthy(self) -> bool:
        return math.isfinite(self._loss)

    def ended_worse(self, threads: int) -> bool:
        return self._kept_loss > 3 * self._trivial_loss

    def measure(
        self, epoch: int, thorough: bool, threads: int, save_if_due: Callable[[], None]
    ) -> Figures:
        loss = self._loss / (len(self._plan.rows) * self._plan.ranks)
        figures: Figures = {"loss": loss}
        if len(self._held_out.rows):
            validation_loss, others = self._validate(threads, save_if_due)
            figures |= {"validation_loss": validation_loss, **others}
            self._best.offer(epoch, validation_loss)
        if self.best_epoch in (None, epoch):
            self._kept_loss = loss
        self._loss = 0.0
        return figures

    def result(self) -> list[NetworkLayer]:
        parameters = self._best.parameters()
        return list(
            map(NetworkLayer.with_parameters, self._layers, parameters[::2], parameters[1::2])
        )

    def _parameters(self) -> list[Floats]:
        return list(itertools.chain.from_iterable(self._network.parameters()))

    def _validate(self, threads: int, save_if_due: Callable[[], None]) -> tuple[float, Figures]:
        """Measure the held-out rows: their mean loss without dropout, and the task's own figure."""
        held_out, objective, goal = self._held_out, self._objective, self._objective.goal
        targets = held_out.targets_of(slice(0, len(held_out.rows)))
        losses, errors = np.empty((2, len(targets)))
        for block in blocks(len(targets), self._widest):
            save_if_due()
            rows = held_out.rows.take(block)
            output = self._network.predict(rows, threads)
            if isinstance(goal, Task):
                smoothing = objective.label_smoothing
                losses[block], errors[block] = goal.losses(output, targets[block], smoothing)
            else:
                losses[block], errors[block] = core.reconstruction_errors(
                    whole(output), rows, goal, threads
                )
        if held_out.weights is not None:
            losses *= held_out.weights
        loss, error = float(np.mean(losses * objective.row_weights(targets))), float(errors.mean())
        if isinstance(goal, Task):
            return loss, goal.validation_figure(error)
        return loss, {"validation_squared_error": error}
