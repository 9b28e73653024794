"""Whether a row's time alone predicts its label.

Where each fault was recorded on a day of its own, or a sensor drifts, a held-out row is given away
by the training rows just before and after it. Folds then say little about other times.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.data.dataset import Dataset
from dbncli.data.fields.values import SchemaReader
from dbncli.data.schema import Schema
from dbncli.model.tasks import Task
from dbncli.training.splits.split import Split

_NEIGHBOURS = (1, 4, 16)  # on each side; noisy labels need more
_TELLING_SHARE = 1 / 3  # of the label's variance
_FEWEST_ROWS = 30  # fewer reach that share by chance
_MOST_LABELS = 20  # the commonest classes, or the first targets, speak for all


def in_settled_order(data: Dataset, schema: Schema) -> Dataset:
    """The data with the order of day and month that all its rows show, since a fold's might not."""
    orders = {schema.fields[column].time.day_first for column in schema.of_kind("time")} - {None}
    return data.choosing(day_first=orders.pop()) if len(orders) == 1 else data


def notes_on_time(
    data: Dataset, schema: Schema, task: Task, folds: Sequence[Split]
) -> Iterator[str]:
    """Yield a note if the training rows nearest in time predict the held-out rows' labels."""
    if not schema.of_kind("time"):
        return
    targets = task.targets(data)
    labelled, labels = task.labelled(targets), task.as_numbers(targets, _MOST_LABELS)
    found = [
        (_explained(seconds, labels, labelled & ~np.isnan(seconds), folds), columns)
        for columns, seconds in _times(SchemaReader(data, schema))
    ]
    share, columns = max(found)
    if share >= _TELLING_SHARE:
        advice = (
            " If the model is to predict other times, these folds may flatter it: sort the rows "
            "by time, and give --ordered."
        )
        yield (
            f"Time alone predicts the label: the rows nearest in "
            f"{' and '.join(map(schema.title, columns))} explain {share:.0%} of its variance."
            + advice
            * schema.fields[columns[0]].time.dated
        )


def _times(reader: SchemaReader) -> Iterator[tuple[list[int], Array]]:
    """The seconds of each column of times, and of each date with a time of day that follows it."""
    fields = reader.schema.fields
    seconds = {column: reader.seconds(column) for column in reader.schema.of_kind("time")}
    for column, own in seconds.items():
        yield [column], own
        if (
            fields[column].time.dated
            and column + 1 in seconds
            and not fields[column + 1].time.dated
        ):
            yield [column, column + 1], own + seconds[column + 1]


def _explained(seconds: Array, labels: Array, usable: Array, folds: Sequence[Split]) -> float:
    """The share of the held-out labels' variance that their neighbours' mean explains."""
    if usable.sum() < _FEWEST_ROWS:
        return 0
    errors, variance = np.zeros(len(_NEIGHBOURS)), 0.0
    for fold in folds:
        seen, held_out = (rows[usable[rows]] for rows in (fold.training, fold.validation))
        if not len(seen):
            continue
        seen = seen[np.argsort(seconds[seen], kind="stable")]
        spans = [_nearest(seconds[seen], seconds[held_out], count) for count in _NEIGHBOURS]
        for label in labels:
            sums, actual = (
                np.cumulative_sum(label[seen], dtype=float, include_initial=True),
                label[held_out],
            )
            means = [(sums[end] - sums[start]) / (end - start) for start, end in spans]
            errors += np.square(np.subtract(means, actual)).sum(axis=1)
            variance += np.square(actual - label[usable].mean(dtype=float)).sum()
    return float(1 - errors.min() / variance) if variance else 0


def _nearest(ordered: Array, wanted: Array, count: int) -> tuple[RowNumbers, RowNumbers]:
    """For each wanted time, the start and the end of its neighbours among the ordered ones:
    `count` on each side, its own time included. Rows of one time are taken all or none, so that the
    file's order plays no part."""
    before = np.searchsorted(ordered, wanted, "right") - count
    after = np.searchsorted(ordered, wanted, "left") + count - 1
    first, last = ordered.take(before, mode="clip"), ordered.take(after, mode="clip")
    return np.searchsorted(ordered, first, "left"), np.searchsorted(ordered, last, "right")
