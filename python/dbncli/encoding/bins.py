"""A table's numbers, each of which becomes a softmax group of quantile bins.

A Gaussian unit has one bell's shape, whatever the column's is. Bins take any shape: skew, several
humps, or a value such as 0 that most rows share.
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import msgspec
import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.caching import cached
from dbncli.data.schema import Schema
from dbncli.encoding.codes import Code
from dbncli.encoding.real import Numbers

_MOST_BINS, _FEWEST_BINS = 16, 4
_FEWEST_ROWS_IN_A_BIN = 16
_LEAST_LOG_WIDTH_OF_A_VALUE, _VARIANCE_OF_THE_BELL = -1, 2  # for scores
DECIMALS = 4  # standardised values that agree so far count as one


class QuantileBins(NamedTuple):
    """One column's bins, in standardised units."""

    edges: list[float]  # between them, halfway from one bin's last value to the next one's first
    means: list[float]
    shares: list[float]
    varied: list[bool]  # whether a bin has more than one value

    @classmethod
    def of(cls, values: Array, count: int) -> "QuantileBins":
        """Cut the filled values into about `count` bins. A value that could fill a bin has one to
        itself, and the other bins have equally many of the other rows."""
        ordered = np.sort(values[~np.isnan(values)])
        rounded = np.round(ordered, DECIMALS)
        starts = np.flatnonzero(np.diff(rounded, prepend=-np.inf))  # of each distinct value
        if len(starts) > count:
            starts = starts[_first_of_bins(np.diff(starts, append=len(ordered)), count)]
        sizes = np.diff(starts, append=len(ordered))
        return cls(
            ((rounded[starts[1:] - 1] + rounded[starts[1:]]) / 2).tolist(),
            (np.add.reduceat(ordered, starts) / sizes).tolist(),
            (sizes / len(ordered)).tolist(),
            (rounded[starts] < rounded[starts + sizes - 1]).tolist(),
        )

    @property
    def knots(self) -> list[float]:
        return [round(mean, DECIMALS) for mean in self.means]

    @property
    def widths(self) -> Array:
        """Density is even within a bin. In the outer two it falls exponentially from the edge, so
        they have the width that gives that its mean."""
        below, above = self.edges[0] - self.knots[0], self.knots[-1] - self.edges[-1]
        return np.array([below, *np.diff(self.edges), above])


def _first_of_bins(rows: Array, count: int) -> Array:
    """Given the number of rows that have each distinct value, mark the values that begin a bin."""
    heavy = rows >= rows.sum() / count
    light = np.where(heavy, 0, rows)
    bins = max(1, min(count - heavy.sum(), light.sum() // _FEWEST_ROWS_IN_A_BIN), 2 * ~heavy.any())
    place = (np.cumsum(light) - light / 2) * bins // max(1, light.sum())
    return np.asarray(heavy | np.roll(heavy, 1) | (np.diff(place, prepend=-1) > 0))


class Bins(Numbers, frozen=True, dict=True):
    """The codes are standardised as `Numbers` does it, but a missing cell stays NaN."""

    bins: list[QuantileBins]

    unit_type = "softmax"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_one_each(self.bins)
        for each in self.bins:
            sizes = {len(each.edges) + 1, len(each.means), len(each.shares), len(each.varied)}
            if len(sizes) > 1 or not each.edges:
                raise ValueError("the bins' lists do not fit together")
            if not all(0 < share < 1 for share in each.shares):
                raise ValueError("a bin's share is not between 0 and 1")
            in_turn = np.insert(each.knots, range(1, len(each.knots)), each.edges)
            if np.abs(in_turn).max() > 100 or np.diff(in_turn).min() < 0.1**DECIMALS / 4:
                raise ValueError("the bins are not in order")

    @classmethod
    def fit(cls, columns: list[int], values: Array) -> "Bins":
        """`values` are columns by rows."""
        numbers = Numbers.fit(columns, values)
        count = min(_MOST_BINS, max(_FEWEST_BINS, values.shape[1] // _FEWEST_ROWS_IN_A_BIN))
        bins = [QuantileBins.of(each, count) for each in numbers.standardised(values.T).T]
        return cls(**msgspec.structs.asdict(numbers), bins=bins)

    @cached
    def unbinned(self) -> Numbers:
        return Numbers(**{name: getattr(self, name) for name in Numbers.__struct_fields__})

    def unit_groups(self) -> list[tuple[str, int]]:
        return [("softmax", len(each.shares)) for each in self.bins]

    def codes(self) -> list[Code]:
        return [Code(each.shares, each.edges, each.knots) for each in self.bins]

    def unit_name(self, unit: int, column_name: Callable[[int], str], schema: Schema) -> str:
        index = int(np.searchsorted(self._starts, unit, "right")) - 1
        own, place = self.bins[index], unit - self._starts[index]
        name = column_name(self.columns[index])

        def spelled(value: float, rounding: float = 0.1**DECIMALS / 2) -> str:
            """With the fewest digits that keep it within its rounding."""
            around = value + rounding * np.array([[-1], [0], [1]])
            low, cell, high = self.unstandardised(np.tile(around, len(self.bins)), True)[:, index]
            shortened = (float(f"{cell:.{digits}g}") for digits in range(1, 18))
            return f"{next(each for each in shortened if low <= each <= high):.15g}"

        if not own.varied[place]:
            return f"{name} = {spelled(own.means[place], rounding=0)}"
        if place in (0, len(own.edges)):
            return f"{name} {'≥' if place else '<'} {spelled(own.edges[-1 if place else 0])}"
        return f"{name} {spelled(own.edges[place - 1])} to {spelled(own.edges[place])}"

    def encode(self, source: Array) -> Floats:
        return self.standardised(source).astype(np.float32)

    def decode(self, units: Floats, mean: bool) -> Array:
        means = np.concatenate([each.means for each in self.bins])
        return self.unstandardised(np.add.reduceat(units * means, self._starts, axis=1), mean)

    def draw(self, units: Floats, generator: np.random.Generator) -> Array:
        uniforms, values = generator.random((2, len(units), len(self.bins)))
        for index, (own, start) in enumerate(zip(self.bins, self._starts, strict=True)):
            place, way = units[:, start : start + len(own.means)].argmax(axis=1), uniforms[:, index]
            is_outer = (place == 0) | (place == len(own.edges))
            steps = np.where(is_outer, -np.log1p(-way), way) * own.widths[place]
            within = np.take(own.edges, np.maximum(place - 1, 0)) + np.where(place, steps, -steps)
            values[:, index] = np.where(
                np.take(own.varied, place), within, np.take(own.means, place)
            )
        return self.unstandardised(values, False)

    def known(self, source: Array, units: Floats) -> Array:
        sizes = [size for _, size in self.unit_groups()]
        return np.where(np.repeat(self.missing(source), sizes, axis=1), np.nan, units)

    def log_density(self, source: Array, units: Floats) -> Array:
        values = self.standardised(source, clipped=False)
        within_bins = np.vecdot(units, self._log_widths) + self._far_out(values)
        return np.asarray(self._log_jacobian(source) - within_bins)

    def penalty(self, source: Array, units: Floats) -> Array:
        """Minus the log density of each number given its bin, but for two changes that make the
        better alarm. A bin of one value is not very narrow merely because the next value is near.
        And a broad bell favours the middle of a column, since bins know nothing of their order."""
        values = self.standardised(source, clipped=False)
        bell = np.square(np.fmax(np.abs(values), 0)).sum(axis=1) / (2 * _VARIANCE_OF_THE_BELL)
        return np.asarray(np.vecdot(units, self._scored_log_widths) + self._far_out(values) + bell)

    def _far_out(self, values: Array) -> Array:
        """For each row, how far its log density has fallen within the outer bins."""
        edges, widths = self._outer_bins
        falls = np.fmax((edges[0] - values) / widths[0], (values - edges[1]) / widths[1])
        return np.asarray(np.fmax(falls, 0).sum(axis=1))

    @cached
    def _outer_bins(self) -> tuple[Array, Array]:
        """Their edges and their widths, both 2 by columns."""
        return (
            np.array([[each.edges[end] for each in self.bins] for end in (0, -1)]),
            np.array([each.widths[[0, -1]] for each in self.bins]).T,
        )

    @cached
    def _log_widths(self) -> Floats:
        return np.concatenate([np.log(each.widths) for each in self.bins], dtype=np.float32)

    @cached
    def _scored_log_widths(self) -> Floats:
        varied, logs = np.concatenate([each.varied for each in self.bins]), self._log_widths
        return np.where(varied, logs, np.maximum(logs, _LEAST_LOG_WIDTH_OF_A_VALUE))

    @cached
    def _starts(self) -> list[int]:
        """The first unit of each column."""
        return [0, *itertools.accumulate(len(each.shares) for each in self.bins[:-1])]
