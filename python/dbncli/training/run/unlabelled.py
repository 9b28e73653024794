"""The rows without labels, of which fine-tuning takes a batch for each batch with labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dbncli.arrays import Floats, RowNumbers
from dbncli.encoding.codes import View
from dbncli.encoding.rows import RowStore, whole
from dbncli.system.native import core
from dbncli.training.run.plan import Plan
from dbncli.training.run.ranks import Ranks

_OWN_STAGE = 1 << 16  # no layer has this number, so no other shuffle is like these


@dataclass(frozen=True)
class Unlabelled:
    """Some rows of each of several stores. They are numbered through, one store after another."""

    parts: Sequence[tuple[RowStore, RowNumbers]]

    def __len__(self) -> int:
        return sum(len(rows) for _, rows in self.parts)

    def seen_as(self, view: View) -> "Unlabelled":
        return Unlabelled([(store.seen_as(view), rows) for store, rows in self.parts])

    def held(self, ranks: Ranks) -> "Unlabelled":
        """This rank's share, ready to be read many times. No rank is left without rows."""
        parts = []
        for store, rows in self.parts:
            own = rows[ranks.rank % max(1, len(rows)) :: ranks.count]
            if len(own):
                parts.append(
                    (store.held(None if len(own) == len(store) else own), np.arange(len(own)))
                )
        return Unlabelled(parts)

    def take(self, numbers: RowNumbers) -> core.Rows:
        if len(self.parts) > 1:  # One store may hold bytes, and another floats.
            return whole(self.values(numbers))
        ((store, rows),) = self.parts
        return store.take(rows[numbers])

    def values(self, numbers: RowNumbers) -> Floats:
        values, start = np.empty((len(numbers), self.parts[0][0].units), np.float32), 0
        for store, rows in self.parts:
            if (own := (numbers >= start) & (numbers < start + len(rows))).any():
                values[own] = store.values(rows[numbers[own] - start])
            start += len(rows)
        return values


class UnlabelledBatches:
    """Batches from one shuffled pass over the rows after another. Each depends only on the number
    of its update, so a checkpoint need not hold their place."""

    def __init__(self, rows: Unlabelled, size: int, seed: int) -> None:
        self.size, self._rows = size, rows
        self._plan = Plan(_OWN_STAGE, np.arange(len(rows)), 1, size, 0, "constant", seed)
        self._pass, self._order = -1, self._plan.rows

    def take(self, first_step: int, count: int) -> core.Rows:
        """The rows of `count` updates, one batch after another."""
        start, pieces = first_step * self.size, []
        end = start + count * self.size
        while start < end:
            number, place = divmod(start, len(self._rows))
            if number != self._pass:
                self._pass, self._order = number, self._plan.order(number + 1)
            pieces.append(self._order[place : place + end - start])
            start += len(pieces[-1])
        return self._rows.take(np.concatenate(pieces))
