"""Filling empty cells from the first RBM's distribution given the rest of their row."""

import itertools
from collections.abc import Iterator

import numpy as np

from dbncli.arrays import Array
from dbncli.data.column import Column, number_text
from dbncli.data.content import NumberRows, Table
from dbncli.data.dataset import Dataset
from dbncli.data.fields.matching import locate
from dbncli.data.matrices import blocks, dense
from dbncli.encoding.binary import Presence
from dbncli.encoding.rows import RowStore, whole
from dbncli.errors import InputError
from dbncli.generative.streams import Stream
from dbncli.model.model import Model
from dbncli.results.result import Result
from dbncli.system.machine import useful_threads
from dbncli.system.native import core

_SWEEPS = 400
_FEWEST_SWEEPS = 120
_WORK_PER_ROW = 4e7  # large layers get fewer sweeps

# For each column of the file: the rows to fill, and what with.
Fills = dict[int, tuple[Array, Array]]


class Imputer:
    """Takes a table block by block."""

    def __init__(self, model: Model, draw: bool, seed: int, threads: int) -> None:
        model.require_energy("impute")
        if model.encoding.preparation.windows:
            raise InputError("impute fills tables, but this model is of windows of a recording.")
        self._model, self._draw, self._seed, self._threads = model, draw, seed, threads
        self._rbm, self._steps = model.stack[0].rbm(), itertools.count()
        self._generator = np.random.default_rng([seed, Stream.WITHIN_BINS])
        self.filled = 0  # cells, so far

    def __call__(self, data: Dataset, rows: RowStore) -> Iterator[Result]:
        """The same rows with the model's input columns filled."""
        model = self._model
        if model.encoding.counts or data.is_sparse:
            raise InputError("Word counts and sparse files have no empty cells to fill.")
        schema = model.encoding.without_times.schema
        found = locate(data, schema)
        pieces: dict[int, list[tuple[Array, Array]]] = {}
        for column, numbers, values in self._guesses(rows):
            pieces.setdefault(found[column], []).append((numbers, values))
        fills = {
            position: (np.concatenate([n for n, _ in each]), np.concatenate([v for _, v in each]))
            for position, each in pieces.items()
        }
        text = {found[column] for column in schema.of_kind("category")}
        for position, field, texts, places in model.encoding.constants_in(data):
            if not field.digest:
                numbers = np.flatnonzero(np.array([not text for text in texts])[places])
                fills[position] = numbers, np.full(len(numbers), field.value)
                text |= {position} if isinstance(field.value, str) else set()
        self.filled += sum(len(numbers) for numbers, _ in fills.values())
        numeric = {*fills, *(found[column] for column in schema.used)} - text
        yield (
            _filled_table(data, fills, numeric, text)
            if isinstance(data.content, Table)
            else _filled_array(data, data.content, fills)
        )

    def _guesses(self, rows: RowStore) -> Iterator[tuple[int, Array, Array]]:
        """A training column, some rows in which it is empty, and their values."""
        model, draw, weights = self._model, self._draw, self._model.stack[0].weight.size
        sweeps = int(np.clip(_WORK_PER_ROW / weights, _FEWEST_SWEEPS, _SWEEPS))
        incomplete = np.flatnonzero(model.encoding.incomplete(rows, counting_blanks=True))
        spans = list(zip(model.encoding.spans(), model.encoding.visible_sources(rows), strict=True))
        for block in blocks(len(incomplete), 100 * max(model.sizes[:2])):
            numbers = incomplete[block]
            given = rows.values(numbers)
            known = np.hstack(
                [
                    part.known(dense(source[numbers]), given[:, span])
                    for (part, span), source in spans
                ]
            )
            start = np.where(np.isnan(known), given, known).astype(np.float32)
            free = ((0, 0), (0, labels := model.stack[0].spec.labels))
            start = np.pad(start, free, constant_values=1 / max(1, labels))
            known = np.pad(known.astype(np.float32), free, constant_values=np.nan)
            key = (self._seed, Stream.IMPUTE, next(self._steps) if draw else 0)
            team = useful_threads(2 * weights * len(numbers), self._threads)
            units = core.impute(self._rbm, whole(start), whole(known), sweeps, draw, key, team)
            for (part, span), source in spans:
                if isinstance(part, Presence):
                    continue
                values = (
                    part.draw(units[:, span], self._generator)
                    if draw
                    else part.best_guess(units[:, span])
                )
                values = model.encoding.as_cells(part, values)
                empty = part.missing(dense(source[numbers]), counting_blanks=True)
                for index in np.flatnonzero(empty.any(axis=0)):
                    yield (
                        part.columns[index],
                        numbers[empty[:, index]],
                        values[empty[:, index], index],
                    )


def _filled_array(data: Dataset, content: NumberRows, fills: Fills) -> Result:
    values = content.values.astype(np.dtype(content.stored_as or float).newbyteorder("="))
    for position, (numbers, guesses) in fills.items():
        values[numbers, position] = (
            guesses if values.dtype.kind == "f" else np.rint(guesses.astype(float))
        )
    return Result(
        {}, values, [data.header(each) for each in range(data.width)], shape=content.shape
    )


def _filled_table(data: Dataset, fills: Fills, numeric: set[int], text: set[int]) -> Result:
    """Cells keep their spelling. For typed formats, the model's columns have the model's types."""
    columns, copied = {}, {}
    for position in range(data.width):
        column, name = data.column(position), data.header(position)
        cells = column.cells()
        numbers, guesses = fills.get(position, (np.empty(0, int), np.empty(0)))
        if len(numbers):
            cells = cells.astype(object)
            spelled = any(isinstance(cell, str) for cell in cells[:1]) and guesses.dtype.kind == "f"
            mark = column.mark or "."
            cells[numbers] = [
                number_text(g).replace(".", mark) if spelled else g for g in guesses.tolist()
            ]
        if position in numeric:
            column = Column(column.numbers.astype(float))
            column.numbers[numbers] = guesses
        elif position in text:
            column = Column.of_words(cells)
        columns[name], copied[name] = cells, column
    return Result(columns, copied=copied)
