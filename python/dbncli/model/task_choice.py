"""Whether labels are classes or quantities."""

import numpy as np

from dbncli.arrays import Array
from dbncli.data.dataset import Dataset
from dbncli.data.fields.kinds import holds_numbers
from dbncli.data.fields.targets import class_column, class_places, settle_classes
from dbncli.encoding.rows import RowStore
from dbncli.errors import InputError
from dbncli.model.tasks import Classes, Quantities, Task
from dbncli.phrases import Tell, keep_quiet

_MOST_PLAIN_CLASSES = 20
_SAMPLED_CELLS = 1 << 23


def fit_task(data: Dataset, rows: RowStore, asked: str | None, note: Tell = keep_quiet) -> Task:
    """Choose between classes and quantities, and fit that task to the labels. `rows` are the data's
    encoded inputs, and `asked` is what --task says."""
    require_labels(data)
    if not (asked == "classify" if asked else has_classes(data, rows)):
        return Quantities.fit(data, note)
    task = Classes.fit(data, note)
    if not asked and task.outputs > max(_MOST_PLAIN_CLASSES, len(data) / 2):
        raise InputError(
            f"The target has {task.outputs:,} different labels in {len(data):,} rows of "
            f"{data.name}. Check --target, or say what to do with --task."
        )
    return task


def require_labels(data: Dataset, option: str = "--labels") -> None:
    if not data.target_columns():
        raise InputError(
            f"{data.name} has no labels: give --target COLUMN, {option} FILE or --label-by-file."
        )


def classes_if_any(data: Dataset, rows: RowStore) -> Array | None:
    """A number for each row, by which to stratify."""
    return class_places(data, settle_classes(data)) if has_classes(data, rows) else None


def has_classes(data: Dataset, rows: RowStore) -> bool:
    """Text, booleans, one-hot labels, and whole numbers that are few or that number classes."""
    several_targets = len(data.choices.targets) > 1  # which only --task makes one-hot
    if several_targets or (column := class_column(data)) is None:
        return False
    if data.choices.categorical_target or not holds_numbers(column, data.choices.missing):
        return True
    values, counts = np.unique(column.numbers[np.isfinite(column.numbers)], return_counts=True)
    if np.any(values % 1):
        return False
    if len(values) <= _MOST_PLAIN_CLASSES:
        return True
    # Class numbers leave no gap, and none is a rarity as in the tail of a count.
    if values[-1] - values[0] != len(values) - 1 or counts.min() < max(3, np.median(counts) / 4):
        return False
    ordered = _inputs_show_order(rows, column.numbers - float(values[0]))
    return values[0] in (0, 1) if ordered is None else not ordered


def _inputs_show_order(rows: RowStore, labels: Array) -> bool | None:
    """Whether rows with neighbouring labels are alike, as those of a countdown are and those of
    numbered classes are not. None if the inputs show too little of the labels to tell.

    Each input has a mean for each label. Beyond what chance gives, those means vary by `signal`,
    and that of one label covaries with the next one's by `smoothness`.
    """
    rows, labelled = rows.seen_as("unbinned"), np.flatnonzero(np.isfinite(labels))
    chosen = np.sort(np.random.default_rng(0).permutation(labelled)[: _SAMPLED_CELLS // rows.units])
    chosen = chosen[np.argsort(labels[chosen], kind="stable")]
    _, starts, sizes = np.unique(labels[chosen], return_index=True, return_counts=True)
    if not _MOST_PLAIN_CLASSES < len(sizes) < len(chosen):
        return None
    values = rows.values(chosen)
    values = values - values.mean(axis=0)
    means = np.add.reduceat(values, starts) / sizes[:, None]
    within = np.square(values).sum(axis=0) - sizes @ np.square(means)
    chance = within / (len(chosen) - len(sizes)) * np.mean(1 / sizes)
    means -= means.mean(axis=0)
    spread = np.square(means).mean(axis=0)
    signal, smoothness = np.sum(spread - chance), np.sum(means[1:] * means[:-1]) / (len(means) - 1)
    error = np.sqrt(np.sum(np.square(chance)) / len(means))  # of the smoothness, by chance
    if smoothness > max(signal / 2, 4 * error):
        return True
    return False if signal > 12 * error and smoothness < signal / 4 else None
