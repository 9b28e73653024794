"""How far apart neighbouring rows are, and how well the labels follow them.

Unlabelled rows can help only where rows that are close have like labels. Both figures are of the
inputs, and not of any features, so they are the same with and without pretraining.
"""

import numpy as np

from dbncli.arrays import Array, Floats, RowNumbers
from dbncli.encoding.rows import RowStore, whole
from dbncli.model.network import NetworkLayer, native_network
from dbncli.model.tasks import Classes, Task
from dbncli.training.defaults.few_labels import Neighbourhood
from dbncli.training.run.unlabelled import Unlabelled

_MOST_ROWS, _ENOUGH_ROWS = 1000, 50
_MOST_CELLS = 1 << 23  # unless that leaves fewer than enough rows


def survey(
    rows: RowStore, labelled: RowNumbers, task: Task, targets: Array, unlabelled: Unlabelled
) -> Neighbourhood:
    """`targets` has an entry for each of the `rows`."""
    rows, generator = rows.seen_as("unbinned"), np.random.default_rng(0)
    most = int(np.clip(_MOST_CELLS // rows.units, _ENOUGH_ROWS, _MOST_ROWS))

    def sample_of(count: int) -> RowNumbers:
        return np.sort(generator.choice(count, min(count, most), replace=False))

    chosen = labelled[sample_of(len(labelled))]
    neighbours, distances = _nearest(rows.values(chosen))
    if len(unlabelled) > len(chosen):
        _, distances = _nearest(unlabelled.seen_as("unbinned").values(sample_of(len(unlabelled))))
    own, theirs = targets[chosen], targets[chosen[neighbours]]
    agreement = _agreement(own, theirs) if isinstance(task, Classes) else _concordance(own, theirs)
    return Neighbourhood(float(np.median(distances)), agreement, len(chosen))


def _nearest(values: Floats) -> tuple[RowNumbers, Array]:
    """Each row's nearest other row, and the distance to it. The nearest v has the greatest
    x.v - v.v / 2, which is what a linear layer computes, alike on any number of threads."""
    half_squares = np.einsum("ru,ru->r", values, values) / 2
    layer = NetworkLayer(np.ascontiguousarray(values.T), -half_squares, "linear")
    closeness = native_network([layer]).predict(whole(values), 1)
    np.fill_diagonal(closeness, -np.inf)
    nearest = closeness.argmax(axis=1)
    return nearest, np.sqrt(np.square(values - values[nearest]).sum(axis=1, dtype=float))


def _agreement(own: Array, theirs: Array) -> float:
    """The neighbours' balanced accuracy, from 0 by chance to 1. A rare class counts as much as any,
    since it would suffer first."""
    recalls = np.bincount(own, own == theirs)[present := np.unique(own)] / np.bincount(own)[present]
    return float((recalls.sum() - 1) / (len(present) - 1)) if len(present) > 1 else 0


def _concordance(own: Array, theirs: Array) -> float:
    """The same for quantities, which are rows by targets: one less the squared difference, over
    that between rows taken at random."""
    by_chance = 2 * float(own.var(axis=0, dtype=float).sum())
    return 1 - float(np.square(own - theirs).sum(axis=1).mean()) / by_chance if by_chance else 0
