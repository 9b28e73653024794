"""Keeping the parameters of the epoch that did best on the held-out rows."""

import math
from collections.abc import Callable

import numpy as np

from dbncli.arrays import Floats
from dbncli.training.run.checkpoint import State, flattened, shaped_like


class BestEpoch:
    def __init__(self, current: Callable[[], list[Floats]], later_wins_ties: bool = False) -> None:
        """`current` returns a copy of the parameters that are being trained."""
        self._current, self._later_wins_ties = current, later_wins_ties
        self._kept: list[Floats] = []
        self.loss = math.inf
        self.epoch: int | None = None

    def offer(self, epoch: int, loss: float) -> None:
        """Keep the current parameters if their validation loss is the least so far."""
        if loss < self.loss or (self._later_wins_ties and loss == self.loss):
            self._kept, self.loss, self.epoch = self._current(), loss, epoch

    def parameters(self) -> list[Floats]:
        """Return the best epoch's parameters, or the current ones if no epoch was offered."""
        return self._kept or self._current()

    def state(self) -> State:
        numbers = [self.loss, -1 if self.epoch is None else self.epoch]
        return {"best": flattened(self._kept), "best_loss_and_epoch": np.array(numbers)}

    def resume(self, state: State) -> None:
        self._kept = shaped_like(self._current(), state["best"])
        self.loss, epoch = state["best_loss_and_epoch"].tolist()
        self.epoch = None if epoch < 0 else int(epoch)
