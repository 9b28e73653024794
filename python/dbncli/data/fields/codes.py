"""Numbers that stand for a missing reading, such as -200 or 9999.

A code is told from a real point mass, such as zero or a cap, by how it is written and by the gap
that parts it from every other value of its column.
"""

import re
from collections.abc import Callable, Sequence

import numpy as np

from dbncli.arrays import Array
from dbncli.data.column import number_text

Ends = tuple[int, float, float]  # a column's position, and its least and greatest value

_NINES = re.compile(r"-?99+(\.9+|\.25)?")  # well logs write -999.25
_FEWEST_VALUES = 10  # with fewer, a column's range says little
_FEWEST_REPEATS = 3


def find_codes(ends: Sequence[Ends], numbers_of: Callable[[int], Array]) -> dict[int, float]:
    """The code of each column that has one. A code that one column proves holds in every column
    whose values lie well away from it."""
    suspects: dict[float, list[bool]] = {}  # for each column that has it, whether that proves it
    for column, least, most in ends:
        for end in {least, most}:
            round_number = _NINES.fullmatch(number_text(end)) or (end <= -9 and end % 1 == 0)
            if round_number and (proof := _suspicion(numbers_of(column), end)) is not None:
                suspects.setdefault(end, []).append(proof)
    codes = [code for code, proofs in suspects.items() if any(proofs) or len(proofs) > 1]
    return {
        column: code
        for column, _, _ in (ends if codes else ())
        for code in codes
        if _lies_apart(numbers_of(column), code)
    }


def _gap(numbers: Array, code: float) -> tuple[float, Array]:
    """The distance from the code to the range of the other values, and those values."""
    others = np.unique(numbers[np.isfinite(numbers) & (numbers != code)]).astype(float)
    return (max(others[0] - code, code - others[-1]) if len(others) else 0.0), others


def _suspicion(numbers: Array, end: float) -> bool | None:
    """True if this column alone proves the code, False if it needs another, and None if the value
    is like the rest."""
    gap, others = _gap(numbers, end)
    if len(others) < _FEWEST_VALUES or gap <= np.ptp(others):
        return None
    if _NINES.fullmatch(number_text(end)) and gap > 10 * np.ptp(others):
        return True
    if end > 0 or np.sum(numbers == end) < _FEWEST_REPEATS:
        return None  # a cap is often all nines too
    return bool(others[0] >= 0 or _NINES.fullmatch(number_text(end)))


def _lies_apart(numbers: Array, code: float) -> bool:
    gap, others = _gap(numbers, code)
    if len(others) >= _FEWEST_VALUES:
        return bool(gap > np.ptp(others) / 10)
    return bool(len(others) and gap > 5 * max(1, np.ptp(others)))
