"""Running the up-down algorithm, and keeping its best epoch."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dbncli.arrays import Array, Floats, RowNumbers
from dbncli.data.matrices import blocks
from dbncli.encoding.rows import whole
from dbncli.generative import partition
from dbncli.generative.stack import Stack
from dbncli.generative.streams import Stream
from dbncli.model.layer import Layer
from dbncli.model.model import Figures, Model
from dbncli.system.native import core
from dbncli.training.defaults.resolved import ResolvedUpDown
from dbncli.training.learners.best_epoch import BestEpoch
from dbncli.training.run.checkpoint import State
from dbncli.training.run.examples import Examples, monitored
from dbncli.training.run.plan import Plan
from dbncli.training.run.share import Share

_BOUNDS = 8  # times that a run measures the validation bound; few, since each needs a log Z
_TEMPERATURES = 4000  # of the AIS run that estimates that log Z
_FEWEST_LABELS = 100  # held-out labels; with fewer, the error rate cannot tell epochs apart


class UpDownLearner:
    def __init__(
        self,
        model: Model,
        settings: ResolvedUpDown,
        training: Examples,
        held_out: Examples,
        plan: Plan,
        share: Share,
    ) -> None:
        """The examples' targets are class numbers, negative where there is none."""
        self._model, self._plan, self._stack, ranks = model, plan, Stack.of(model), share.ranks
        self._rows, self._classes = training.rows, training.targets_of(slice(0, len(training.rows)))
        self._held_out = held_out.rows
        self._held_out_classes = held_out.targets_of(slice(0, len(held_out.rows)))
        self._seen = self._rows.take(monitored(plan.rows))
        self._first_cross_entropy = self._cross_entropy(1)
        rule = core.LearningRule(
            gibbs_steps=settings.gibbs_steps,
            momentum=settings.momentum,
            weight_decay=settings.weight_decay,
            centering=settings.centering,
            chains=plan.batch_size * (settings.method == "pcd"),
            seed=ranks.own_seed(plan.seed),
        )
        stack, all_reduce = self._stack, ranks.all_reduce(share.weight)
        self._rule = core.UpDown(
            stack.ups, stack.downs, stack.top, rule, settings.lower_share, all_reduce
        )
        self._best = BestEpoch(self._parameters, later_wins_ties=True)
        self.inputs = self._rows.units
        weights = sum(layer.weight.size for layer in model.stack)
        self.work_per_update = float(weights * plan.batch_size * (7 + 2 * settings.gibbs_steps))
        self.rounds_per_update, self.members = 2 * len(model.stack) - 1, 1

    @property
    def best_epoch(self) -> int | None:
        return self._best.epoch

    def train(self, rows: RowNumbers, first_step: int, rates: Array, threads: int) -> None:
        labels = None
        if count := self._stack.labels:
            values = (self._classes[rows, None] == np.arange(count)).astype(np.float32)
            if (unknown := self._classes[rows] < 0).any():  # the model's own belief stands in
                v = self._rows.values(rows[unknown])
                values[unknown] = self._stack.class_probabilities(v, threads)
            labels = whole(values)
        batch_size = self._plan.batch_size
        self._rule.train(self._rows.take(rows), labels, batch_size, first_step, rates, threads)

    def state(self) -> State:
        return {"rule": self._rule.shared_state(), **self._best.state()}

    def own_state(self) -> bytes:
        return self._rule.own_state().tobytes()

    def resume(self, state: State, own: Array | None) -> None:
        self._rule.resume(state["rule"], own)
        self._best.resume(state)

    def healthy(self) -> bool:
        return all(rbm.finite() for rbm in (*self._stack.ups, *self._stack.downs, self._stack.top))

    def ended_worse(self, threads: int) -> bool:
        """A run that validates never ends worse, since its starting weights can be the best."""
        limit = 1.5 * abs(self._first_cross_entropy) + self.inputs / 20
        return self.best_epoch is None and self._cross_entropy(threads) > limit

    def _cross_entropy(self, threads: int) -> float:
        hidden = whole(self._stack.ups[0].hidden_means(self._seen, threads))
        return float(
            self._stack.downs[0].reconstruction_errors(hidden, self._seen, threads)[0].mean()
        )

    def measure(
        self, epoch: int, thorough: bool, threads: int, save_if_due: Callable[[], None]
    ) -> Figures:
        """Validate by the error rate if enough held-out rows have labels, or else by the bound."""
        epochs = self._plan.epochs
        if np.sum(self._held_out_classes >= 0) >= _FEWEST_LABELS:
            error = self._error(threads, save_if_due)
            self._best.offer(epoch, error)
            return {"validation_error_rate": error}
        if len(self._held_out) and (
            not epoch or (epochs - epoch) % math.ceil(epochs / _BOUNDS) == 0
        ):
            bound = self._bound(threads, save_if_due)
            self._best.offer(epoch, -bound)
            return {"validation_bound": bound}
        return {}

    def result(self) -> list[Layer]:
        *lower, top = self._model.stack
        parameters = iter(self._best.parameters())
        parts = ("recognition_weight", "recognition_bias", "generative_weight", "generative_bias")
        lower = [replace(layer, **dict(zip(parts, parameters, strict=False))) for layer in lower]  # type: ignore[arg-type]
        return [*lower, top.with_parameters(list(parameters))]

    def _parameters(self) -> list[Floats]:
        stack, parameters = self._stack, list[Floats]()
        for up, down in zip(stack.ups, stack.downs, strict=True):
            parameters += [*up.parameters()[::2], *down.parameters()[:2]]
        return [*parameters, *stack.top.parameters(), stack.top.log_variance()]

    def _error(self, threads: int, save_if_due: Callable[[], None]) -> float:
        classes, wrong = self._held_out_classes, 0
        for block in blocks(len(classes), max(self._model.sizes)):
            save_if_due()
            guessed = self._stack.class_probabilities(self._held_out.values(block), threads).argmax(
                axis=1
            )
            wrong += int(np.sum((guessed != classes[block]) & (classes[block] >= 0)))
        return wrong / int(np.sum(classes >= 0))

    def _bound(self, threads: int, save_if_due: Callable[[], None]) -> float:
        """Estimate the held-out rows' mean variational bound, in the scale of the visible units.
        Every epoch gets the same random numbers, so that epochs can be compared."""
        stack, rows, generator, total = self._stack, self._held_out, np.random.default_rng(0), 0.0
        for step, block in enumerate(blocks(len(rows), max(self._model.sizes))):
            save_if_due()
            v = core.observe(stack.ups[0], rows.take(block), (0, Stream.BINARISE, step), threads)
            bounds = stack.bound(v, lambda shape: generator.random(shape, np.float32), threads)[0]
            total += bounds.sum()
        top = self._model.stack[-1].with_parameters(self._parameters()[-4:])
        return float(
            total / len(rows) - partition.anneal(top, _TEMPERATURES, 0, threads, save_if_due).log_z
        )
