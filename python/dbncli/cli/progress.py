"""Showing how training goes: a bar on a terminal, sparse lines elsewhere."""

import contextlib
import itertools
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NoReturn

from dbncli.cli.console import number, say
from dbncli.cli.log import Log
from dbncli.model.model import Figures
from dbncli.training.run.loop import Observer
from dbncli.training.run.plan import Plan

if TYPE_CHECKING:
    from tqdm import tqdm

_SECONDS_BETWEEN_LINES = 30
_SHOWN = {
    "reconstruction_cross_entropy": "reconstruction cross-entropy",
    "free_energy_gap": "free-energy gap",
    "chain_gap": "chain gap",
    "swap_rate": "swap rate",
    "loss": "loss",
    "validation_loss": "validation loss",
    "validation_rmse": "validation RMSE",
    "validation_squared_error": "validation squared error",
    "validation_bound": "validation bound",
    "validation_error_rate": "validation error",
}
_SHOWN_IF_ANY = {"dead_units": "dead units", "saturated_units": "saturated units"}


class Progress(Observer):
    def __init__(self, quiet: bool, log: Log | None) -> None:
        self._quiet, self._log = quiet, log
        self._bar: tqdm[NoReturn] | None = None
        self._started = self._last_line = 0.0
        self._rows, self._ranks = 0, 1

    def note(self, message: str) -> None:
        if not self._quiet:
            say(message)

    def stage_started(self, plan: Plan, rows_done: int) -> None:
        self._rows, self._ranks = 0, plan.ranks
        self._started = self._last_line = time.monotonic()
        if not self._quiet and plan.epochs and sys.stderr and sys.stderr.isatty():
            from tqdm import tqdm

            self._bar = tqdm(
                desc=plan.title,
                total=plan.epochs * len(plan.rows) * plan.ranks,
                initial=rows_done * plan.ranks,
                unit=" rows",
                unit_scale=True,
                leave=False,
                bar_format="{desc} {percentage:3.0f}%|{bar}| {rate_fmt}, {remaining} left{postfix}",
            )

    def advanced(self, rows: int) -> None:
        self._rows += rows * self._ranks
        if self._bar is not None:
            self._bar.update(rows * self._ranks)

    def epoch_ended(self, plan: Plan, epoch: int, figures: Figures, seconds: float) -> None:
        if self._log:
            stage = (
                {"stage": "pretrain", "layer": plan.layer} if plan.layer else {"stage": "finetune"}
            )
            timing = {"rows": len(plan.rows) * plan.ranks, "seconds": seconds}
            self._log.write({**stage, "epoch": epoch, **figures, **timing})
        shown = [
            f"{_SHOWN[key]} {number(v)}"
            for key, v in figures.items()
            if key in _SHOWN and v is not None
        ]
        shown += [
            f"{figures[key]} {name}" for key, name in _SHOWN_IF_ANY.items() if figures.get(key)
        ]
        now = time.monotonic()
        if epoch == plan.epochs:
            self.close()
        if self._bar is not None:
            self._bar.set_postfix_str(", ".join(shown[-1:]), refresh=False)
        elif epoch == plan.epochs or now - self._last_line >= _SECONDS_BETWEEN_LINES:
            speed = self._rows / (now - self._started)
            shown.append(f"{speed:,.0f} rows/s")
            self.note(f"{plan.title}, epoch {epoch}/{plan.epochs}: {', '.join(shown)}")
            self._last_line = now

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


@contextlib.contextmanager
def counter(things: str, total: int, quiet: bool) -> Iterator[Callable[[], object]]:
    """Gives a function to call as each of so many things is done."""
    if not quiet and sys.stderr and sys.stderr.isatty():
        from tqdm import tqdm

        with tqdm(desc=things, total=total, leave=False) as bar:
            yield bar.update
        return
    counts, last_line = itertools.count(1), time.monotonic()

    def done() -> None:
        nonlocal last_line
        count = next(counts)
        if not quiet and time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            say(f"{count} of {total} {things} are done.")
            last_line = time.monotonic()

    yield done
