"""Holding rows out, for validation or as folds. It depends on the data alone, never on --seed."""

import math
from dataclasses import dataclass

import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.data.dataset import Dataset
from dbncli.data.rows import RowStore
from dbncli.errors import InputError
from dbncli.training.units import numbered, overlapping, units_of

_DEFAULT_FRACTION = 0.1
_MOST_DEFAULT_ROWS = 3000


@dataclass(frozen=True)
class Holdout:
    fraction: float | None = None  # None for the default share
    last: bool = False  # the end of the data, rather than rows from all over it

    def __post_init__(self) -> None:
        if not 0 <= (self.fraction or 0) < 1:
            raise InputError(
                f"--validation {self.fraction:g}: a fraction must be at least 0 and below 1."
            )

    def count(self, rows: int) -> int:
        if self.fraction is None:
            return min(math.floor(rows * _DEFAULT_FRACTION), _MOST_DEFAULT_ROWS)
        return math.ceil(round(rows * self.fraction, 6))


Validation = Holdout | Dataset


@dataclass(frozen=True)
class Split:
    training: RowNumbers
    validation_data: Dataset
    validation: RowNumbers  # rows of validation_data


def split_rows(
    data: Dataset, encoded: RowStore, rows: RowNumbers, classes: Array | None, held: Validation
) -> Split:
    """Divide these rows of the data. `classes`, if given, has an entry for every row of it."""
    if data.weights is not None and not len(rows := rows[data.weights[rows] > 0]):
        raise InputError(f"Every usable row of {data.name} has the weight 0.")
    if isinstance(held, Dataset):
        return Split(rows, held, np.arange(len(held)))
    if not (count := held.count(len(rows))):
        return Split(rows, data, rows[:0])
    units = units_of(data, encoded, rows)
    labels = np.zeros(len(rows), int) if classes is None else numbered(classes[rows])
    if held.last or units is None:
        marked = _progress(data, rows, units, None if held.last else labels) > 1 - count / len(rows)
        if held.last and not marked.any() and units is not None and units.any():
            marked = units == units.max()
    else:
        marked = _stratified_choice(units, labels, count)
    split = _apart(data, rows, marked)
    if not len(split.training) or (held.fraction and data.groups is not None and not marked.any()):
        raise InputError(
            f"{data.name} has too few groups or windows to hold some out. Give --validation 0."
        )
    return split


def folds(
    data: Dataset, encoded: RowStore, classes: Array | None, count: int, ordered: bool
) -> list[Split]:
    rows = np.arange(len(data))
    units = units_of(data, encoded, rows)
    if count > (most := len(data) if units is None else units.max() + 1):
        kind = "distinct rows" if data.groups is None else "groups"
        raise InputError(f"--folds {count}: {data.name} has only {most:,} {kind} to divide.")
    if ordered or units is None:
        fold = (_progress(data, rows, units, None if ordered else classes) * count).astype(int)
    else:
        fold = _dealt(units, np.zeros_like(rows) if classes is None else numbered(classes), count)
    splits = [_apart(data, rows, fold == number) for number in range(count)]
    if not all(len(split.training) and len(split.validation) for split in splits):
        raise InputError(f"{data.name} cannot be cut into {count} such folds: give fewer --folds.")
    return splits


def _apart(data: Dataset, rows: RowNumbers, marked: Array) -> Split:
    training, held_out = rows[~marked], rows[marked]
    return Split(training[~overlapping(data, training, held_out)], data, held_out)


def _progress(data: Dataset, rows: RowNumbers, units: Array | None, classes: Array | None) -> Array:
    """How far through its part each row's unit lies, between 0 and 1. The parts are the files, if
    those are recordings or classes, and within them any classes that are given."""
    apart = data.origin and (units is None or data.preparation.label_pattern)
    parts = data.origin.file[rows] if apart and data.origin else np.zeros(len(rows), int)
    if classes is not None:
        parts = numbered(classes) * (parts.max() + 1) + parts
    units = np.arange(len(rows)) if units is None else units
    part = numbered(parts[np.unique(units, return_index=True)[1]])
    order = np.argsort(part, kind="stable")
    sizes, totals = np.bincount(units)[order], np.bincount(part, np.bincount(units))
    within = np.cumsum(sizes) - sizes / 2 - (np.cumsum(totals) - totals)[part[order]]
    return np.asarray((within / totals[part[order]])[np.argsort(order)][units])


def _commonest(units: Array, labels: Array) -> Array:
    """Each unit's label."""
    pairs, counts = np.unique(units * (labels.max() + 1) + labels, return_counts=True)
    unit, label = np.divmod(pairs[np.argsort(-counts, kind="stable")], labels.max() + 1)
    return np.asarray(label[np.unique(unit, return_index=True)[1]])


def _stratified_choice(units: Array, labels: Array, count: int) -> Array:
    """Mark about `count` rows, from each class in proportion, never taking all of a class."""
    classes, rows = numbered(_commonest(units, labels)), np.bincount(units)
    sizes = np.bincount(classes)
    shuffled = np.random.default_rng(0).permutation(len(classes))
    grouped = shuffled[np.argsort(classes[shuffled], kind="stable")]
    rank = np.arange(len(classes)) - (np.cumsum(sizes) - sizes)[classes[grouped]]
    # Taking units in the order of their relative place in their class keeps every class's share.
    order = grouped[np.argsort((rank + 0.5) / sizes[classes[grouped]], kind="stable")]
    last_of_label = np.zeros(labels.max() + 1, int)
    np.maximum.at(last_of_label, labels, np.argsort(order)[units])
    order = np.delete(order, last_of_label)
    order = order[rows[order] <= max(count, rows[order].min(initial=len(units)))]
    marked = np.zeros(len(classes), bool)
    marked[order[: max(1, np.searchsorted(np.cumsum(rows[order]), count, "right"))]] = True
    return np.asarray(marked[units])


def _dealt(units: Array, labels: Array, folds: int) -> Array:
    """Each row's fold. Largest first, a unit goes to the fold with the fewest rows of its class."""
    classes, sizes = _commonest(units, labels), np.bincount(units)
    shuffled = np.random.default_rng(0).permutation(len(sizes))
    of_class, fold = np.zeros((classes.max() + 1, folds), int), np.empty(len(sizes), int)
    totals = np.zeros(folds, int)
    for unit in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        fold[unit] = np.argmin(of_class[classes[unit]] * (len(units) + 1) + totals)
        of_class[classes[unit], fold[unit]] += sizes[unit]
        totals[fold[unit]] += sizes[unit]
    return np.asarray(fold[units])
