"""An image or signal as Gaussian units. Filters slide over it, so a channel has one scaling."""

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
