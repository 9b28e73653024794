"""The one training loop. It feeds any learner short slices of batches, epoch after epoch."""

import math
import time
from collections.abc import Callable, Iterator
from typing import Protocol

from dbncli.arrays import Array, RowNumbers
from dbncli.errors import Diverged
from dbncli.model.model import Figures
from dbncli.system.machine import useful_threads
from dbncli.training.run.checkpoint import Checkpoint, Resumable
from dbncli.training.run.plan import Plan

# Work is counted in multiplications of one weight by one state.
_WORK_PER_SLICE = 2e10  # some hundredths of a second, after which signals and progress are served
_CELLS_PER_SLICE = 1 << 24  # of rows that are encoded only when they are wanted
_BATCHES_PER_SLICE = 1000  # a tiny batch takes longer than its work says, above all under MPI


class Learner(Resumable, Protocol):
    inputs: int  # the cells that are read for each row of a batch
    work_per_update: float
    rounds_per_update: int  # Threads meet as often in each as in one update of an RBM.
    members: int  # networks that each can have a thread, however small they are

    @property
    def best_epoch(self) -> int | None:
        """The best epoch so far on the held-out rows; None if the learner keeps its last."""

    def train(self, rows: RowNumbers, first_step: int, rates: Array, threads: int) -> None:
        """Make one update for each rate, on consecutive batches of the rows."""

    def healthy(self) -> bool:
        """False once a parameter is no longer finite."""

    def ended_worse(self, threads: int) -> bool:
        """Whether the finished result is finite, but plainly worse than no training at all."""

    def measure(
        self, epoch: int, thorough: bool, threads: int, save_if_due: Callable[[], None]
    ) -> Figures:
        """Measure the figures that end an epoch, the costly ones only if `thorough`. A long
        measurement calls `save_if_due` now and then, before it changes the learner's state."""


class Observer:
    """Receives the notes and the progress of a run. This base class ignores them."""

    def note(self, message: str) -> None: ...

    def warn(self, message: str) -> None:
        """A note that something in the data was skipped, clipped, recoded or unknown."""
        self.note(message)

    def stage_started(self, plan: Plan, rows_done: int) -> None: ...

    def advanced(self, rows: int) -> None: ...

    def epoch_ended(self, plan: Plan, epoch: int, figures: Figures, seconds: float) -> None: ...


def slices(
    order: RowNumbers, batch_size: int, first_batch: int, work_per_update: float, inputs: int
) -> Iterator[tuple[RowNumbers, int]]:
    """Cut the rest of an epoch into calls of the core: each one's rows, and its batches."""
    by_work, by_memory = _WORK_PER_SLICE / work_per_update, _CELLS_PER_SLICE / inputs / batch_size
    size = batch_size * math.ceil(min(by_work, by_memory, _BATCHES_PER_SLICE))
    for start in range(first_batch * batch_size, len(order), size):
        rows = order[start : start + size]
        yield rows, math.ceil(len(rows) / batch_size)


def run_stage(
    learner: Learner, plan: Plan, threads: int, observer: Observer, checkpoint: Checkpoint
) -> None:
    """Train by the plan, from the checkpoint's position. Its history gains the figures of evenly
    spaced epochs, the last and the best among them."""
    work = learner.work_per_update / learner.rounds_per_update / learner.members
    threads = max(useful_threads(work, threads), min(learner.members, threads))
    checkpoint.resume(learner)
    at = checkpoint.position
    if not checkpoint.same_ranks:  # a run of fewer ranks had more batches in an epoch
        at.batch = min(at.batch, plan.batches - 1)
    observer.stage_started(plan, (at.epoch - 1) * len(plan.rows) + at.batch * plan.batch_size)
    while at.epoch <= plan.epochs:
        started = time.perf_counter()
        order = plan.order(at.epoch)
        for rows, count in slices(
            order, plan.batch_size, at.batch, learner.work_per_update, learner.inputs
        ):
            checkpoint.save_if_due(learner)
            step = (at.epoch - 1) * plan.batches + at.batch
            learner.train(rows, step, plan.rates(step, count), threads)
            at.batch += count
            if not learner.healthy():
                raise _diverged(plan, at.epoch)
            observer.advanced(len(rows))
        recorded = plan.records(at.epoch)
        figures = learner.measure(
            at.epoch, recorded, threads, lambda: checkpoint.save_if_due(learner)
        )
        if not all(math.isfinite(value) for value in figures.values() if value is not None):
            raise _diverged(plan, at.epoch)
        if learner.best_epoch == at.epoch:  # drop an earlier best, unless it is recorded anyway
            at.history[:] = [
                each
                for each in at.history
                if each.get("layer") != plan.layer
                or not each["epoch"]
                or plan.records(int(each["epoch"]))
            ]
        if recorded or learner.best_epoch == at.epoch:
            layer = {} if plan.layer is None else {"layer": plan.layer}
            at.history.append({**layer, "epoch": at.epoch, **figures})
        observer.epoch_ended(plan, at.epoch, figures, time.perf_counter() - started)
        at.epoch, at.batch, at.epochs_done = at.epoch + 1, 0, at.epochs_done + 1
    if plan.epochs and learner.ended_worse(threads):
        raise _diverged(plan, plan.epochs)


def _diverged(plan: Plan, epoch: int) -> Diverged:
    return Diverged(
        f"Training diverged ({plan.title}, epoch {epoch}), so no model was written. "
        f"Try a --learning-rate well below {plan.learning_rate:g}."
    )
