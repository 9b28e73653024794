"""Which rows each member of an ensemble trains on, and which it holds out."""

from dataclasses import dataclass

import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.data.dataset import Dataset
from dbncli.encoding.rows import RowStore
from dbncli.settings.reading import Holdout
from dbncli.training.splits.split import Split, folds_if_possible, weighted_rows

_FEWEST_FOLDS = 5


@dataclass(frozen=True)
class MemberFolds:
    """Each member holds out another fold, so that every row is learnt from, and many are judged."""

    split: Split  # all rows to train on; and to validate on, one member's after another's
    trained: Array  # members by the data's rows: whether the member trains on the row
    ends: list[int]  # of each member's rows among `split.validation`

    @classmethod
    def of(
        cls, data: Dataset, encoded: RowStore, rows: RowNumbers, classes: Array | None, members: int
    ) -> "MemberFolds | None":
        """None if the rows have too few groups to divide. A fold is no larger than the default
        share of rows that a lone network holds out, once that has reached its limit."""
        rows = weighted_rows(data, rows)
        count = max(members, _FEWEST_FOLDS, len(rows) // (2 * Holdout().count(len(rows))))
        if not (splits := folds_if_possible(data, encoded, rows, classes, count, members)):
            return None
        trained = np.zeros((members, len(data)), bool)
        for own, split in zip(trained, splits, strict=True):
            own[split.training] = True
        held_out = [split.validation for split in splits]
        ends = np.cumsum(list(map(len, held_out))).tolist()
        return cls(Split(rows, data, np.concatenate(held_out)), trained, ends)
