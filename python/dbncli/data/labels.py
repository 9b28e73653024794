"""Class labels: any integers or text, mapped to class numbers and back."""

from collections.abc import Sequence

import numpy as np

from dbncli.arrays import Array
from dbncli.errors import InputError

MOST_CLASSES = 10_000
UNSEEN = -1


def tidy_labels(labels: Array, rows: int, name: str) -> Array:
    """One label a row, from a vector, a column, a row or one-hot rows."""
    if labels.dtype.kind not in "buifSU":
        raise InputError(f"{name}: labels of type {labels.dtype} are neither numbers nor text.")
    if labels.size == rows and rows in (*labels.shape, 1):
        labels = labels.reshape(rows)
    if labels.ndim == 0 or len(labels) != rows:
        raise InputError(f"{name} has {rows:,} rows, but its labels have the shape {labels.shape}.")
    if labels.dtype.kind == "S":
        labels = np.strings.decode(labels, errors="replace")
    if labels.ndim > 1:
        if labels.ndim > 2 or labels.dtype.kind == "U" or not _is_one_hot(labels):
            raise InputError(
                f"{name}: the labels have the shape {labels.shape} and are not one-hot. "
                "Give one label a row."
            )
        return np.asarray(labels.argmax(axis=1), np.int64)
    if labels.dtype.kind == "b":
        return labels.astype(str)
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        row = np.flatnonzero(~np.isfinite(labels))[0]
        raise InputError(f"{name}: the label of row {row + 1} is {labels[row]}.")
    if labels.dtype.kind != "U" and np.all((labels % 1 == 0) & (np.abs(labels) < 2.0**63)):
        return labels.astype(np.int64)
    return labels


def find_classes(labels: Array, name: str) -> list[int | str]:
    if labels.dtype.kind == "f":
        raise InputError(f"{name}: the labels have fractions; classes must be integers or text.")
    classes: list[int | str] = np.unique(labels).tolist()
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise InputError(
            f"{name}: a classifier needs 2 to {MOST_CLASSES:,} classes, "
            f"and the labels have {len(classes):,}."
        )
    return classes


def class_numbers(labels: Array, classes: Sequence[int | str]) -> Array:
    """Each label's place among the classes, or UNSEEN. The number 7 and the text "7" match."""
    places = {str(label): place for place, label in enumerate(classes)}
    distinct, inverse = np.unique(labels, return_inverse=True)
    return np.array([places.get(str(label), UNSEEN) for label in distinct], np.int32)[inverse]


def _is_one_hot(labels: Array) -> bool:
    return bool(np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all())
