"""Labels that come as an array, or as a column for each class."""

from collections.abc import Mapping

import numpy as np

from dbncli.arrays import Array
from dbncli.data.column import NO_WORD, Column, Declared
from dbncli.data.matrices import dense
from dbncli.errors import InputError


def label_columns(
    labels: Array, shape: tuple[int, ...], name: str, text_is: Declared | None = None
) -> dict[str, Column]:
    """Make target columns from a vector, a column, a row, one-hot rows, or a column for each of
    several targets. `shape` is that of the data, and `text_is` what is declared of any labels that
    are text."""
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
        return {"y": Column(labels.argmax(axis=1), declared="category")}

    def make(cells: Array) -> Column:
        return Column.of_words(cells, text_is) if cells.dtype.kind in "bU" else Column(cells)

    if labels.ndim == 1:
        return {"y": make(labels)}
    return {f"y{number}": make(column) for number, column in enumerate(labels.T, 1)}


def one_hot_classes(columns: Mapping[str, Column], named: bool) -> Column | None:
    """The class of each row, if there is a column for each class and just one of them is on. The
    classes have their columns' names, or are counted from 0 if the columns are not `named`."""
    flags = np.stack(list(map(_flags, columns.values())), axis=1)
    labelled = ~np.isnan(flags).all(axis=1)
    if len(columns) < 2 or not _is_one_hot(flags[labelled]):
        return None
    names = list(columns)
    if not named:
        names = list(map(str, range(len(names))))
    codes = np.where(labelled, np.argmax(flags == 1, axis=1), NO_WORD)
    return Column(np.full(len(codes), np.nan, np.float32), codes, names, "category")


def _flags(column: Column) -> Array:
    """The column's numbers, with pandas' True and False as 1 and 0, and any other word as
    neither."""
    if column.codes is None:
        return column.numbers
    truths = [{"true": 1, "false": 0}.get(word.lower(), -1) for word in column.words]
    return np.where(column.codes == NO_WORD, column.numbers, np.array([*truths, 0])[column.codes])


def _is_one_hot(labels: Array) -> bool:
    return bool(np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all())
