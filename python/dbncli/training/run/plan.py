"""The timetable of one stage of training: which rows come when, and at what rate."""

import math
from dataclasses import dataclass

import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.errors import InputError

_WARM_UP = 0.05  # of all updates
# Blocks of consecutive rows are shuffled, then the rows within each window of blocks. Rows that
# are read together thus lie together, yet every batch mixes up to 1,024 parts of the file.
_BLOCK_ROWS = 64
_WINDOW_ROWS = 1024 * _BLOCK_ROWS
_HISTORY_LENGTH = 200
_MOST_UPDATES = 2**32  # the generator's counter holds the step in one word


@dataclass(frozen=True)
class Plan:
    layer: int | None  # from 1; None for fine-tuning
    rows: RowNumbers
    epochs: int
    batch_size: int
    learning_rate: float
    schedule: str
    seed: int
    weights: Array | None = None  # of the rows, indexed by row number
    ranks: int = 1  # `rows` and `batch_size` are for one rank

    def __post_init__(self) -> None:
        if self.updates > _MOST_UPDATES:
            raise InputError(f"That is {self.updates:,} updates; the limit is {_MOST_UPDATES:,}.")

    @property
    def title(self) -> str:
        return "fine-tuning" if self.layer is None else f"layer {self.layer}"

    @property
    def batches(self) -> int:
        """The batches in each epoch. The last may be short, so that every row is used."""
        return math.ceil(len(self.rows) / self.batch_size)

    @property
    def updates(self) -> int:
        return self.epochs * self.batches

    def records(self, epoch: int, most: float = _HISTORY_LENGTH) -> bool:
        """Whether the model's history gets this epoch. With `most`, whether it is among so many of
        those, evenly spaced and ending with the last."""
        spacing = math.ceil(self.epochs / _HISTORY_LENGTH)
        return (self.epochs - epoch) % (spacing * math.ceil(self.epochs / spacing / most)) == 0

    def generator(self, epoch: int) -> np.random.Generator:
        """Make the generator that shuffles an epoch. That of epoch 0 draws the first weights."""
        return np.random.default_rng([self.seed, self.layer or 0, epoch])

    def weighted_rows(self, generator: np.random.Generator) -> RowNumbers:
        """Resample the rows, each as often as its weight says, rounded up or down at random. The
        expected gradient is the weighted one, and no batch is swamped by one heavy row."""
        if self.weights is None:
            return self.rows
        ends = np.cumsum(self.weights[self.rows], dtype=np.float64)
        points = (np.arange(len(ends)) + generator.random()) * (ends[-1] / len(ends))
        return np.asarray(self.rows[np.searchsorted(ends[:-1], points, side="right")])

    def order(self, epoch: int) -> RowNumbers:
        generator, count = self.generator(epoch), len(self.rows)
        starts = generator.permutation(math.ceil(count / _BLOCK_ROWS)) * _BLOCK_ROWS
        places = (starts[:, None] + np.arange(_BLOCK_ROWS)).ravel()
        order: RowNumbers = self.weighted_rows(generator)[places[places < count]]
        for window in np.array_split(order, math.ceil(count / _WINDOW_ROWS)):
            generator.shuffle(window)
        return order

    def rates(self, first_step: int, count: int) -> Array:
        if self.schedule == "constant":
            return np.full(count, self.learning_rate)
        steps = np.arange(first_step, first_step + count)
        done = steps / self.updates
        falling = 1 - done if self.schedule == "linear" else (1 + np.cos(np.pi * done)) / 2
        rising = np.minimum(1, (steps + 1) / (_WARM_UP * self.updates))
        return np.asarray(self.learning_rate * rising * falling)
