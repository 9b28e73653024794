"""The one training loop. It feeds any learner short slices of batches, epoch after epoch."""

import math
import time
from typing import Protocol

from dbncli.arrays import Array, RowNumbers
from dbncli.errors import RunError
from dbncli.machine import useful_threads
from dbncli.model import Figures
from dbncli.training.plan import Plan

# Work is counted in multiplications of one weight by one state.
_WORK_PER_SLICE = 2e10  # some hundredths of a second, after which signals and progress are served
_CELLS_PER_SLICE = 1 << 24  # of rows that are encoded only when they are wanted
_HISTORY_LENGTH = 200


class Learner(Protocol):
    inputs: int
    work_per_update: float

    def train(self, rows: RowNumbers, first_step: int, rates: Array, threads: int) -> None:
        """Make one update for each rate, on consecutive batches of the rows."""

    def healthy(self) -> bool:
        """False once a parameter is no longer finite."""

    def wrecked(self, threads: int) -> bool:
        """Whether the finished result is finite, but plainly worse than no training at all."""

    def measure(self, epoch: int, thorough: bool, threads: int) -> Figures:
        """The figures that end an epoch. Costly ones are taken only if `thorough`."""


class Observer:
    """Hears how training goes. This one ignores it."""

    def note(self, message: str) -> None: ...

    def stage_started(self, plan: Plan) -> None: ...

    def advanced(self, rows: int) -> None: ...

    def epoch_ended(self, plan: Plan, epoch: int, figures: Figures, seconds: float) -> None: ...


def run_stage(learner: Learner, plan: Plan, threads: int, observer: Observer) -> list[Figures]:
    """Train by the plan, and return the figures of evenly spaced epochs, the last among them."""
    threads = useful_threads(learner.work_per_update, threads)
    batches_per_slice = math.ceil(
        min(
            _WORK_PER_SLICE / learner.work_per_update,
            _CELLS_PER_SLICE / learner.inputs / plan.batch_size,
        )
    )
    history: list[Figures] = []
    observer.stage_started(plan)
    for epoch in range(1, plan.epochs + 1):
        started = time.perf_counter()
        order = plan.order(epoch)
        for batch in range(0, plan.batches, batches_per_slice):
            count = min(batches_per_slice, plan.batches - batch)
            rows = order[batch * plan.batch_size : (batch + count) * plan.batch_size]
            step = (epoch - 1) * plan.batches + batch
            learner.train(rows, step, plan.rates(step, count), threads)
            if not learner.healthy():
                raise _diverged(plan, epoch)
            observer.advanced(len(rows))
        recorded = (plan.epochs - epoch) % math.ceil(plan.epochs / _HISTORY_LENGTH) == 0
        figures = learner.measure(epoch, recorded, threads)
        if not all(math.isfinite(value) for value in figures.values() if value is not None):
            raise _diverged(plan, epoch)
        if recorded:
            layer = {} if plan.layer is None else {"layer": plan.layer}
            history.append({**layer, "epoch": epoch, **figures})
        observer.epoch_ended(plan, epoch, figures, time.perf_counter() - started)
    if plan.epochs and learner.wrecked(threads):
        raise _diverged(plan, plan.epochs)
    return history


def _diverged(plan: Plan, epoch: int) -> RunError:
    return RunError(
        f"Training diverged ({plan.title}, epoch {epoch}), so no model was written. "
        f"Try a --learning-rate well below {plan.learning_rate:g}."
    )
