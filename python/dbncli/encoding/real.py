"""Numbers that become Gaussian units, or word counts."""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.data.dataset import Dataset
from dbncli.data.matrices import Matrix, dense, is_sparse
from dbncli.encoding.part import Part
from dbncli.errors import InputError

_HEAVY_KURTOSIS = 10  # a normal distribution's is 3, and an exponential one's 9
_FARTHEST = 8  # no unit value is further from 0
_NOTABLE_SHARE = 0.002  # of clipped values
_SAMPLED_CELLS = 1 << 22
_FEWEST_JUDGED_ROWS = 5


class _Scaling(NamedTuple):
    low: float
    high: float
    shift: float
    knee: float
    centre: float
    scale: float


class Numbers(Part, frozen=True):
    """x is clipped to low..high, y = x - shift, then y = asinh(y / knee) unless the knee is 0, and
    the unit is (y - centre) / scale. A missing cell gives 0, the mean."""

    low: list[float]
    high: list[float]
    shift: list[float]
    knee: list[float]
    centre: list[float]
    scale: list[float]

    unit_type = "gaussian"

    def __post_init__(self) -> None:
        self._require_one_each(self.low, self.high, self.shift, self.knee, self.centre, self.scale)
        if min(self.scale) <= 0:
            raise ValueError("a scale is not positive")

    @classmethod
    def fit(cls, columns: list[int], values: Matrix, lenient: bool = False) -> "Numbers":
        if is_sparse(values):  # zeros stay zeros, and the usual value in the matrix becomes 1
            scale = float(np.sqrt(np.mean(values.data**2))) if values.nnz else 1.0
            each = [_Scaling(-_FARTHEST * scale, _FARTHEST * scale, 0, 0, 0, scale)] * len(columns)
        else:
            each = [
                _fit_column(column[~np.isnan(column)].astype(np.float64)) for column in values.T
            ]
        lists = {name: [float(getattr(one, name)) for one in each] for name in _Scaling._fields}
        return cls(columns=columns, lenient=lenient, **lists)

    def encode(self, source: Array) -> Floats:
        values = np.clip(source, np.array(self.low), np.array(self.high)) - self.shift
        knee = np.array(self.knee)
        values[:, knee > 0] = np.arcsinh(values[:, knee > 0] / knee[knee > 0])
        return np.asarray(np.nan_to_num((values - self.centre) / self.scale), np.float32)

    def remarks(self, source: Matrix, titles: Sequence[str]) -> Iterator[str]:
        if not is_sparse(source):
            beyond = self._beyond(source).sum(axis=0)
            often = np.count_nonzero(beyond >= _NOTABLE_SHARE * len(source))
            for column in np.argsort(-beyond, kind="stable")[: min(3, often)]:
                yield (
                    f"Column {titles[column]}: {beyond[column]:,} of {len(source):,} values are "
                    f"outside {self.low[column]:.6g}..{self.high[column]:.6g}, and are clipped."
                )

    def off_scale(self, rows: Array) -> Array:
        """For each column, whether it is mostly far outside its range, or has shrunk towards 0."""
        filled = np.sum(~np.isnan(rows), axis=0)
        usual = np.abs(self.shift) + np.where(np.array(self.knee) > 0, self.knee, self.scale)
        size = np.nansum(np.abs(rows), axis=0, dtype=np.float64)
        shrunk = (size < 0.15 * usual * filled) & (2 * np.count_nonzero(rows, axis=0) > filled)
        outside = 2 * self._beyond(rows).sum(axis=0) > filled
        return np.asarray((filled >= _FEWEST_JUDGED_ROWS) & (shrunk | outside))

    def _beyond(self, rows: Array) -> Array:
        return np.asarray((rows < np.array(self.low)) | (rows > np.array(self.high)))


def _fit_column(values: Array) -> _Scaling:
    """Statistics come from all but the extreme thousandths, so that a glitch cannot set them."""
    values.sort()
    trimmed = 0 if len(values) < 20 else max(1, len(values) // 1000)
    if values[trimmed] < values[-1 - trimmed]:
        values = np.clip(values, values[trimmed], values[-1 - trimmed])
    shift = float(np.median(values))
    y = values - shift
    knee = 0.0
    if np.mean(np.square(np.square((y - y.mean()) / y.std()))) > _HEAVY_KURTOSIS:
        knee = 1.4826 * float(np.median(np.abs(y[y != 0])))  # the deviation, were it normal
        y = np.arcsinh(y / knee)
    centre, span = y.mean(), y[-1] - y[0]
    scale = max(y.std(), np.abs(y - centre).max() / _FARTHEST)
    # New rows may go beyond the training range by as much again.
    ends = np.clip(
        [y[0] - span, y[-1] + span], centre - _FARTHEST * scale, centre + _FARTHEST * scale
    )
    ends += np.array([-1e-9, 1e-9]) * span
    low, high = np.clip(shift + (knee * np.sinh(ends) if knee else ends), -3e38, 3e38)
    return _Scaling(low, high, shift, knee, centre, scale)


class Counts(Part, frozen=True):
    """Word counts, as log(1 + count) rounded: a word's repeats say less than its first use."""

    lengths: Annotated[list[float], msgspec.Meta(min_length=1)]  # quantiles of a row's total

    unit_type = "counts"

    @classmethod
    def fit(cls, columns: list[int], values: Matrix) -> "Counts":
        sample = dense(values[:: max(1, values.shape[0] * len(columns) // _SAMPLED_CELLS)])
        totals = cls(columns=columns, lengths=[1]).encode(sample).sum(axis=1)
        lengths = np.quantile(totals, np.linspace(0.025, 0.975, 20), method="nearest")
        return cls(columns=columns, lengths=lengths.tolist())

    def read(self, data: Dataset, positions: Sequence[int]) -> Matrix:
        values = super().read(data, positions)
        if len(rows := (values < 0).nonzero()[0]):
            column = np.flatnonzero(dense(values[rows[:1]]) < 0)[0]
            raise InputError(f"{data.place(rows[0], positions[column])}: a count is negative.")
        return values

    def encode(self, source: Array) -> Floats:
        units = np.zeros(source.shape, np.float32)
        used = source > 0
        units[used] = np.rint(np.log1p(source[used].astype(np.float64)))
        return units
