"""Numbers that become binary units, each on with a probability given by its value."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.caching import cached
from dbncli.data.matrices import Matrix, every, is_sparse, spread_sample
from dbncli.data.schema import Schema
from dbncli.encoding.formula import Formula
from dbncli.encoding.part import NOVELTY, Part

_RANGES = ((0, 1), (-1, 1), (0, 255))
FEWEST_PIXELS = 50
_SAMPLED_CELLS = 1 << 20


class Pixels(Part, frozen=True):
    """Columns that share one range: images, or wholly binary data."""

    low: int = 0
    high: int = 1
    fill: float = 0  # the mean unit value, which a missing cell gets
    ink: float = 0  # the mean of the unit values that are not 0

    unit_type = "binary"

    def __post_init__(self) -> None:
        if (self.low, self.high) not in _RANGES:
            raise ValueError("unknown range of values")

    @classmethod
    def fit(cls, columns: list[int], values: Matrix, forced: bool, shaped: bool) -> "Pixels | None":
        """Fit the part if it is `forced`, or the data is two-valued or looks like images: wide,
        with many values at the ends of the range. Rows that are not `shaped` as images may
        instead be a table, which is known by its columns of flags."""
        sample = spread_sample(values, _SAMPLED_CELLS)
        filled = ~np.isnan(sample)
        if not filled.any() or not (ends := _range_of(sample[filled])):
            return None
        low, high = ends
        units = np.clip((sample[filled] - float(low)) / (high - low), 0, 1)
        ink = float(units.sum() / max(1, np.count_nonzero(units)))
        cells = values.data if is_sparse(values) else values
        grey = filled & (sample != low) & (sample != high)
        two_valued = not grey.any() and every(cells, lambda x: ~((x < low) | (x > high)))
        # Sampling would bury the signal of faint values, and of a few measurements among flags.
        image = (
            len(columns) >= FEWEST_PIXELS
            and np.mean((units < 0.02) | (units > 0.98)) > 0.3
            and ink > 0.25
            and grey.any(axis=0).mean() > 0.25
            and (shaped or not _has_flags(sample, high))
        )
        if not (forced or image or two_valued):
            return None
        fill = round(float(units.mean()), 4)
        return cls(columns=columns, low=low, high=high, fill=fill, ink=round(ink, 4))

    @property
    def scale(self) -> float:
        return 1 / (self.high - self.low)

    @property
    def offset(self) -> float:
        return -self.low * self.scale

    def formula(self) -> Formula:
        return _range_formula(self)

    def encode(self, source: Array) -> Floats:
        units = np.clip(source * np.float32(self.scale) + np.float32(self.offset), 0, 1)
        return np.asarray(np.nan_to_num(units, nan=self.fill), np.float32)

    def decode(self, units: Floats, mean: bool) -> Array:
        return units * np.float32(self.high - self.low) + np.float32(self.low)

    def best_guess(self, means: Floats) -> Array:
        return self.decode(np.rint(means) if self.ink == 1 else means, True)

    def penalty(self, source: Array, units: Floats) -> Array:
        return _penalty_outside((source - float(self.low)) * self.scale)

    def clipped(self, source: Array) -> Array:
        return np.asarray(np.sum((source < self.low) | (source > self.high), axis=0))

    def ranges(self) -> tuple[Sequence[float], Sequence[float]]:
        return [self.low] * len(self.columns), [self.high] * len(self.columns)

    def on_another_scale(self, rows: Array) -> bool:
        units = (rows[~np.isnan(rows)] - float(self.low)) * self.scale
        inked = units[units != 0]
        if np.sum((units < -0.25) | (units > 1.25)) > max(1, len(inked) / 4):
            return True
        if self.low == -1:  # is it 0..1?
            return bool(units.size and units.min() >= 0.5 and np.mean(units < 0.55) > 0.2)
        # A few rows may be faint by chance, though not a hundred times too faint.
        least = self.ink / (5 if len(rows) >= 5 else 50)
        strengths = np.minimum(np.abs(inked), 1)  # each counts by its size, so a haze does not
        return bool(np.square(strengths).sum() < least * strengths.sum())


def _has_flags(sample: Array, high: int) -> bool:
    """Whether there are columns that take just two values, each of them often. Among grey pixels
    a few such may be chance, but not if they are 0 and 1 where white is 255."""
    least, most = np.fmin.reduce(sample), np.fmax.reduce(sample)
    off, on = np.sum(sample == least, axis=0), np.sum(sample == most, axis=0)
    two_valued = off + on == np.sum(~np.isnan(sample), axis=0)
    flags = two_valued & (np.minimum(off, on) >= max(5, len(sample) / 50))
    return bool(flags.mean() > 0.1 or np.any(flags & (most == 1) & (high == 255)))


def _penalty_outside(units: Array) -> Array:
    """Each row's penalty for values outside 0..1. It is NOVELTY for one that is a tenth beyond."""
    excess = np.nan_to_num(np.maximum(units - 1, -units)).clip(0).astype(np.float64)
    return np.asarray(NOVELTY * np.log2(1 + 10 * excess).sum(axis=1))


def _range_of(cells: Array) -> tuple[int, int] | None:
    """The usual range that the values span, allowing for the overshoots that resizing leaves."""
    least, most = np.quantile(cells, [0.0001, 0.9999], method="nearest").tolist()
    for low, high in _RANGES:
        slack = (high - low) / 10
        within = low - slack <= least and most <= high + slack
        if within and (high == 1 or most > high / 2) and (low == 0 or least < -0.5):
            return low, high
    return None


class Flags(Part, frozen=True, dict=True):
    """Columns with a range each; usually its two ends are their only values."""

    low: list[float]
    high: list[float]
    fill: list[float]
    two_valued: list[bool]

    unit_type = "binary"

    def __post_init__(self) -> None:
        self._require_one_each(self.low, self.high, self.fill, self.two_valued)
        if not np.all(np.less(self.low, self.high)):
            raise ValueError("an empty range")

    @classmethod
    def fit(cls, columns: list[int], values: Array) -> "Flags":
        """`values` are columns by rows."""
        low, high = np.nanmin(values, axis=1), np.nanmax(values, axis=1)
        between = (values > low[:, None]) & (values < high[:, None])
        return cls(
            columns=columns,
            low=low.tolist(),
            high=high.tolist(),
            fill=((np.nanmean(values, axis=1) - low) / (high - low)).tolist(),
            two_valued=np.logical_not(between.any(axis=1)).tolist(),
        )

    @cached
    def _arrays(self) -> tuple[Array, Array, Array]:
        return np.array(self.low), np.array(self.high), np.array(self.fill)

    def _units(self, source: Array) -> Array:
        low, high, _ = self._arrays
        return np.asarray((source - low) / (high - low))

    def formula(self) -> Formula:
        whole = (np.mod(self.low, 1) == 0) & (np.mod(self.high, 1) == 0) & self.two_valued
        return replace(_range_formula(self), whole=whole)

    def typical(self) -> Array:
        return self.best_guess(self._arrays[2])

    def encode(self, source: Array) -> Floats:
        units = np.clip(self._units(source), 0, 1)
        return np.where(np.isnan(units), self._arrays[2], units).astype(np.float32)

    def decode(self, units: Floats, mean: bool) -> Array:
        return np.asarray((1 - units) * np.array(self.low) + units * np.array(self.high))

    def best_guess(self, means: Floats) -> Array:
        return self.decode(np.where(self.two_valued, np.rint(means), means), True)

    def penalty(self, source: Array, units: Floats) -> Array:
        unclipped = self._units(source)
        between = (unclipped > 0) & (unclipped < 1) & self.two_valued
        return np.asarray(_penalty_outside(unclipped) + NOVELTY * between.sum(axis=1))

    def clipped(self, source: Array) -> Array:
        low, high, _ = self._arrays
        return np.asarray(np.sum((source < low) | (source > high), axis=0))

    def ranges(self) -> tuple[Sequence[float], Sequence[float]]:
        return self.low, self.high


def _range_formula(part: Pixels | Flags) -> Formula:
    low, high, fill = (np.array(each, float) for each in (part.low, part.high, part.fill))
    ends = {"low": low, "high": high, "least": low, "most": high}
    return Formula("binary", part.columns, shift=low, scale=high - low, fill=fill, **ends)


class Presence(Part, frozen=True):
    """Whether a cell is filled, for columns in which it is often not: that may be telling."""

    constants: dict[int, float]  # the only value of each column that has no other unit

    unit_type = "binary"

    def unit_name(self, unit: int, column_name: Callable[[int], str], schema: Schema) -> str:
        return f"{column_name(self.columns[unit])} is filled"

    def formula(self) -> Formula:
        return Formula("presence", self.columns, low=1.0)

    def typical(self) -> Array:
        return np.zeros(len(self.columns))  # any number will do: the cell is filled

    def encode(self, source: Array) -> Floats:
        return np.asarray(~np.isnan(source), np.float32)

    def missing(self, source: Array, counting_blanks: bool = False) -> Array:
        return np.zeros(source.shape, bool)

    def known(self, source: Array, units: Floats) -> Array:
        return np.ones(source.shape)  # what is wanted is the value that a filled cell would have
