"""Numbers that become Gaussian units, or word counts."""

import sys
from collections.abc import Iterable, Sequence
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.data.fields.values import SchemaReader
from dbncli.data.matrices import Matrix, blocks, dense, every, is_sparse, spread_sample
from dbncli.encoding.formula import Formula
from dbncli.encoding.part import Part
from dbncli.errors import RowError

_HEAVY_KURTOSIS = 10  # a normal distribution's is 3, and an exponential one's 9
_FARTHEST = 8  # no unit value is further from 0
_SAMPLED_CELLS = 1 << 22
_OTHER_UNITS = 30  # a factor that is no drift
_FEWEST_RESCALED_ROWS, _FEWEST_MOVED_ROWS = 3, 20
LEAST_SPREAD = 1e-100  # a column with less is a constant: its squares would vanish


class _Scaling(NamedTuple):
    low: float
    high: float
    shift: float
    knee: float
    centre: float
    scale: float
    least: float
    most: float
    smallest: float = 0
    step: float = 0


class Numbers(Part, frozen=True):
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
    def fit(cls, columns: list[int], values: Iterable[Array]) -> "Numbers":
        each = [_fit_column(column[~np.isnan(column)].astype(np.float64)) for column in values]
        return cls._of(columns, each)

    @classmethod
    def fit_channels(cls, channels: Array) -> "Numbers":
        """Fit a scaling to each row of `channels`. A constant channel is encoded as 0."""

        def scaling(values: Array) -> _Scaling:
            values = values[~np.isnan(values)].astype(np.float64)
            x = values[0] if len(values) else 0
            return _fit_column(values) if varies(values) else _Scaling(x, x, x, 0, 0, 1, x, x)

        return cls._of(list(range(len(channels))), list(map(scaling, channels)))

    @classmethod
    def fit_sparse(cls, columns: list[int], values: Matrix) -> "Numbers":
        """Zeros stay zeros, and the usual value in the matrix becomes 1."""
        squares = sum(np.nansum(values.data[block] ** 2) for block in blocks(values.nnz, 1))
        scale = float(np.sqrt(squares / values.nnz)) if squares else 1.0
        ends = np.fmin.reduce(values.data, initial=0), np.fmax.reduce(values.data, initial=0)
        scaling = _Scaling(-_FARTHEST * scale, _FARTHEST * scale, 0, 0, 0, scale, *ends)
        return cls._of(columns, [scaling] * len(columns))

    @classmethod
    def _of(cls, columns: list[int], each: list[_Scaling]) -> "Numbers":
        lists = {name: [float(getattr(one, name)) for one in each] for name in _Scaling._fields}
        return cls(columns=columns, **lists)

    def formula(self) -> Formula:
        names = "low", "high", "shift", "knee", "centre", "scale", "least", "most"
        constants = {name: getattr(self, name) for name in names}
        return Formula("number", self.columns, whole=self.step, **constants)

    def encode(self, source: Array) -> Floats:
        units = self._standardise(np.clip(source, np.array(self.low), np.array(self.high)))
        return np.asarray(np.nan_to_num(units), np.float32)

    def decode(self, units: Floats, mean: bool) -> Array:
        values, knee = units * np.array(self.scale) + self.centre, np.array(self.knee)
        bent = np.clip(values[:, knee > 0], -200, 200)
        values[:, knee > 0] = np.sinh(bent) * knee[knee > 0]
        values = np.clip(values + self.shift, self.least, self.most)
        # No more digits than the spread of the column gives a meaning to.
        spread = np.where(knee > 0, knee, self.scale)
        places = np.where(np.logical_and(self.step, not mean), 0, 4 - np.floor(np.log10(spread)))
        return np.stack([np.round(c, int(p)) + 0 for c, p in zip(values.T, places, strict=True)], 1)

    def outlier_penalty(self, source: Array) -> Array:
        """The fall in a standard normal's log density from the clipped value to the true one."""
        clipped = self._standardise(np.clip(source, np.array(self.low), np.array(self.high)))
        excess = np.abs(self._standardise(source) - clipped)
        return np.asarray(np.nansum(excess * (np.abs(clipped) + excess / 2), axis=1))

    def log_jacobian(self, source: Array) -> Array:
        knee = np.array(self.knee)
        stretch = np.where(knee > 0, np.hypot(source - np.array(self.shift), knee), 1) * self.scale
        return np.asarray(-np.log(stretch).sum(axis=1))

    def _standardise(self, source: Array) -> Array:
        values, knee = source - np.array(self.shift), np.array(self.knee)
        values[:, knee > 0] = np.arcsinh(values[:, knee > 0] / knee[knee > 0])
        return np.asarray((values - self.centre) / self.scale)

    def clipped(self, source: Array) -> Array:
        return np.asarray(self._beyond(source).sum(axis=0))

    def ranges(self) -> tuple[Sequence[float], Sequence[float]]:
        return self.least, self.most

    def rescaled(self, rows: Array) -> Array:
        """For each column, whether most of its values are many times too large or too small."""
        sizes, largest = np.abs(rows), np.maximum(np.abs(self.least), np.abs(self.most))
        small = (rows != 0) & (sizes < np.array(self.smallest) / _OTHER_UNITS)
        return _mostly(small | (sizes > _OTHER_UNITS * largest), rows, _FEWEST_RESCALED_ROWS)

    def moved(self, rows: Array) -> Array:
        """For each column, whether most of its values are far outside the range, newly negative,
        or far nearer to 0 than any training value."""
        shrunk = (rows != 0) & (np.abs(rows) < np.array(self.smallest) / 3)
        foreign = self._beyond(rows) | shrunk | ((rows < 0) & (np.array(self.least) >= 0))
        return _mostly(foreign, rows, _FEWEST_MOVED_ROWS)

    def _beyond(self, rows: Array) -> Array:
        return np.asarray((rows < np.array(self.low)) | (rows > np.array(self.high)))


def _mostly(marked: Array, rows: Array, fewest: int) -> Array:
    filled = np.sum(~np.isnan(rows), axis=0)
    return np.asarray((filled >= fewest) & (2 * marked.sum(axis=0) > filled))


def varies(values: Array) -> bool:
    filled = values[~np.isnan(values)]
    return bool(len(filled) and float(filled.max()) - float(filled.min()) > LEAST_SPREAD)


def _fit_column(values: Array) -> _Scaling:
    """Statistics come from all but the extreme thousandths, so that a glitch cannot set them."""
    values.sort()
    least, most, smallest = values[0], values[-1], np.abs(values[values != 0]).min()
    step = float(np.all(values == np.floor(values)))
    trimmed = 0 if len(values) < 20 else max(1, len(values) // 1000)
    if values[-1 - trimmed] - values[trimmed] > LEAST_SPREAD:
        values = np.clip(values, values[trimmed], values[-1 - trimmed])
    shift = float(np.median(values))
    y = values - shift
    knee = 1.4826 * float(np.median(np.abs(y[y != 0])))  # the deviation, were it normal
    knee = max(knee, LEAST_SPREAD)
    kurtosis = np.mean(np.square(np.square((y - y.mean()) / y.std())))
    if kurtosis > _HEAVY_KURTOSIS or y.std() > 3 * knee:  # the latter for many cells of -9999
        y = np.arcsinh(y / knee)
    else:
        knee = 0
    centre, span = y.mean(), y[-1] - y[0]
    scale = max(y.std(), np.abs(y - centre).max() / _FARTHEST)
    # New rows may go beyond the training range by as much again.
    ends = np.clip(
        [y[0] - span, y[-1] + span], centre - _FARTHEST * scale, centre + _FARTHEST * scale
    )
    ends += np.array([-1e-9, 1e-9]) * span
    low, high = np.clip(
        shift + (knee * np.sinh(np.clip(ends, -600, 600)) if knee else ends), -3e38, 3e38
    )
    return _Scaling(
        low, high, shift, knee, centre, scale, max(least, low), min(most, high), smallest, step
    )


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
