"""Holding rows out, for validation or as folds. It depends on the data alone, never on --seed."""

from dataclasses import dataclass

import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.data.dataset import Dataset
from dbncli.encoding.rows import RowStore
from dbncli.errors import InputError
from dbncli.training.splits.groups import groups_of, numbered, overlapping
from dbncli.training.splits.holdout import Validation

_GROUPS_DEALT_WITH_CARE = 1000


@dataclass(frozen=True)
class Split:
    training: RowNumbers
    validation_data: Dataset
    validation: RowNumbers  # rows of validation_data


def weighted_rows(data: Dataset, rows: RowNumbers) -> RowNumbers:
    """Those of the rows whose weight is not 0."""
    if data.choices.weights is not None and not len(rows := rows[data.choices.weights[rows] > 0]):
        raise InputError(f"Every usable row of {data.name} has the weight 0.")
    return rows


def split_rows(
    data: Dataset, encoded: RowStore, rows: RowNumbers, classes: Array | None, held: Validation
) -> Split:
    """Divide these rows of the data. `classes`, if given, has an entry for every row of it."""
    rows = weighted_rows(data, rows)
    if isinstance(held, Dataset):
        return Split(rows, held, np.arange(len(held)))
    if not (count := held.count(len(rows))):
        return Split(rows, data, rows[:0])
    groups = groups_of(data, encoded, rows)
    labels = np.zeros(len(rows), int) if classes is None else numbered(classes[rows])
    if held.last or groups is None:
        marked = _progress(data, rows, groups, None if held.last else labels) > 1 - count / len(
            rows
        )
        if held.last and not marked.any() and groups is not None and groups.any():
            marked = groups == groups.max()
    else:
        marked = _stratified_choice(groups, labels, count)
    split = _apart(data, rows, marked)
    if not len(split.training) or (
        held.fraction and data.choices.groups is not None and not marked.any()
    ):
        raise InputError(
            f"{data.name} has too few groups or windows to hold some out. Give --validation 0."
        )
    return split


def folds(
    data: Dataset, encoded: RowStore, classes: Array | None, count: int, ordered: bool
) -> list[Split]:
    rows = np.arange(len(data))
    groups = groups_of(data, encoded, rows)
    if count > (most := len(data) if groups is None else groups.max() + 1):
        kind = "distinct rows" if data.choices.groups is None else "groups"
        raise InputError(f"--folds {count}: {data.name} has only {most:,} {kind} to divide.")
    fold = _fold_of_each(data, rows, groups, classes, count, ordered)
    splits = [_apart(data, rows, fold == number) for number in range(count)]
    if not all(len(split.training) and len(split.validation) for split in splits):
        raise InputError(f"{data.name} cannot be cut into {count} such folds: give fewer --folds.")
    return splits


def folds_if_possible(
    data: Dataset,
    encoded: RowStore,
    rows: RowNumbers,
    classes: Array | None,
    count: int,
    wanted: int,
) -> list[Split]:
    """The first `wanted` of `count` folds of these rows, or none if they cannot be cut so. With
    fewer groups than folds, there are fewer folds, and they repeat."""
    groups = groups_of(data, encoded, rows)
    count = min(count, len(rows) if groups is None else groups.max() + 1)
    own_classes = None if classes is None else classes[rows]
    fold = _fold_of_each(data, rows, groups, own_classes, count, ordered=False)
    splits = [_apart(data, rows, fold == number % count) for number in range(wanted)]
    return splits if all(len(each.training) and len(each.validation) for each in splits) else []


def _fold_of_each(
    data: Dataset,
    rows: RowNumbers,
    groups: Array | None,
    classes: Array | None,
    count: int,
    ordered: bool,
) -> Array:
    """`groups` and `classes` have an entry for each of these rows, as the result has."""
    if ordered or groups is None:
        return (_progress(data, rows, groups, None if ordered else classes) * count).astype(int)
    return _dealt(groups, np.zeros_like(rows) if classes is None else numbered(classes), count)


def _apart(data: Dataset, rows: RowNumbers, marked: Array) -> Split:
    training, held_out = rows[~marked], rows[marked]
    return Split(training[~overlapping(data, training, held_out)], data, held_out)


def _progress(
    data: Dataset, rows: RowNumbers, groups: Array | None, classes: Array | None
) -> Array:
    """How far through its part each row's group lies, between 0 and 1. The parts are the files, if
    those are recordings or classes, and within them any classes that are given."""
    apart = groups is None or data.choices.preparation.label_pattern
    parts = data.origin.file[rows] if apart else np.zeros(len(rows), int)
    if classes is not None:
        parts = numbered(classes) * (parts.max() + 1) + parts
    groups = np.arange(len(rows)) if groups is None else groups
    part = numbered(parts[np.unique(groups, return_index=True)[1]])
    order = np.argsort(part, kind="stable")
    sizes, totals = np.bincount(groups)[order], np.bincount(part, np.bincount(groups))
    within = np.cumsum(sizes) - sizes / 2 - (np.cumsum(totals) - totals)[part[order]]
    return np.asarray((within / totals[part[order]])[np.argsort(order)][groups])


def _commonest(groups: Array, labels: Array) -> Array:
    """The commonest label in each group."""
    pairs, counts = np.unique(groups * (labels.max() + 1) + labels, return_counts=True)
    group, label = np.divmod(pairs[np.argsort(-counts, kind="stable")], labels.max() + 1)
    return np.asarray(label[np.unique(group, return_index=True)[1]])


def _stratified_choice(groups: Array, labels: Array, count: int) -> Array:
    """Mark about `count` rows, from each class in proportion, never taking all of a class."""
    classes, rows = numbered(_commonest(groups, labels)), np.bincount(groups)
    sizes = np.bincount(classes)
    shuffled = np.random.default_rng(0).permutation(len(classes))
    grouped = shuffled[np.argsort(classes[shuffled], kind="stable")]
    rank = np.arange(len(classes)) - (np.cumsum(sizes) - sizes)[classes[grouped]]
    # Taking groups in the order of their relative place in their class keeps every class's share.
    order = grouped[np.argsort((rank + 0.5) / sizes[classes[grouped]], kind="stable")]
    last_of_label = np.zeros(labels.max() + 1, int)
    np.maximum.at(last_of_label, labels, np.argsort(order)[groups])
    order = np.delete(order, last_of_label)
    order = order[rows[order] <= max(count, rows[order].min(initial=len(groups)))]
    marked = np.zeros(len(classes), bool)
    marked[order[: max(1, np.searchsorted(np.cumsum(rows[order]), count, "right"))]] = True
    return np.asarray(marked[groups])


def _dealt(groups: Array, labels: Array, folds: int) -> Array:
    """Each row's fold. Largest first, a group goes to the fold with fewest rows of its class. Small
    groups cannot upset the balance, so they are dealt in turn, class after class."""
    classes, sizes = _commonest(groups, labels), np.bincount(groups)
    shuffled = np.random.default_rng(0).permutation(len(sizes))
    by_size = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    large, small = by_size[:_GROUPS_DEALT_WITH_CARE], by_size[_GROUPS_DEALT_WITH_CARE:]
    of_class, fold = np.zeros((classes.max() + 1, folds), int), np.empty(len(sizes), int)
    totals = np.zeros(folds, int)
    for group in large:
        fold[group] = np.argmin(of_class[classes[group]] * (len(groups) + 1) + totals)
        of_class[classes[group], fold[group]] += sizes[group]
        totals[fold[group]] += sizes[group]
    fold[small[np.argsort(classes[small], kind="stable")]] = np.arange(len(small)) % folds
    return np.asarray(fold[groups])
