"""Filling empty cells from the first RBM's distribution given the rest of their row."""

from collections.abc import Iterator

import numpy as np

from dbncli.arrays import Array
from dbncli.data.column import number_text
from dbncli.data.dataset import Dataset
from dbncli.data.matrices import blocks, dense
from dbncli.data.rows import RowStore, whole
from dbncli.encoding.binary import Presence
from dbncli.errors import InputError
from dbncli.generative.streams import Stream
from dbncli.inference import Result
from dbncli.machine import useful_threads
from dbncli.model import Model
from dbncli.native import core

_SWEEPS = 400
_FEWEST_SWEEPS = 120
_WORK_PER_ROW = 4e7  # large layers get fewer sweeps

# For each column of the file: the rows to fill, and what with.
Fills = dict[int, tuple[Array, Array]]


def impute(
    model: Model, data: Dataset, rows: RowStore, draw: bool, seed: int, threads: int
) -> tuple[Result, int]:
    """The whole table with its input columns filled, and the number of cells that were."""
    if model.encoding.counts or data.is_sparse:
        raise InputError("Word counts and sparse files have no empty cells to fill.")
    found = model.encoding.layout.locate(data, model.encoding.used_columns())
    pieces: dict[int, list[tuple[Array, Array]]] = {}
    for column, numbers, values in _guesses(model, rows, draw, seed, threads):
        pieces.setdefault(found[column], []).append((numbers, values))
    fills = {
        position: (np.concatenate([n for n, _ in each]), np.concatenate([v for _, v in each]))
        for position, each in pieces.items()
    }
    for position, constant in model.encoding.constants_in(data):
        texts, places = data.column(position).texts()
        numbers = np.flatnonzero(np.array([not text for text in texts])[places])
        fills[position] = numbers, np.full(len(numbers), constant.cell())
    filled = _filled_table(data, fills) if data.is_table else _filled_array(data, fills)
    return filled, sum(len(numbers) for numbers, _ in fills.values())


def _guesses(
    model: Model, rows: RowStore, draw: bool, seed: int, threads: int
) -> Iterator[tuple[int, Array, Array]]:
    """A training column, some rows in which it is empty, and their values."""
    rbm, weights = model.stack[0].rbm(), model.stack[0].weight.size
    sweeps = int(np.clip(_WORK_PER_ROW / weights, _FEWEST_SWEEPS, _SWEEPS))
    incomplete = np.flatnonzero(model.encoding.incomplete(rows, counting_blanks=True))
    spans = list(zip(model.encoding.spans(), rows.sources, strict=True))
    for step, block in enumerate(blocks(len(incomplete), 100 * max(model.sizes[:2]))):
        numbers = incomplete[block]
        known = np.hstack([part.known(dense(source[numbers])) for (part, _), source in spans])
        known = np.ascontiguousarray(known, np.float32)
        start = np.where(np.isnan(known), rows.values(numbers), known)
        key = (seed, Stream.IMPUTE, step if draw else 0)
        team = useful_threads(2 * weights * len(numbers), threads)
        units = core.impute(rbm, whole(start), whole(known), sweeps, draw, key, team)
        for (part, span), source in spans:
            if isinstance(part, Presence):
                continue
            values = part.decode(units[:, span], False) if draw else part.best_guess(units[:, span])
            empty = part.missing(dense(source[numbers]), counting_blanks=True)
            for index in np.flatnonzero(empty.any(axis=0)):
                yield part.columns[index], numbers[empty[:, index]], values[empty[:, index], index]


def _filled_array(data: Dataset, fills: Fills) -> Result:
    values = data.content.copy()
    for position, (numbers, guesses) in fills.items():
        values[numbers, position] = guesses
    return Result({}, values, [f"column{position + 1}" for position in range(data.width)])


def _filled_table(data: Dataset, fills: Fills) -> Result:
    columns = {}
    for position in range(data.width):
        column = data.column(position)
        cells = column.cells()
        if position in fills:
            numbers, guesses = fills[position]
            cells = cells.astype(object)
            spelled = any(isinstance(cell, str) for cell in cells[:1]) and guesses.dtype.kind == "f"
            mark = column.mark or "."
            cells[numbers] = [
                number_text(g).replace(".", mark) if spelled else g for g in guesses.tolist()
            ]
        columns[data.names[position] if data.names else f"column{position + 1}"] = cells
    return Result(columns)
