"""Holding rows out for validation. The split depends on the data alone, never on --seed."""

import math
from dataclasses import dataclass

import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.data.dataset import Dataset
from dbncli.errors import InputError

_DEFAULT_FRACTION = 0.1
_MOST_DEFAULT_ROWS = 3000

# A share of the training rows, rows of their own, or None for the default share.
Validation = float | Dataset | None


@dataclass(frozen=True)
class Split:
    training: RowNumbers
    validation_data: Dataset
    validation: RowNumbers  # rows of validation_data


def split_rows(
    data: Dataset, rows: RowNumbers, classes: Array | None, validation: Validation
) -> Split:
    """Divide these rows of the data. `classes`, if given, has an entry for every row of it."""
    if data.weights is not None and not len(rows := rows[data.weights[rows] > 0]):
        raise InputError(f"Every usable row of {data.name} has the weight 0.")
    if isinstance(validation, Dataset):
        return Split(rows, validation, np.arange(len(validation)))
    if validation is None:
        count = min(math.floor(len(rows) * _DEFAULT_FRACTION), _MOST_DEFAULT_ROWS)
    elif 0 <= validation < 1:
        count = math.ceil(round(len(rows) * validation, 6))
    else:
        raise InputError(f"--validation {validation:g}: a fraction must be at least 0 and below 1.")
    held_out = _stratified_choice(np.zeros(len(rows)) if classes is None else classes[rows], count)
    return Split(rows[~held_out], data, rows[held_out])


def _stratified_choice(labels: Array, count: int) -> Array:
    """Mark up to `count` rows, from each class in proportion, never taking a class's last row."""
    # Classes are numbered as they first appear, so that their spelling cannot change the choice.
    _, firsts, classes = np.unique(labels, return_index=True, return_inverse=True)
    _, classes, sizes = np.unique(firsts[classes], return_inverse=True, return_counts=True)
    shuffled = np.random.default_rng(0).permutation(len(labels))
    grouped = shuffled[np.argsort(classes[shuffled], kind="stable")]
    size = sizes[classes[grouped]]
    rank = np.arange(len(labels)) - (np.cumsum(sizes) - sizes)[classes[grouped]]
    # Taking rows in the order of their relative place in their class keeps every class's share.
    eligible = rank < size - 1
    order = np.argsort(((rank + 0.5) / size)[eligible], kind="stable")
    marked = np.zeros(len(labels), bool)
    marked[grouped[eligible][order[:count]]] = True
    return marked
