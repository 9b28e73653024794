"""Choosing where the ramps of a table's numbers meet.

A number has a knot in each of its bins, and one near each end. Where the target jumps, as a
diagnosis does at a laboratory's limit, it also has a knot on either side of the jump.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.encoding.bins import DECIMALS
from dbncli.encoding.encoding import Encoding
from dbncli.encoding.rows import RowStore
from dbncli.model.ramps import RampColumn, Ramps
from dbncli.model.tasks import Task

_SAMPLED_ROWS = 20_000
_MOST_OUTCOMES = 12  # classes or targets in which jumps are sought
_ROWS_BEYOND_THE_ENDS = 3
_DEPTH = 4  # of the tree that looks for jumps
_FEWEST_ROWS_BESIDE_A_JUMP = 5
# Chi-squared statistics: for the two sides of a cut to differ, and for its nearest rows to do so.
# Chance alone seldom gives a third as much, so the knots tell next to nothing of held-out labels.
_DIFFERENCE, _SUDDENNESS = 30, 20


def fit_ramps(
    encoding: Encoding, rows: RowStore, chosen: RowNumbers, task: Task, targets: Array
) -> Ramps:
    """Place the knots by the `chosen` rows. `targets` has an entry for every row."""
    sample = np.sort(np.random.default_rng(0).permutation(chosen)[:_SAMPLED_ROWS])
    codes = rows.seen_as("codes").values(sample)
    outcomes = task.as_numbers(targets[sample], _MOST_OUTCOMES)
    values = np.round(np.array(codes.T, float, order="C"), DECIMALS)  # codes by rows
    binned = [place for place, code in enumerate(encoding.codes) if code.edges]
    orders = {place: _rising_order(values[place]) for place in binned}
    knots = [list(code.knots) for code in encoding.codes]
    for place, order in orders.items():
        if len(order) > _ROWS_BEYOND_THE_ENDS:
            knots[place] += values[
                place, order[[_ROWS_BEYOND_THE_ENDS, -1 - _ROWS_BEYOND_THE_ENDS]]
            ].tolist()
    for place, beside in _jumps(values, orders, outcomes, _DEPTH):
        knots[place] += beside
    return Ramps(
        [
            RampColumn.of(code) if code.categories else RampColumn.fit(_distinct(own), cells)
            for code, own, cells in zip(encoding.codes, knots, codes.T, strict=True)
        ]
    )


def _distinct(knots: list[float]) -> list[float]:
    return sorted({round(knot, DECIMALS) for knot in knots})


def _rising_order(values: Array) -> RowNumbers:
    """The rows that have a value, from the least to the greatest."""
    return np.argsort(values, kind="stable")[: np.sum(~np.isnan(values))]


def _jumps(
    values: Array, orders: dict[int, RowNumbers], outcomes: Array, depth: int
) -> Iterator[tuple[int, list[float]]]:
    """Give the place of each code that has a jump, and the values on both sides of that.

    A limit may matter only for some rows, such as those past another column's limit. So the rows
    are divided again and again at the best cut, as in a decision tree. `orders` has the rows that
    are left, in each code's rising order.
    """
    found = {
        place: _Cut.best(values[place, order], outcomes[:, order])
        for place, order in orders.items()
    }
    cuts = {place: cut for place, cut in found.items() if cut}
    for place, cut in cuts.items():
        if cut.is_sudden:
            yield place, values[place, orders[place][cut.row - 1 : cut.row + 1]].tolist()
    if cuts and depth > 1:
        best = max(cuts, key=lambda place: cuts[place].explained)
        is_above = values[best] >= values[best, orders[best][cuts[best].row]]
        for side in (is_above, ~is_above):
            left = {place: order[side[order]] for place, order in orders.items()}
            yield from _jumps(values, left, outcomes, depth - 1)


class _Cut(NamedTuple):
    row: int  # the first above it
    explained: float  # the fall in the outcomes' sum of squares
    is_sudden: bool  # A slope needs no knots of its own.

    @classmethod
    def best(cls, values: Array, outcomes: Array) -> "_Cut | None":
        """`values` rise, and `outcomes` are by rows in the same order. None if no cut counts."""
        rows, margin = len(values), _FEWEST_ROWS_BESIDE_A_JUMP
        if rows < 4 * margin:
            return None
        centred = np.ascontiguousarray(outcomes)
        centred = centred - centred.mean(axis=1, keepdims=True)
        before, after = np.arange(1, rows), np.arange(rows - 1, 0, -1)
        explained = (
            np.square(np.cumsum(centred[:, :-1], axis=1)).sum(axis=0) * rows / (before * after)
        )
        explained *= (values[1:] > values[:-1]) & (np.minimum(before, after) >= margin)
        row = int(explained.argmax()) + 1
        if explained[row - 1] * rows <= _DIFFERENCE * np.square(centred).sum():
            return None
        near = min(row, rows - row, max(8, min(row, rows - row) // 10))
        below, above = centred[:, row - near : row], centred[:, row : row + near]
        step = np.square(above.mean(axis=1) - below.mean(axis=1)).sum()
        noise = (below.var(axis=1) + above.var(axis=1)).sum()
        return cls(row, float(explained[row - 1]), bool(step * near > _SUDDENNESS * noise))
