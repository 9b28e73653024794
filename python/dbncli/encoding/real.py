"""Numbers that become Gaussian units, or word counts."""

import sys
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.caching import cached
from dbncli.data.fields.values import SchemaReader
from dbncli.data.matrices import Matrix, blocks, dense, every, is_sparse, spread_sample
from dbncli.encoding.formula import Formula
from dbncli.encoding.part import Part
from dbncli.errors import RowError

_HEAVY_KURTOSIS = 10  # a normal distribution's is 3, and an exponential one's 9
_FARTHEST = 8  # no unit value is further from 0
_SAMPLED_CELLS = 1 << 22
_OTHER_UNITS = 30  # a factor that is no drift
FEWEST_RESCALED_ROWS, _FEWEST_MOVED_ROWS = 3, 20
LEAST_SPREAD = 1e-100  # a column with less is a constant: its squares would vanish


class _Scaling(NamedTuple):
    """The lists of `Numbers`, as arrays with an entry for each column."""

    low: Array
    high: Array
    shift: Array
    knee: Array
    centre: Array
    scale: Array
    least: Array
    most: Array
    smallest: Array
    step: Array


class Numbers(Part, frozen=True, dict=True):
    """Quantities as Gaussian units, by the `number` formula. A missing cell gives 0, the mean."""

    low: list[float]
    high: list[float]
    shift: list[float]
    knee: list[float]
    centre: list[float]
    scale: list[float]
    # What the training values were like: their range, the least size of any but 0, and 1 if whole.
    least: list[float]
    most: list[float]
    smallest: list[float]
    step: list[float]

    unit_type = "gaussian"

    def __post_init__(self) -> None:
        self._require_one_each(*(getattr(self, name) for name in _Scaling._fields))
        if min(self.scale) < LEAST_SPREAD**2:
            raise ValueError("a scale is not positive")

    @classmethod
    def fit(cls, columns: list[int], values: Array) -> "Numbers":
        """`values` are columns by rows."""
        return cls._of(columns, _scalings(values))

    @classmethod
    def fit_channels(cls, channels: Array) -> "Numbers":
        """Fit a scaling to each row of `channels`. A constant channel is encoded as 0."""
        x = np.nan_to_num(np.fmin.reduce(channels, axis=1).astype(float))
        scalings = np.array(np.broadcast_arrays(x, x, x, 0, 0, 1, x, x, 0, 0))
        varied = list(map(varies, channels))
        scalings[:, varied] = _scalings(channels[varied].astype(float))
        return cls._of(list(range(len(channels))), scalings)

    @classmethod
    def fit_sparse(cls, columns: list[int], values: Matrix) -> "Numbers":
        """Zeros stay zeros, and the usual value in the matrix becomes 1."""
        squares = sum(np.nansum(values.data[block] ** 2) for block in blocks(values.nnz, 1))
        scale = float(np.sqrt(squares / values.nnz)) if squares else 1.0
        ends = np.fmin.reduce(values.data, initial=0), np.fmax.reduce(values.data, initial=0)
        scaling = np.array([-_FARTHEST * scale, _FARTHEST * scale, 0, 0, 0, scale, *ends, 0, 0])
        return cls._of(columns, np.tile(scaling[:, None], len(columns)))

    @classmethod
    def _of(cls, columns: list[int], scalings: Array) -> "Numbers":
        """`scalings` has a row for each field of a `_Scaling`."""
        return cls(columns=columns, **dict(zip(_Scaling._fields, scalings.tolist(), strict=True)))

    @cached
    def _scaling(self) -> _Scaling:
        return _Scaling(*(np.array(getattr(self, name), float) for name in _Scaling._fields))

    def formula(self) -> Formula:
        names = "low", "high", "shift", "knee", "centre", "scale", "least", "most"
        constants = {name: getattr(self, name) for name in names}
        return Formula("number", self.columns, whole=self.step, **constants)

    def typical(self) -> Array:
        return self._scaling.shift  # the medians

    def encode(self, source: Array) -> Floats:
        units = self.standardised(source).astype(np.float32)
        units[np.isnan(units)] = 0
        return units

    def decode(self, units: Floats, mean: bool) -> Array:
        return self.unstandardised(units, mean)

    def unstandardised(self, standard: Array, mean: bool) -> Array:
        """The cells for these values. Whole columns get whole numbers, unless these are means."""
        own = self._scaling
        values, knee = standard * own.scale + own.centre, own.knee
        bent = np.clip(values[:, knee > 0], -200, 200)
        values[:, knee > 0] = np.sinh(bent) * knee[knee > 0]
        values = np.clip(values + own.shift, own.least, own.most)
        # No more digits than the spread of the column gives a meaning to.
        spread = np.where(knee > 0, knee, own.scale)
        places = np.where(np.logical_and(own.step, not mean), 0, 4 - np.floor(np.log10(spread)))
        for digits in set(places.tolist()):
            values[:, places == digits] = np.round(values[:, places == digits], int(digits)) + 0
        return np.asarray(values)

    def penalty(self, source: Array, units: Floats) -> Array:
        """The fall in a standard normal's log density from the clipped value to the true one."""
        penalty = np.zeros(len(source))
        if (far := self._beyond(source).any(axis=1)).any():
            clipped = self.standardised(source[far])
            excess = np.abs(self.standardised(source[far], clipped=False) - clipped)
            penalty[far] = np.nansum(excess * (np.abs(clipped) + excess / 2), axis=1)
        return penalty

    def log_density(self, source: Array, units: Floats) -> Array:
        return np.asarray(self._log_jacobian(source) - self.penalty(source, units))

    def _log_jacobian(self, source: Array) -> Array:
        own = self._scaling
        stretch = np.where(own.knee > 0, np.hypot(source - own.shift, own.knee), 1) * own.scale
        return np.asarray(-np.log(stretch).sum(axis=1))

    def standardised(self, source: Array, clipped: bool = True) -> Array:
        """Rows by columns, in float64. A missing cell stays NaN."""
        own = self._scaling
        values: Array = np.minimum(np.maximum(source, own.low), own.high) if clipped else source
        values = values - own.shift
        if (bent := own.knee > 0).any():
            values[:, bent] = np.arcsinh(values[:, bent] / own.knee[bent])
        values -= own.centre
        values /= own.scale
        return values

    def clipped(self, source: Array) -> Array:
        return np.asarray(self._beyond(source).sum(axis=0))

    def ranges(self) -> tuple[Sequence[float], Sequence[float]]:
        return self.least, self.most

    def rescaled(self, rows: Array) -> Array:
        """For each column, whether most of its values are many times too large or too small."""
        own = self._scaling
        sizes, largest = np.abs(rows), np.maximum(np.abs(own.least), np.abs(own.most))
        small = (rows != 0) & (sizes < own.smallest / _OTHER_UNITS)
        return _mostly(small | (sizes > _OTHER_UNITS * largest), rows, FEWEST_RESCALED_ROWS)

    def moved(self, rows: Array) -> Array:
        """For each column, whether most of its values are far outside the range, newly negative,
        or far nearer to 0 than any training value."""
        shrunk = (rows != 0) & (np.abs(rows) < self._scaling.smallest / 3)
        foreign = self._beyond(rows) | shrunk | ((rows < 0) & (self._scaling.least >= 0))
        return _mostly(foreign, rows, _FEWEST_MOVED_ROWS)

    def _beyond(self, rows: Array) -> Array:
        return np.asarray((rows < self._scaling.low) | (rows > self._scaling.high))


def _mostly(marked: Array, rows: Array, fewest: int) -> Array:
    filled = np.sum(~np.isnan(rows), axis=0)
    return np.asarray((filled >= fewest) & (2 * marked.sum(axis=0) > filled))


def varies(values: Array) -> bool:
    filled = values[~np.isnan(values)]
    return bool(len(filled) and float(filled.max()) - float(filled.min()) > LEAST_SPREAD)


def _scalings(values: Array) -> Array:
    """From columns by rows, a row for each field of a `_Scaling`. Columns with equally many filled
    cells are fitted together."""
    ordered, counts = np.sort(values, axis=1), np.sum(~np.isnan(values), axis=1)
    scalings = np.empty((len(_Scaling._fields), len(values)))
    for count in set(counts.tolist()):
        scalings[:, counts == count] = np.hstack(_fit_sorted(ordered[counts == count, :count])).T
    return scalings


def _fit_sorted(values: Array) -> _Scaling:
    """Fit each row of `values`, which holds one column's cells in rising order. Statistics come
    from all but the extreme thousandths, so that a glitch cannot set them."""
    each_column: dict[str, Any] = {"axis": 1, "keepdims": True}
    count, least, most = values.shape[1], values[:, :1], values[:, -1:]
    smallest = np.where(values != 0, np.abs(values), np.inf).min(**each_column)
    step = np.all(values == np.floor(values), **each_column)
    trimmed = 0 if count < 20 else max(1, count // 1000)
    floor, ceiling = values[:, [trimmed]], values[:, [-1 - trimmed]]
    trims = ceiling - floor > LEAST_SPREAD
    values = np.clip(values, np.where(trims, floor, least), np.where(trims, ceiling, most))
    shift = _median_of_last(values, np.full((len(values), 1), count))
    y = values - shift
    deviation = _median_of_last(np.sort(np.abs(y), axis=1), np.sum(y != 0, **each_column))
    knee = np.maximum(1.4826 * deviation, LEAST_SPREAD)  # the deviation, were it normal
    centred, spread = y - y.mean(**each_column), y.std(**each_column)
    kurtosis = np.square(np.square(centred / spread)).mean(**each_column)
    heavy = (kurtosis > _HEAVY_KURTOSIS) | (spread > 3 * knee)  # the latter for many cells of -9999
    bent = heavy[:, 0]
    y[bent] = np.arcsinh(y[bent] / knee[bent])
    centre, first, last = y.mean(**each_column), y[:, :1], y[:, -1:]
    scale = np.maximum(y.std(**each_column), np.maximum(centre - first, last - centre) / _FARTHEST)
    # New rows may go beyond the training range by as much again.
    span, reach = last - first, _FARTHEST * scale
    ends = np.clip(np.hstack([first - span, last + span]), centre - reach, centre + reach)
    ends += np.array([-1e-9, 1e-9]) * span
    ends[bent] = knee[bent] * np.sinh(np.clip(ends[bent], -600, 600))
    low, high = np.hsplit(np.clip(shift + ends, -3e38, 3e38), 2)
    least, most = np.maximum(least, low), np.minimum(most, high)
    return _Scaling(low, high, shift, knee * heavy, centre, scale, least, most, smallest, step)


def _median_of_last(ordered: Array, counts: Array) -> Array:
    """The median of so many values at the end of each sorted row."""
    middle = ordered.shape[1] - counts + np.hstack([(counts - 1) // 2, counts // 2])
    return np.asarray(np.take_along_axis(ordered, middle, axis=1).mean(axis=1, keepdims=True))


class Counts(Part, frozen=True):
    """Word counts, as log(1 + count) rounded: a word's repeats say less than its first use."""

    lengths: Annotated[list[float], msgspec.Meta(min_length=1)]  # quantiles of a row's total

    unit_type = "counts"

    @classmethod
    def fit(cls, columns: list[int], values: Matrix) -> "Counts":
        sample = spread_sample(values, _SAMPLED_CELLS)
        totals = cls(columns=columns, lengths=[1]).encode(sample).sum(axis=1)
        lengths = np.quantile(totals, np.linspace(0.025, 0.975, 20), method="nearest")
        return cls(columns=columns, lengths=lengths.tolist())

    def read(self, reader: SchemaReader) -> Matrix:
        values = super().read(reader)
        if not every(values.data if is_sparse(values) else values, lambda cells: ~(cells < 0)):
            rows = (values < 0).nonzero()[0]
            column = np.flatnonzero(dense(values[rows[:1]]) < 0)[0]
            raise RowError(f"{reader.place(rows[0], self.columns[column])}: a count is negative.")
        return values

    def formula(self) -> Formula:
        unbounded = sys.float_info.max  # JSON has no infinity
        return Formula("count", self.columns, high=unbounded, most=unbounded)

    def encode(self, source: Array) -> Floats:
        units = np.zeros(source.shape, np.float32)
        used = source > 0
        units[used] = np.rint(np.log1p(source[used].astype(np.float64)))
        return units

    def decode(self, units: Floats, mean: bool) -> Array:
        """A sample becomes the least counts that are encoded as it."""
        return (
            units
            if mean
            else np.where(units > 0, np.ceil(np.expm1(np.minimum(units, 20) - 0.5)), 0)
        )

    def missing(self, source: Array, counting_blanks: bool = False) -> Array:
        return np.zeros(source.shape, bool)
