"""An image or signal as Gaussian units. Filters slide over it, so a channel has one scaling."""

from collections.abc import Sequence

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.encoding.part import Part
from dbncli.encoding.real import Numbers


class Channels(Part, frozen=True):
    """Its columns take the channels in turn."""

    each: Numbers  # with a column for each channel

    unit_type = "gaussian"

    def __post_init__(self) -> None:
        if len(self.columns) % len(self.each.columns):
            raise ValueError("the channels do not fit the columns")

    def by_channel(self, rows: Array) -> Array:
        return rows.reshape(-1, len(self.each.columns))

    def encode(self, source: Array) -> Floats:
        return self.each.encode(self.by_channel(source)).reshape(source.shape)

    def decode(self, units: Floats, mean: bool) -> Array:
        return np.reshape(self.each.decode(self.by_channel(units), mean), units.shape)

    def clipped(self, source: Array) -> Array:
        low, high = (self._for_each_column(ends) for ends in (self.each.low, self.each.high))
        return np.asarray(np.sum((source < low) | (source > high), axis=0))

    def ranges(self) -> tuple[Sequence[float], Sequence[float]]:
        return self._for_each_column(self.each.least), self._for_each_column(self.each.most)

    def _for_each_column(self, of_channels: list[float]) -> list[float]:
        return of_channels * (len(self.columns) // len(of_channels))
