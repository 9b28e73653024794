"""Numbers that stand for a missing reading, such as -200 or 9999.

A code is told from a real point mass, such as zero or a cap, by how it is written and by the gap
that parts it from the readings of its column.
"""

import re
from collections.abc import Callable

import numpy as np

from dbncli.arrays import Array
from dbncli.data.column import fractional, number_text

Ends = tuple[Array, Array, Array]  # some columns' positions, and their least and greatest values

_NINES = re.compile(r"-?99+(\.9+|\.25)?")  # well logs write -999.25
_MOST_CODES = 3  # at either end of a column
_FEWEST_REPEATS = 3
_MOST_LEVELS = 10  # with no more different readings, a column holds ratings or the like


def find_codes(ends: Ends, numbers_of: Callable[[int], Array]) -> dict[int, list[float]]:
    """The codes of each column that has any. A code that one column proves, or that two suggest,
    holds in every column whose readings lie well away from it."""
    positions, least, most = ends[0], ends[1].astype(float), ends[2].astype(float)
    # For each value under suspicion and each column that has it: whether that column is proof.
    suspects: dict[float, dict[int, bool]] = {}
    for position in sorted(positions[_may_be_code(least) | _may_be_code(most)].tolist()):
        column = _Ends(numbers_of(position))
        for end in column.outliers:
            if (proof := column.suspicion(end)) is not None:
                suspects.setdefault(end, {})[position] = proof
    codes = [code for code, proofs in suspects.items() if any(proofs.values()) or len(proofs) > 1]
    found = {}
    for position in sorted(positions.tolist()) if codes else ():
        column = _Ends(numbers_of(position))
        if own := [c for c in codes if position in suspects[c] or column.lies_apart_from(c)]:
            found[position] = own
    return found


def as_written(number: np.generic) -> float:
    """The -99.9 of float32 is not that of float64."""
    return float(str(number))


def _may_be_code(numbers: Array) -> Array:
    """Marks every number that `_looks_like_code`, and few others."""
    nines = np.isin(np.floor(np.abs(numbers)) + 1, 10.0 ** np.arange(2, 17))
    return np.asarray(nines | ((numbers <= -9) & (numbers > -np.inf) & ~fractional(numbers)))


def _looks_like_code(number: float) -> bool:
    return _is_nines(number) or (number <= -9 and number % 1 == 0)


def _is_nines(number: float) -> bool:
    return _NINES.fullmatch(number_text(number)) is not None


class _Ends:
    """A column's distinct values: the `outliers` at its ends that look like codes, and the rest."""

    def __init__(self, numbers: Array) -> None:
        values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
        first, last = 0, len(values) - 1
        while first < min(_MOST_CODES, last) and _looks_like_code(as_written(values[first])):
            first += 1
        while last > max(first, len(values) - 1 - _MOST_CODES) and _is_nines(
            as_written(values[last])
        ):
            last -= 1
        outer = [*range(first), *range(last + 1, len(values))]
        self.outliers = {as_written(values[i]): int(counts[i]) for i in outer}
        self._readings = values[first : last + 1].astype(float)
        self._span = float(np.ptp(self._readings)) if len(values) else 0.0

    def suspicion(self, end: float) -> bool | None:
        """True if this column alone proves the code, False if that takes another column, and None
        if the value is like the readings."""
        readings, gap, few = self._readings, self._gap(end), len(self._readings) <= _MOST_LEVELS
        if len(readings) < 2 or gap <= self._span:
            return None
        # A cap is often all nines too, and so is the dearest of a few prices.
        prices = few and 0 < end < 999 and np.any(np.diff(readings) != 1)
        if _is_nines(end) and gap > 10 * self._span and not prices:
            return True
        if end > 0 or self.outliers[end] < _FEWEST_REPEATS:
            return None
        return _is_nines(end) or (readings[0] >= 0 and not (few and gap < 2 * self._span))

    def lies_apart_from(self, code: float) -> bool:
        if not len(self._readings):
            return False
        if len(self._readings) <= _MOST_LEVELS:
            return self._gap(code) > 5 * max(1, self._span)
        impossible = code < 0 <= self._readings[0]  # as a negative concentration is
        return self._gap(code) > self._span / (10 if impossible else 1)

    def _gap(self, code: float) -> float:
        return float(max(self._readings[0] - code, code - self._readings[-1]))
