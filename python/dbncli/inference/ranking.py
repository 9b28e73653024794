"""How well each class's probability ranks that class's rows above all others, in bounded memory.

ROC AUC and average precision need only the number of positive and of negative rows at each
distinct probability. Those counts are kept exactly while they are few enough. Beyond that,
neighbouring probabilities are merged and count as ties, by a rule that does not depend on how the
rows were cut into blocks.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dbncli.arrays import Array, Floats

_MOST_COUNTS, _MOST_COUNTS_PER_CLASS = 1 << 20, 512  # whichever allows more
# A key is 64 bits. From the top down they hold a class, a level of its probability, and one bit
# for whether the row is of that class.
_CLASS_SHIFT = 32
_HALF = int(np.float32(0.5).view(np.int32))


@dataclass(frozen=True)
class Ranked:
    """The rows of one class (positives) and of all others (negatives) at each level of that class's
    probability, from the highest level down."""

    positives: Array
    negatives: Array

    @property
    def roc_auc(self) -> float | None:
        """The chance that a positive row is ranked above a negative one. A tie counts as half."""
        pairs = self.positives.sum() * self.negatives.sum()
        above = np.cumsum(self.positives) - self.positives / 2
        return float(np.sum(above * self.negatives) / pairs) if pairs else None

    @property
    def average_precision(self) -> float | None:
        """The mean, over positive rows, of the precision among the rows ranked at least as high."""
        if not (self.positives.any() and self.negatives.any()):
            return None
        precision = np.cumsum(self.positives) / np.cumsum(self.positives + self.negatives)
        return float(np.average(precision, weights=self.positives))


class Ranking:
    def __init__(self, classes: int) -> None:
        self._classes = classes
        self._limit = max(_MOST_COUNTS, _MOST_COUNTS_PER_CLASS * classes)
        self._keys = np.empty(0, np.int64)  # distinct, and in order
        self._counts = np.empty(0, np.int64)  # of each key
        self._waiting: list[Array] = []  # keys that are not counted yet
        self._dropped_bits = 0  # the lowest ones of every level

    def add(self, actual: Array, probabilities: Floats) -> None:
        """`actual` holds each row's class number, and `probabilities` is rows by classes."""
        classes = np.arange(self._classes)
        keys = classes << _CLASS_SHIFT | _levels(probabilities) << 1 | (actual[:, None] == classes)
        self._waiting.append(keys.ravel())
        if sum(map(len, self._waiting)) > self._limit // 4:
            self._count_waiting()

    def by_class(self) -> Iterator[Ranked]:
        self._count_waiting()
        starts = np.searchsorted(self._keys, np.arange(self._classes + 1) << _CLASS_SHIFT)
        for own in map(slice, starts, starts[1:]):
            keys, counts = self._keys[own], self._counts[own].astype(float)
            _, positives = _totals(keys >> 1, counts * (keys & 1))
            _, rows = _totals(keys >> 1, counts)
            yield Ranked(positives[::-1], (rows - positives)[::-1])

    def _count_waiting(self) -> None:
        if not self._waiting:
            return
        keys, counts = np.unique(self._coarse(np.concatenate(self._waiting)), return_counts=True)
        self._waiting = []
        self._keep(np.concatenate([self._keys, keys]), np.concatenate([self._counts, counts]))
        while len(self._keys) > self._limit:
            self._dropped_bits += 1
            self._keep(self._coarse(self._keys), self._counts)

    def _keep(self, keys: Array, counts: Array) -> None:
        order = np.argsort(keys, kind="stable")  # which is quick on runs that are in order
        self._keys, self._counts = _totals(keys[order], counts[order])

    def _coarse(self, keys: Array) -> Array:
        return keys & ~(((1 << self._dropped_bits) - 1) << 1)


def _levels(probabilities: Floats) -> Array:
    """Integers of 31 bits in the order of the probabilities, and equal only where those are. They
    are the bits of p below a half and of 1 - p above it, so that dropping the lowest bits leaves
    probabilities near 1 as well apart as those near 0."""
    nearer_end = np.minimum(probabilities, 1 - probabilities).astype(np.float32, copy=False)
    bits = np.maximum(nearer_end.view(np.int32), 0).astype(np.int64)
    return np.where(probabilities > 0.5, 2 * _HALF - bits, bits)


def _totals(keys: Array, counts: Array) -> tuple[Array, Array]:
    """The distinct ones among keys that are in order, and the sum of the counts of each."""
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    return keys[starts], np.add.reduceat(counts, starts)
