"""Keeping a run's work safe: when its state is saved, and how it is taken up again."""

import contextlib
import math
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from dbncli.arrays import Array
from dbncli.errors import InputError, RunError, Stopped
from dbncli.model.model import Recipe
from dbncli.system.native import core
from dbncli.system.outputs import draft_of
from dbncli.system.overwriting import Kind, kind_of
from dbncli.training.run.checkpoint_file import (
    Header,
    Position,
    damaged,
    differences,
    parse_checkpoint,
    write_checkpoint,
)
from dbncli.training.run.ranks import Ranks

State = dict[str, Array]


def flattened(arrays: Sequence[Array]) -> Array:
    return np.concatenate([np.empty(0, np.float32), *(array.ravel() for array in arrays)])


def shaped_like(arrays: Sequence[Array], flat: Array) -> list[Array]:
    """Undo `flattened`, into arrays of the same shapes as these. An empty vector gives none."""
    parts = np.split(flat.astype(np.float32), np.cumsum([array.size for array in arrays[:-1]]))
    pairs = zip(parts, arrays, strict=True) if len(flat) else ()
    return [part.reshape(array.shape) for part, array in pairs]


class Resumable(Protocol):
    def state(self) -> State:
        """Return the state that is the same on every rank, such as the parameters."""

    def own_state(self) -> bytes:
        """Return the state that this rank alone has, such as its chains."""

    def resume(self, state: State, own: Array | None) -> None:
        """Restore both states to a new learner. `own` is None if the number of ranks changed."""


class Checkpoint:
    """A run's position and its finished stages' results. Without a path, nothing is saved."""

    def __init__(
        self,
        recipe: Recipe,
        ranks: Ranks,
        path: str | None = None,
        every: float = math.inf,
        warn: Callable[[str], None] = lambda message: None,
    ) -> None:
        self._recipe, self._ranks, self.path = recipe, ranks, path
        self._every, self._warn = every, warn
        self.position = Position()
        self.results: State = {}
        # While there is unsaved work, a signal's handler should only leave its number here.
        self.unsaved, self.signal = False, 0
        self._stage_state: State = {}
        self.same_ranks = True
        self._due = time.monotonic() + every

    def load(self) -> str | None:
        """Take up the saved run, if there is one, and return what the user should be told."""
        if self.path is None or not (content := self._ranks.broadcast(self._content())):
            return None
        header, arrays = parse_checkpoint(content, self.path)
        if (version := header.recipe.version) != self._recipe.version:
            raise InputError(
                f"{self.path} was written by dbn {version}, and only that version resumes it. "
                "Finish the run with that version, or use --restart to discard it."
            )
        if found := list(differences(header.recipe, self._recipe)):
            raise InputError(
                f"{self.path} is from a run with {', '.join(found)}. Repeat that run's command to "
                "resume it, or use --restart to discard it."
            )
        self.position, self.same_ranks = header.position, header.ranks == self._ranks.count
        for name, values in arrays.items():
            kind, _, key = name.partition("/")
            (self.results if kind == "result" else self._stage_state)[key] = values
        note = f"Resuming from {self.path}."
        if header.platform != self._platform():
            note += (
                f" It was written with {header.platform}, and this run has {self._platform()}, so "
                "the model's bytes may differ from those of an unbroken run."
            )
        return note

    def resume(self, learner: Resumable) -> None:
        """Give a new learner the state that its stage had reached, if any."""
        state, self._stage_state = self._stage_state, {}
        if state:
            try:
                learner.resume(state, state["own"][self._ranks.rank] if self.same_ranks else None)
            except (IndexError, KeyError, TypeError, ValueError) as error:
                raise damaged(self.path) from error

    def save_if_due(self, learner: Resumable) -> None:
        """Save if it is time to, or if any rank has been told to stop. Call it between updates."""
        self.unsaved = self.path is not None
        if self.unsaved and any(requests := self._stop_requests()):
            own = [
                np.frombuffer(each, np.uint8) for each in self._ranks.gather(learner.own_state())
            ]
            self._save(learner.state() | {"own": np.stack(own)}, requests[0])

    def end_stage(self, results: State) -> None:
        """Move on to the next stage. Preparing it may take long, so the work so far is saved."""
        self.results |= results
        self.position.epoch, self.position.batch = 1, 0
        if self.unsaved:
            self.unsaved = not self._save({}, 0)
            if signal := self._stop_requests()[0]:
                raise Stopped(signal)

    def finish(self) -> None:
        """Raise Stopped if a signal came while the model was written, so the exit status tells."""
        if signal := self._stop_requests()[0]:
            raise Stopped(signal)

    def discard(self) -> None:
        """Remove the checkpoint, unless another program has since put its own file there."""
        if self.path is not None and self._ranks.leads:
            if kind_of(self.path) in (Kind.CHECKPOINT, None):
                Path(self.path).unlink(missing_ok=True)
            draft_of(self.path).unlink(missing_ok=True)

    def discard_if_finished(self) -> None:
        """Remove this run's checkpoint, which is left if it was killed after writing its model."""
        with contextlib.suppress(InputError):
            if parse_checkpoint(self._content(), str(self.path))[0].recipe == self._recipe:
                self.discard()

    def _stop_requests(self) -> tuple[int, bool]:
        """Return any rank's pending signal, or 0, and whether the leader's clock says to save."""
        mine = bytes([self.signal, time.monotonic() >= self._due])
        everyone = self._ranks.gather(mine)
        return max(each[0] for each in everyone), bool(everyone[0][1])

    def _save(self, stage_state: State, signal: int) -> bool:
        """Write the checkpoint, and return whether that worked. Raise Stopped after a signal.
        If the disk is full, training goes on: there may be room by the time that it ends."""
        saved = True
        if self._ranks.leads and self.path is not None:
            header = Header(self._recipe, self._platform(), self._ranks.count, self.position)
            arrays = {f"result/{name}": values for name, values in self.results.items()}
            arrays |= {f"stage/{name}": values for name, values in stage_state.items()}
            try:
                write_checkpoint(self.path, header, arrays)
            except (InputError, RunError) as error:
                if signal:
                    raise RunError(str(error)) from error
                self._warn(f"{error} Training goes on; any earlier checkpoint is whole.")
                saved = False
        self._due = time.monotonic() + self._every
        # The broadcast also keeps every rank from leaving before the file is written.
        saved = bool(self._ranks.broadcast(bytes([saved]))[0])
        if signal:
            raise Stopped(signal)
        return saved

    def _content(self) -> bytes:
        """Read the checkpoint file, on the leader. Other ranks need not see it, and get b""."""
        if self.path is None or not self._ranks.leads or not os.path.exists(self.path):
            return b""
        return Path(self.path).read_bytes()

    def _platform(self) -> str:
        ranks = f"{self._ranks.count} rank{'s' * (self._ranks.count > 1)}"
        return f"{ranks} on {core.instruction_set()} and BLAS kernel {core.blas_kernel()}"
