"""How far from a regression's prediction the truth may be.

An interval reaches equally far to both sides: the row's scale of error, times a quantile of the
held-out rows' errors over their own scales (normalised split conformal prediction). Everything
here is in the standardised units of the network's outputs.

A row's signals are what its scale depends on: first the prediction, then the table's codes.
"""

import math
from typing import Annotated

import msgspec
import numpy as np

from dbncli.arrays import Array, Floats

FEWEST_ROWS = 10  # that must be held out
# Quantiles are kept at equal steps of -log10(1 - level). The 16th is that of 0.9.
STEPS_PER_DECADE = 16

_Number = Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)]
_Size = Annotated[float, msgspec.Meta(ge=0, le=1e30)]
_MOST_LOG_SCALE = 30


class _Clue(msgspec.Struct, frozen=True, array_like=True, tag=str.lower):
    """Something about one signal that may go with larger or smaller errors. It is from 0 to 1."""

    signal: Annotated[int, msgspec.Meta(ge=0)]


class Ramp(_Clue, frozen=True):
    low: _Number
    high: _Number

    def __post_init__(self) -> None:
        if self.low >= self.high:
            raise ValueError("a ramp must rise")

    def of(self, signals: Array) -> Array:
        within = np.fmin(np.fmax(signals[self.signal], self.low), self.high)  # low, if missing
        return np.asarray((within - self.low) / (self.high - self.low))


class Category(_Clue, frozen=True):
    place: _Number

    def of(self, signals: Array) -> Array:
        return np.asarray(signals[self.signal] == self.place)


class Missing(_Clue, frozen=True):
    def of(self, signals: Array) -> Array:
        return np.asarray(np.isnan(signals[self.signal]))


Clue = Ramp | Category | Missing


class ErrorScale(msgspec.Struct, frozen=True):
    """The size of error to expect in a row. Its logarithm is a weighted sum of clues."""

    offset: _Number
    terms: list[tuple[Clue, _Number]]

    def of(self, signals: Array) -> Array:
        """`signals` is signals by rows."""
        logarithm = np.full(signals.shape[1], self.offset)
        for clue, weight in self.terms:
            logarithm += weight * clue.of(signals)
        return np.asarray(np.exp(logarithm.clip(-_MOST_LOG_SCALE, _MOST_LOG_SCALE)))


class Intervals(msgspec.Struct, frozen=True):
    """Those of one target."""

    scale: ErrorScale
    quantiles: Annotated[list[_Size], msgspec.Meta(min_length=2)]  # of |error| / scale, from 0 up
    # The members' deviation over the scale is seldom more than this on held-out rows. On a row
    # unlike those it may be, and the scale then grows in proportion. 0 for a lone network.
    usual_disagreement: _Size

    @property
    def codes_needed(self) -> int:
        return max((clue.signal for clue, _ in self.scale.terms), default=0)

    def half_widths(self, level: float, signals: Array, disagreement: Floats) -> Array:
        """`signals` is signals by rows, and `disagreement` the members' deviation on each row."""
        scales = self.scale.of(signals)
        if self.usual_disagreement > math.exp(-_MOST_LOG_SCALE):
            scales = np.maximum(scales, disagreement / np.float64(self.usual_disagreement))
        return self._quantile(level) * scales

    def _quantile(self, level: float) -> float:
        """Beyond the highest level that the held-out rows could show, the tail is exponential."""
        step, last = -STEPS_PER_DECADE * math.log10(1 - level), len(self.quantiles) - 1
        return float(np.interp(step, range(last + 1), self.quantiles)) * max(1, step / last)


def signals_of(predictions: Floats, codes: Floats) -> Array:
    """Signals by rows, from one target's predictions, and from codes that are rows by columns."""
    return np.vstack([predictions, codes.T], dtype=float)
