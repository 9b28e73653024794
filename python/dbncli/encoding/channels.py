"""An image or signal as Gaussian units. Filters slide over it, so a channel has one scaling."""

from collections.abc import Sequence

import msgspec
import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.encoding.formula import Formula
from dbncli.encoding.part import Part
from dbncli.encoding.real import Numbers


class Channels(Part, frozen=True):
    """The columns take the channels in turn, as the pixels of an RGB image do."""

    each: Numbers  # with a column for each channel

    unit_type = "gaussian"

    def __post_init__(self) -> None:
        if len(self.columns) % len(self.each.columns):
            raise ValueError("the channels do not fit the columns")

    def by_channel(self, rows: Array) -> Array:
        return rows.reshape(-1, len(self.each.columns))

    def formula(self) -> Formula:
        return self._by_column().formula()

    def typical(self) -> Array:
        return self._by_column().typical()

    def encode(self, source: Array) -> Floats:
        return self.each.encode(self.by_channel(source)).reshape(source.shape)

    def decode(self, units: Floats, mean: bool) -> Array:
        return np.reshape(self.each.decode(self.by_channel(units), mean), units.shape)

    def clipped(self, source: Array) -> Array:
        return self._by_column().clipped(source)

    def ranges(self) -> tuple[Sequence[float], Sequence[float]]:
        return self._by_column().ranges()

    def _by_column(self) -> Numbers:
        """The same scaling, with each channel's constants repeated for each of its columns."""
        repeats = len(self.columns) // len(self.each.columns)
        lists = {name: each * repeats for name, each in msgspec.structs.asdict(self.each).items()}
        lists["columns"] = self.columns
        return Numbers(**lists)
