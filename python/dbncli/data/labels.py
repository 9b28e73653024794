"""Labels that come as an array."""

import numpy as np

from dbncli.arrays import Array
from dbncli.data.column import Column
from dbncli.data.matrices import dense
from dbncli.errors import InputError


def label_columns(
    labels: Array, shape: tuple[int, ...], name: str, literal: bool = False
) -> dict[str, Column]:
    """From a vector, a column, a row, one-hot rows, or a column for each of several targets."""
    rows = shape[0]
    labels = dense(labels)
    if labels.dtype.kind not in "buifSU":
        raise InputError(f"{name}: labels of type {labels.dtype} are neither numbers nor text.")
    if labels.size == rows and rows in (*labels.shape, 1):
        labels = labels.reshape(rows)
    if labels.ndim not in (1, 2) or len(labels) != rows or not labels.size:
        hint = " If its examples are columns, add --transpose." if shape[1] in labels.shape else ""
        raise InputError(
            f"{name} has {rows:,} rows, but its labels have the shape {labels.shape}.{hint}"
        )
    if labels.dtype.kind == "S":
        labels = np.strings.decode(labels, errors="replace")
    if labels.ndim == 2 and labels.dtype.kind != "U" and _is_one_hot(labels):
        return {"y": Column(labels.argmax(axis=1), categorical=True)}

    def make(cells: Array) -> Column:
        return Column.of_words(cells, literal) if cells.dtype.kind in "bU" else Column(cells)

    if labels.ndim == 1:
        return {"y": make(labels)}
    return {f"y{number}": make(column) for number, column in enumerate(labels.T, 1)}


def _is_one_hot(labels: Array) -> bool:
    return bool(np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all())
