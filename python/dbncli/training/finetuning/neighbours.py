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
    rows: RowStore,
    labelled: RowNumbers,
    groups: Array | None,
    task: Task,
    targets: Array,
    unlabelled: Unlabelled,
) -> Neighbourhood:
    """`targets` has an entry for each of the `rows`, and any `groups` for each labelled one. Rows
    of one group would agree whatever the labels mean, so they are not each other's neighbours."""
    rows, generator = rows.seen_as("unbinned"), np.random.default_rng(0)
    most = int(np.clip(_MOST_CELLS // rows.units, _ENOUGH_ROWS, _MOST_ROWS))

    def sample_of(count: int) -> RowNumbers:
        return np.sort(generator.choice(count, min(count, most), replace=False))

    places = sample_of(len(labelled))
    values, own = rows.values(labelled[places]), targets[labelled[places]]
    theirs = own[_nearest_apart(values, places if groups is None else groups[places])]
    shares: tuple[float, ...] = ()
    if len(unlabelled) > len(places):
        others = unlabelled.seen_as("unbinned").values(sample_of(len(unlabelled)))
        if isinstance(task, Classes):
            counts = np.bincount(own[_closeness(others, values).argmax(axis=1)], None, task.outputs)
            shares = tuple((counts / len(others)).tolist())
        values = others
    agreement = _agreement(own, theirs) if isinstance(task, Classes) else _concordance(own, theirs)
    return Neighbourhood(_spacing(values), agreement, len(places), shares)


def _spacing(values: Floats) -> float:
    distinct = np.array(list({row.tobytes(): row for row in values}.values()))
    gaps = distinct - distinct[_nearest_apart(distinct, np.arange(len(distinct)))]
    return float(np.median(np.sqrt(np.square(gaps).sum(axis=1, dtype=float))))


def _closeness(values: Floats, known: Floats) -> Floats:
    """For each row x and each known row v, x.v - v.v / 2, which is greatest for the nearest v. It
    is what a linear layer computes, alike on any number of threads."""
    half_squares = np.einsum("ru,ru->r", known, known) / 2
    layer = NetworkLayer(np.ascontiguousarray(known.T), -half_squares, "linear")
    return native_network([layer]).predict(whole(values), 1)


def _nearest_apart(values: Floats, groups: Array) -> RowNumbers:
    """For each row, the nearest one of another group."""
    closeness = _closeness(values, values)
    closeness[groups[:, None] == groups] = -np.inf
    return np.asarray(closeness.argmax(axis=1))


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
