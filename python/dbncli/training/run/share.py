"""The training rows that one rank holds."""

from dataclasses import dataclass

import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.encoding.rows import RowStore
from dbncli.errors import InputError
from dbncli.system import storage
from dbncli.training.run.ranks import Ranks


@dataclass(frozen=True)
class Share:
    ranks: Ranks
    rows: RowNumbers  # to train on, numbered within the share
    chosen: RowNumbers | None  # the rows of the data that it holds; None for all
    weight: float  # its part of all the rows' weight

    @classmethod
    def of(cls, training: RowNumbers, weights: Array | None, ranks: Ranks) -> "Share":
        """Deal the training rows to the ranks in turn, so that a sorted file gives every rank
        every class. A rank that is left one row short repeats its first."""
        if ranks.count == 1:
            return cls(ranks, training, None, 1)
        if len(training) < ranks.count:
            raise InputError(f"{len(training)} rows cannot be shared by {ranks.count} ranks.")
        dealt = training[ranks.rank :: ranks.count]
        own, total = (
            (len(dealt), len(training))
            if weights is None
            else (weights[dealt].sum(), weights[training].sum())
        )
        chosen = np.resize(dealt, ranks.part_of(len(training)))
        return cls(ranks, np.arange(len(chosen)), chosen, float(own / total))

    def pick(self, values: Array) -> Array:
        """Take this rank's entries from an array that has one for each row of the data."""
        return values if self.chosen is None else values[self.chosen]

    def hold(self, rows: RowStore) -> RowStore:
        held = rows.held(self.chosen)
        for source in rows.sources if self.chosen is not None else ():
            storage.release(source)
        return held

    def mean(self, rows: RowStore, numbers: RowNumbers) -> Array:
        """Return each unit's mean over these rows and those of all other ranks."""
        return self.ranks.sum(self.weight * rows.mean(numbers))
