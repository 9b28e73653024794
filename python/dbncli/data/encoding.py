"""How raw values become the values of visible units: fitted once, then stored in the model."""

from typing import Annotated

import msgspec
import numpy as np

from dbncli.arrays import Array
from dbncli.data.dataset import Dataset
from dbncli.data.rows import RowStore
from dbncli.errors import InputError

_RANGES = ((0, 1), (-1, 1), (0, 255))
_JUDGED_ROWS = 1024


class Encoding(msgspec.Struct, frozen=True):
    """Binary units, on with a probability that rises from 0 at `low` to 1 at `high`."""

    shape: tuple[Annotated[int, msgspec.Meta(ge=1)], ...]
    low: int = 0
    high: int = 1

    def __post_init__(self) -> None:
        if (self.low, self.high) not in _RANGES:
            raise ValueError("unknown range of values")

    @classmethod
    def fit(cls, data: Dataset) -> "Encoding":
        least, most = float(data.values.min()), float(data.values.max())
        for low, high in _RANGES:
            slack = (high - low) * 1e-3
            # Values up to 16, say, would be all but invisible on a scale of 255.
            if low - slack <= least and most <= high + slack and (high == 1 or most > high / 2):
                return cls(data.shape, low, high)
        raise InputError(
            f"{data.name} has values from {least:g} to {most:g}. "
            "Binary units need values that span 0..1, 0..255 or -1..1: rescale them."
        )

    @property
    def columns(self) -> int:
        return int(np.prod(self.shape))

    @property
    def scale(self) -> float:
        return 1 / (self.high - self.low)

    @property
    def offset(self) -> float:
        return -self.low * self.scale

    def describe(self) -> str:
        return f"{self.columns:,} columns in {self.low}..{self.high}, as binary units"

    def apply(self, data: Dataset) -> RowStore:
        if data.columns != self.columns:
            raise InputError(
                f"{data.name} has {data.columns:,} columns, but the model takes {self.columns:,}."
            )
        values = data.values
        first = values[:_JUDGED_ROWS]
        if self._on_another_scale(first):
            raise InputError(
                f"{data.name} has values in {first.min():g}..{first.max():g}, but the model was "
                f"trained on {self.low}..{self.high}. Rescale the data to that range."
            )
        if values.min() < self.low or values.max() > self.high:
            values = np.clip(values, max(self.low, values.min()), self.high)
        return RowStore(values, self.scale, self.offset)

    def _on_another_scale(self, values: Array) -> bool:
        slack = (self.high - self.low) / 4
        outside = (values < self.low - slack) | (values > self.high + slack)
        if outside.sum() > max(1, np.count_nonzero(values) / 4):
            return True
        if self.high == 255:  # is it 0..1 or -1..1?
            return bool(values.any() and np.mean(np.abs(values[values != 0]) <= 1) > 0.99)
        if self.low == -1:  # is it 0..1?
            return bool(values.min() >= 0 and np.mean(values < 0.1) > 0.2)
        return False
