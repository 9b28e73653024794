"""Training a feed-forward network, and keeping its best epoch."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dbncli.arrays import Array, Floats, RowNumbers
from dbncli.data.matrices import blocks
from dbncli.data.rows import RowStore
from dbncli.model import Dense, Figures
from dbncli.native import core
from dbncli.settings import FinetuneSettings
from dbncli.tasks import Classes, Task
from dbncli.training.checkpoint import State, flattened, shaped_like
from dbncli.training.plan import Plan
from dbncli.training.share import Share


@dataclass(frozen=True)
class Examples:
    rows: RowStore
    targets: Array
    weights: Array | None = None


@dataclass(frozen=True)
class Objective:
    task: Task
    class_weights: Array
    settings: FinetuneSettings

    def row_weights(self, targets: Array) -> Array:
        return self.class_weights[targets] if targets.ndim == 1 else np.ones(len(targets))


class NetworkLearner:
    def __init__(
        self,
        layers: list[Dense],
        objective: Objective,
        training: Examples,
        held_out: Examples,
        plan: Plan,
        share: Share,
    ) -> None:
        self._objective, self._training, self._held_out = objective, training, held_out
        self._plan, self._share, settings = plan, share, objective.settings
        self._network = core.Network(layers, objective.task.output)
        self._rule = core.Backpropagation(
            self._network,
            input_dropout=settings.input_dropout or 0,
            dropout=settings.dropout or 0,
            weight_decay=settings.weight_decay or 0,
            label_smoothing=settings.label_smoothing or 0,
            seed=share.ranks.own_seed(plan.seed),
            average=share.ranks.gradient_average(share.weight),
        )
        self._loss = 0.0  # summed over this epoch's rows
        self._kept_loss = 0.0  # the mean for the epoch whose weights are kept
        self._least_validation_loss = math.inf
        self._best: list[Floats] = []
        self.best_epoch: int | None = None
        self.inputs = training.rows.units
        self._widest = max(max(weight.shape) for weight, _ in layers)
        # Three products of floats, each costing several of binary states.
        weights = sum(weight.size for weight, _ in layers)
        self.work_per_update = float(12 * weights * (plan.batch_size + 10))

    def train(self, rows: RowNumbers, first_step: int, rates: Array, threads: int) -> None:
        targets = self._training.targets[rows]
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
        numbers = [self._loss, self._kept_loss, self._least_validation_loss, self.best_epoch or 0]
        return {
            "rule": self._rule.state(),
            "best": flattened(self._best),
            "numbers": np.array(numbers),
        }

    def own_state(self) -> bytes:
        return b""

    def resume(self, state: State, own: Array | None) -> None:
        self._rule.resume(state["rule"])
        self._best = shaped_like(self._parameters(), state["best"])
        self._loss, self._kept_loss, self._least_validation_loss, best = state["numbers"].tolist()
        self.best_epoch = int(best) or None

    def healthy(self) -> bool:
        return math.isfinite(self._loss)

    def wrecked(self, threads: int) -> bool:
        task = self._objective.task
        trivial = math.log(task.outputs) if isinstance(task, Classes) else task.outputs / 2
        return self._kept_loss > 3 * trivial

    def measure(
        self, epoch: int, thorough: bool, threads: int, tend: Callable[[], None]
    ) -> Figures:
        loss = self._loss / (len(self._plan.rows) * self._plan.ranks)
        figures: Figures = {"loss": loss}
        if len(self._held_out.rows):
            validation_loss, others = self._validate(threads, tend)
            figures |= {"validation_loss": validation_loss, **others}
            if validation_loss < self._least_validation_loss:
                self._least_validation_loss = validation_loss
                self._best, self.best_epoch = self._parameters(), epoch
        if self.best_epoch in (None, epoch):
            self._kept_loss = loss
        self._loss = 0.0
        return figures

    def result(self) -> list[Dense]:
        parameters = self._best or self._parameters()
        return list(zip(parameters[::2], parameters[1::2], strict=True))

    def _parameters(self) -> list[Floats]:
        return list(itertools.chain.from_iterable(self._network.parameters()))

    def _validate(self, threads: int, tend: Callable[[], None]) -> tuple[float, Figures]:
        """The loss that training minimises, without dropout, and the task's own figure."""
        held_out, task = self._held_out, self._objective.task
        targets, smoothing = held_out.targets, self._objective.settings.label_smoothing or 0
        losses, errors = np.empty((2, len(targets)))
        # Ranks may differ in threads, but must tend equally often.
        for block in blocks(len(targets), self._widest, threads if self._plan.ranks == 1 else 8):
            tend()
            output = self._network.predict(held_out.rows.take(block), threads)
            losses[block], errors[block] = task.losses(output, targets[block], smoothing)
        if held_out.weights is not None:
            losses *= held_out.weights
        loss = float(np.mean(losses * self._objective.row_weights(targets)))
        return loss, task.validation_figure(float(errors.mean()))
