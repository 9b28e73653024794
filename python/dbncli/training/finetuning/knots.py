"""Choosing where the ramps of a table's numbers meet."""

import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.encoding.codes import Code
from dbncli.encoding.encoding import Encoding
from dbncli.encoding.rows import RowStore
from dbncli.model.ramps import RampColumn, Ramps

_SAMPLED_ROWS = 20_000


def fit_ramps(encoding: Encoding, rows: RowStore, chosen: RowNumbers, targets: Array) -> Ramps:
    sample = np.sort(np.random.default_rng(0).permutation(chosen)[:_SAMPLED_ROWS])
    codes = rows.seen_as("codes").values(sample)
    return Ramps(list(map(_column, encoding.codes, codes.T)))


def _column(code: Code, values: Array) -> RampColumn:
    return RampColumn.of(code) if code.categories else RampColumn.fit(code.knots, values)
