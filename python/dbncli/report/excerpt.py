"""A bounded sample of rows from all over a file that is read only once."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from dbncli.arrays import Array
from dbncli.data.dataset import Dataset
from dbncli.data.fields.targets import class_column, label_texts, plain_labels
from dbncli.data.spelling import UNSEEN
from dbncli.encoding.fingerprint import RowsFingerprint
from dbncli.encoding.rows import RowStore
from dbncli.inference.streaming import Accepted
from dbncli.model.model import Model
from dbncli.model.tasks import Classes, Quantities

_MOST_ROWS, _FEWEST_ROWS = 2000, 8
_MOST_CELLS = 1 << 23


@dataclass(frozen=True)
class Excerpt:
    """A sample of the data in random order, so that its first rows are a fair sample too."""

    rows: RowStore
    truth: Array  # for a regression, rows by targets, NaN where missing; else labels, or ""
    total: int  # the rows that it was drawn from
    seen_in_training: bool


def excerpt_of(model: Model, blocks: Iterable[Accepted]) -> Excerpt:
    """Each row draws a lot and the least win, so the choice does not depend on the blocks."""
    size = min(_MOST_ROWS, max(_FEWEST_ROWS, _MOST_CELLS // max(model.sizes)))
    generator, total, fingerprint = np.random.default_rng(0), 0, RowsFingerprint()
    kept: list[Array] = []  # lots, codes and truth
    for data, rows in blocks:
        total += len(rows)
        fingerprint.add(rows.sources)
        lots = generator.random(len(rows))
        chosen = np.sort(np.argsort(lots)[:size])
        if kept and len(kept[0]) == size:
            chosen = chosen[lots[chosen] < kept[0][-1]]
        if len(chosen):
            new: list[Array] = [
                lots[chosen],
                rows.seen_as("codes").values(chosen),
                _truth(model, data[chosen]),
            ]
            joined = [np.concatenate(pair) for pair in zip(kept, new, strict=False)] or new
            winners = np.argsort(joined[0])[:size]
            kept = [each[winners] for each in joined]
    rows = RowStore(kept[1], len(kept[1]), model.encoding.units, codebook=model.encoding.codebook)
    return Excerpt(rows, kept[2], total, model.was_trained_on(fingerprint.finish()))


def _truth(model: Model, data: Dataset) -> Array:
    targets = len(data.target_columns())
    if isinstance(task := model.task, Quantities):
        return task.values(data) if targets else np.full((len(data), task.outputs), np.nan)
    if class_column(data) is None:
        return np.full(len(data), "", object)
    if not isinstance(task, Classes):
        texts, rows = plain_labels(data)[0].texts() if targets == 1 else label_texts(data)
        return np.asarray(np.array(texts, object)[rows])
    (texts, rows), places = label_texts(data), task.targets(data)
    known = np.array([*map(str, task.classes), "", ""], object)[places]
    return np.where(places == UNSEEN, np.array(texts, object)[rows], known)
