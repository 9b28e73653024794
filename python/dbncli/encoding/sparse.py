"""Telling documents from a table that was merely saved in a sparse format."""

import numpy as np

from dbncli.data.matrices import Matrix, every

_SAMPLED_CELLS = 1 << 22  # that are not 0


def are_word_counts(values: Matrix) -> bool:
    """Whether a sparse matrix holds positive integers that behave as the counts of words do.

    A word is mostly used once and sometimes again. A one-hot column never repeats, however often it
    is on, and a measurement such as an age is hardly ever 1.
    """
    rows, width = values.shape
    if 2 * values.nnz >= rows * width or not every(
        values.data, lambda x: (x > 0) & (x == np.floor(x))
    ):
        return False
    sample = _sample(values)
    used = np.bincount(sample.indices, minlength=width)
    ones = np.bincount(sample.indices[sample.data == 1], minlength=width)
    least, most = np.full(width, np.inf), np.zeros(width)
    np.minimum.at(least, sample.indices, sample.data)
    np.maximum.at(most, sample.indices, sample.data)
    measurement = (used >= 5) & (5 * ones < used) & (most > least + 1)
    repeating = np.sum((ones < used) & ~measurement)
    # By chance alone, a word that is in a share p of the rows repeats in p / 2 of those.
    expected = np.sum(1 - np.exp(-(used[~measurement] ** 2) / sample.shape[0] / 2))
    return bool(repeating > measurement.sum() and 2 * repeating >= expected)


def mostly_flags(values: Matrix) -> bool:
    """Whether most of the columns that are ever on hold only 1, as one-hot columns do."""
    sample = _sample(values)
    return 2 * len(np.unique(sample.indices[sample.data != 1])) < len(np.unique(sample.indices))


def _sample(values: Matrix) -> Matrix:
    return values[:: 1 + values.nnz // _SAMPLED_CELLS]
