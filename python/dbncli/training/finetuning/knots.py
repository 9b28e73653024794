"""Choosing where the ramps of a table's numbers meet.

A number has a knot in each of its bins, and one near each end. Where the target jumps, as a
diagnosis does at a laboratory's limit, it also has a knot on either side of the jump.
"""

from collections.abc import Iterator

import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.encoding.bins import DECIMALS
from dbncli.encoding.codes import Code
from dbncli.encoding.encoding import Encoding
from dbncli.encoding.rows import RowStore
from dbncli.model.ramps import RampColumn, Ramps

_SAMPLED_ROWS = 20_000
_MOST_OUTCOMES = 12  # classes or targets in which jumps are sought
_ROWS_BEYOND_THE_ENDS = 3
_DEPTH = 3  # of the search, which finds at most 7 jumps
_FEWEST_ROWS_BESIDE_A_JUMP = 5
# Chi-squared statistics: for the two sides of a cut to differ, and for its nearest rows to do so.
# Chance alone seldom gives a third as much, so the knots tell next to nothing of held-out labels.
_DIFFERENCE, _SUDDENNESS = 30, 20


def fit_ramps(encoding: Encoding, rows: RowStore, chosen: RowNumbers, targets: Array) -> Ramps:
    """`targets` has each row's class number, or is rows by standardised quantities."""
    sample = np.sort(np.random.default_rng(0).permutation(chosen)[:_SAMPLED_ROWS])
    codes, outcomes = rows.seen_as("codes").values(sample), targets[sample].T
    if outcomes.ndim == 1:
        outcomes = (
            outcomes == np.argsort(-np.bincount(outcomes), kind="stable")[:, None][:_MOST_OUTCOMES]
        )
    outcomes = outcomes[:_MOST_OUTCOMES].astype(float)
    return Ramps(
        [
            RampColumn.of(code)
            if code.categories
            else RampColumn.fit(_knots(code, own, outcomes), own)
            for code, own in zip(encoding.codes, codes.T, strict=True)
        ]
    )


def _knots(code: Code, values: Array, outcomes: Array) -> list[float]:
    """`outcomes` are by rows, as `values` are."""
    filled = np.flatnonzero(~np.isnan(values))
    if not code.edges or len(filled) <= _ROWS_BEYOND_THE_ENDS:
        return list(code.knots)
    order = filled[np.argsort(values[filled], kind="stable")]
    ordered = np.round(values[order].astype(float), DECIMALS)
    ends = ordered[[_ROWS_BEYOND_THE_ENDS, -1 - _ROWS_BEYOND_THE_ENDS]]
    found = [*code.knots, *ends, *_jumps(ordered, outcomes.take(order, axis=1), _DEPTH)]
    return list(np.unique(np.round(found, DECIMALS)).tolist())


def _jumps(values: Array, outcomes: Array, depth: int) -> Iterator[float]:
    """Cut the rising values where a decision tree would, and give those on both sides of each cut
    at which the outcomes change at once. A slope needs no knots of its own."""
    rows, margin = len(values), _FEWEST_ROWS_BESIDE_A_JUMP
    if not depth or rows < 4 * margin:
        return
    centred, before = outcomes - outcomes.mean(axis=1, keepdims=True), np.arange(1, rows)
    explained = (
        np.square(np.cumsum(centred[:, :-1], axis=1)).sum(axis=0) * rows / (before * before[::-1])
    )
    explained *= (values[1:] > values[:-1]) & (np.minimum(before, before[::-1]) >= margin)
    cut = int(explained.argmax()) + 1
    if explained[cut - 1] * rows <= _DIFFERENCE * np.square(centred).sum():
        return
    near = min(cut, rows - cut, max(8, min(cut, rows - cut) // 10))
    below, above = centred[:, cut - near : cut], centred[:, cut : cut + near]
    step = np.square(above.mean(axis=1) - below.mean(axis=1)).sum()
    if step * near > _SUDDENNESS * (below.var(axis=1) + above.var(axis=1)).sum():
        yield from values[cut - 1 : cut + 1]
    yield from _jumps(values[:cut], outcomes[:, :cut], depth - 1)
    yield from _jumps(values[cut:], outcomes[:, cut:], depth - 1)
