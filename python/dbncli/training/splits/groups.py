"""The sets of rows that no split may divide, since one would give the others away."""

import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.data.dataset import Dataset
from dbncli.data.matrices import Matrix, blocks, dense, is_sparse
from dbncli.encoding.rows import RowStore

# With fewer distinct rows, or more repeats of each, repeats are the nature of the data.
_FEWEST_DISTINCT_ROWS, _MOST_COPIES = 20, 10
_COMPARED_PAIRS, _MOST_COLUMNS_EQUAL_BY_CHANCE = 10_000, 64
_FEWEST_WINDOWS = 10  # for a recording to be divided


def groups_of(data: Dataset, encoded: RowStore, rows: RowNumbers) -> Array | None:
    """A number for each of these rows, in order of first appearance: the same within a group, and
    for copies of a row. None for long recordings, which are divided by time."""
    groups = None if data.choices.groups is None else numbered(data.choices.groups[rows])
    if data.choices.preparation.windows:
        files = numbered(data.origin.file[rows])
        short = np.median(np.bincount(files)) < _FEWEST_WINDOWS and files.max() > 0
        if groups is None and not short:
            return None
        groups = files if groups is None else groups
    copies = numbered(_hashes(encoded)[rows])
    if copies.max() + 1 < len(rows) and _repeats_are_natural(encoded, rows, copies.max() + 1):
        copies = np.arange(len(rows))
    if groups is None or copies.max() + 1 == len(rows):
        return copies if groups is None else groups
    # A row that many groups have by chance would chain them all together.
    joined = _components(groups, copies)
    return joined if 4 * (joined.max() + 1) >= groups.max() + 1 and joined.any() else groups


def _repeats_are_natural(encoded: RowStore, rows: RowNumbers, distinct: int) -> bool:
    """Whether identical inputs are to be expected, as with a few columns of categories. New rows
    will then repeat them too, so a split that kept them together would be far too hard."""
    if distinct < max(min(_FEWEST_DISTINCT_ROWS, len(rows) / 2), len(rows) / _MOST_COPIES):
        return True
    if sum(source.shape[1] for source in encoded.sources) > _MOST_COLUMNS_EQUAL_BY_CHANCE:
        return False
    pairs = np.random.default_rng(0).choice(rows, (2, _COMPARED_PAIRS))
    pairs = pairs[:, pairs[0] != pairs[1]]
    twins_by_chance = float(len(rows))  # of one row, if the columns were independent
    for source in encoded.sources:
        first, second = (dense(source[side]) for side in pairs)
        twins_by_chance *= np.isclose(first, second, 0, 0, equal_nan=True).mean(axis=0).prod()
    return twins_by_chance > 0.5


def numbered(keys: Array) -> Array:
    """Number the keys in order of first appearance, so that their spelling cannot change a
    split."""
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(firsts))[places])


def overlapping(data: Dataset, rows: RowNumbers, others: RowNumbers) -> Array:
    """Which of these rows are windows that share a sample with one of the others."""
    windows, origin = data.choices.preparation.windows, data.origin
    if not (windows and len(others)) or origin.start is None:
        return np.zeros(len(rows), bool)
    times = origin.file.astype(np.int64) * (origin.start.max() + windows.length) + origin.start
    taken = np.sort(times[others])
    before = np.searchsorted(taken, times[rows] - windows.length, "right")
    return np.asarray(before < np.searchsorted(taken, times[rows] + windows.length))


def _components(first: Array, second: Array) -> Array:
    import scipy.sparse.csgraph

    ends, size = (first, len(first) + second), (2 * len(first),) * 2
    links = scipy.sparse.coo_array((np.ones(len(first)), ends), size)
    return numbered(scipy.sparse.csgraph.connected_components(links, directed=False)[1][first])


def _hashes(encoded: RowStore) -> Array:
    """A hash of each row's inputs: a sum of its scrambled words, each times a random odd number."""
    generator, total = np.random.default_rng(0), np.zeros(len(encoded), np.uint64)
    for source in encoded.sources:
        factors = generator.integers(2**64, size=source.shape[1], dtype=np.uint64) | np.uint64(1)
        for block in blocks(len(encoded), 100 if is_sparse(source) else source.shape[1]):
            total[block] += _hash_block(source[block], factors)
    return total


def _hash_block(values: Matrix, factors: Array) -> Array:
    if is_sparse(values):
        terms = _scrambled(values.data.view(np.uint64)) * factors[values.indices]
        sums = np.concatenate([np.zeros(1, np.uint64), terms.cumsum()])
        return np.asarray(np.diff(sums[values.indptr]))
    words = np.zeros((len(values), -(-values[0].nbytes // 8)), np.uint64)
    words.view(values.dtype)[:, : values.shape[1]] += values  # -0 becomes 0
    return np.asarray(_scrambled(words) @ factors[: words.shape[1]])


def _scrambled(words: Array) -> Array:
    words = words ^ (words >> np.uint64(32))
    words *= np.uint64(0x9E3779B97F4A7C15)
    words ^= words >> np.uint64(29)
    return np.asarray(words)
