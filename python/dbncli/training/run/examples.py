"""The rows that a learner trains on, and those that it watches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.encoding.rows import RowStore
from dbncli.model.layer_spec import LayerSpec
from dbncli.training.run.unlabelled import UnlabelledBatches

MONITORED_ROWS = 500
_MONITORED_DETECTORS = 1 << 21


@dataclass(frozen=True)
class Examples:
    rows: RowStore
    targets: Array | None = None  # an autoencoder has none
    weights: Array | None = None
    # For an ensemble whose members hold out different rows. Training rows have a matrix of members
    # by rows, which says who trains on each. Held-out rows come member after member, to these ends.
    trained: Array | None = None
    ends: list[int] | None = None
    unlabelled: UnlabelledBatches | None = None

    def targets_of(self, rows: RowNumbers | slice) -> Array:
        count = rows.stop - rows.start if isinstance(rows, slice) else len(rows)
        return np.empty((count, 0), np.float32) if self.targets is None else self.targets[rows]


def monitored(rows: RowNumbers, specs: Sequence[LayerSpec] = ()) -> RowNumbers:
    """Choose a fixed sample of the rows, from all over the file, on which to measure progress.
    It is smaller for convolutions, which turn each row into many hidden units."""
    widest = max((spec.convolution.detectors for spec in specs if spec.convolution), default=1)
    count = np.clip(_MONITORED_DETECTORS // widest, 8, MONITORED_ROWS)
    return np.sort(np.random.default_rng(0).permutation(rows)[:count])
