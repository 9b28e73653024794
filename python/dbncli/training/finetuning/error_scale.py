"""Finding where a regression's errors are large, by boosting on a few simple clues."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from dbncli.arrays import Array
from dbncli.model.intervals import Category, Clue, ErrorScale, Missing, Ramp

# A number's ramps, each between two of its quantiles: at both ends, long ones, and steep ones.
_SPANS = np.array(
    [(0, 0.05), (0.95, 1), (0.05, 0.5), (0.5, 0.95), (0.05, 0.95)]
    + [(tenth / 10 - 0.02, tenth / 10 + 0.02) for tenth in range(1, 10)]
)
_MOST_CATEGORIES = 16  # of a column: the commonest
_FEWEST_ROWS_WITH_A_CLUE = 5
_MOST_CELLS = 1 << 22  # clues times rows
_ROUNDS, _STEP = 40, 0.7
_TRUST = 4  # a clue that has proved itself needs so many times less evidence to be refined
_FLOOR = 0.1  # of the mean error. It is added to each, so that no scale comes near 0.
_LARGEST_RATIO = 4  # of an error to its scale: a larger one has no more say


def fit_error_scale(
    signals: Array,
    categorical: Sequence[bool],
    errors: Array,
    weights: Array,
    groups: float = math.inf,
) -> ErrorScale:
    """Fit the absolute errors of some rows by a gamma regression with a logarithmic link.

    `signals` is signals by rows. Each round takes most of a step of Fisher scoring along the clue
    that best explains what is left, until none does better than the best of so many useless ones
    would. So few are taken that the same rows can give the quantiles too. The rows of one group
    may err alike, so there is no more evidence than the number of `groups` gives.
    """
    clues = list(_clues(signals, categorical))
    sample = slice(None, None, 1 + len(clues) * len(errors) // _MOST_CELLS)
    signals, sizes = np.ascontiguousarray(signals[:, sample]), np.abs(errors[sample])
    shares = weights[sample] / weights[sample].sum()
    if not (mean_size := float(np.sum(shares * sizes))):
        return ErrorScale(0, [])
    sizes = sizes + _FLOOR * mean_size
    effective_rows = min(1 / np.sum(shares**2), groups)

    # Sums go through einsum, since those of a threaded BLAS would depend on its threads.
    values = np.empty((len(clues), len(sizes)), np.float32)
    for row, clue in zip(values, clues, strict=True):
        row[:] = clue.of(signals)
    means = np.einsum("cr,r->c", values, shares.astype(np.float32))
    values -= means[:, None]
    variances = np.einsum("cr,cr,r->c", values, values, shares.astype(np.float32))
    variances[variances * effective_rows < _FEWEST_ROWS_WITH_A_CLUE] = np.inf
    by_chance = 2 * math.log(max(2, np.isfinite(variances).sum())) / effective_rows

    offset, slopes, scales = 0.0, np.zeros(len(clues)), np.full(len(sizes), mean_size)
    for _ in range(_ROUNDS if clues else 0):
        ratios = np.minimum(sizes / scales, _LARGEST_RATIO)
        mean_ratio = np.sum(shares * ratios)
        left = ratios / mean_ratio - 1
        covariances = np.einsum("cr,r->c", values, (shares * left).astype(np.float32))
        explained = covariances**2 / variances * np.where(slopes, _TRUST, 1)
        best = explained.argmax()
        if explained[best] <= by_chance * np.sum(shares * left**2):
            break
        step = _STEP * covariances[best] / variances[best]
        slopes[best] += step
        offset += math.log(mean_ratio) - float(step * means[best])
        scales *= mean_ratio * np.exp(step * values[best])
    terms = [(clue, slope) for clue, slope in zip(clues, slopes.tolist(), strict=True) if slope]
    return ErrorScale(math.log(mean_size) + offset, terms)


def _clues(signals: Array, categorical: Sequence[bool]) -> Iterator[Clue]:
    for signal, values in enumerate(signals):
        filled = np.sort(values[~np.isnan(values)])
        if len(filled) < len(values):
            yield Missing(signal)
        if categorical[signal]:
            places, counts = np.unique(filled, return_counts=True)
            commonest = places[np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]]
            yield from (Category(signal, place) for place in commonest.tolist())
        elif len(filled):
            ends = filled[np.rint(_SPANS * (len(filled) - 1)).astype(int)].round(4)
            spans = dict.fromkeys(map(tuple, ends.tolist()))
            yield from (Ramp(signal, low, high) for low, high in spans if low < high)
