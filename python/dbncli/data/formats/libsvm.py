"""libsvm's sparse text: on each line a label, then `index:value` for each value that is not 0."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy.sparse

from dbncli.arrays import Array
from dbncli.data.choices import Choices
from dbncli.data.column import Column
from dbncli.data.content import MOST_COLUMNS, NumberRows
from dbncli.data.dataset import Dataset
from dbncli.data.matrices import Matrix, assembled_sparse, sparse_blocks
from dbncli.data.options import ReadOptions
from dbncli.data.origin import Origin
from dbncli.data.sources import Block
from dbncli.errors import InputError, RowError
from dbncli.phrases import counted

_DECLARATION = re.compile(r"#\s*Column indices are (zero|one)-based")  # as scikit-learn writes it
_MOST_ROWS = 15_360  # in a block


@dataclass(frozen=True)
class _Rows:
    matrix: Matrix  # its columns are the indices, from 0
    labels: Array
    lines: Array


class Libsvm:
    """The file states no width, and need not say whether it counts features from 0 or from 1. A
    later file is given the model's width, and is taken to count as the training file did."""

    def __init__(self, texts: Iterator[str], name: str, options: ReadOptions) -> None:
        self._texts, self._name, self._options = texts, name, options
        self._first_index = options.schema.first_index if options.schema else None

    def whole(self) -> Dataset:
        labels, lines = [], []

        def matrices() -> Iterator[Matrix]:
            for rows in self._parsed():
                if isinstance(rows, RowError):
                    raise rows
                labels.append(rows.labels)
                lines.append(rows.lines)
                yield rows.matrix

        matrix = assembled_sparse(matrices())
        return self._dataset(_Rows(matrix, np.concatenate(labels), np.concatenate(lines)))

    def blocks(self) -> Iterator[Block]:
        for rows in self._parsed():
            if isinstance(rows, RowError) and not self._options.skip_bad_rows:
                raise rows
            yield rows if isinstance(rows, RowError) else self._dataset(rows)

    def _dataset(self, rows: _Rows) -> Dataset:
        matrix, lines, schema = rows.matrix, rows.lines, self._options.schema
        if self._first_index is None:
            self._first_index = self._shown_first_index(matrix)
        first = self._first_index
        width = schema.width if schema else matrix.shape[1] - first

        def fitted(block: Matrix) -> Matrix:
            block.resize((block.shape[0], max(block.shape[1], first + width)))
            return block[:, first : first + width]

        matrix.eliminate_zeros()
        values = assembled_sparse(map(fitted, sparse_blocks(matrix)))
        unknown = np.diff(matrix.indptr) - np.diff(values.indptr)
        if unknown.any():
            self._options.note(
                f"{self._name}: features that training never had are dropped, in "
                f"{counted(int(np.sum(unknown > 0)), 'row')}."
            )
        labels = {} if np.isnan(rows.labels).all() else {"y": Column(rows.labels)}
        return Dataset(
            NumberRows(values, first_index=None if schema else first, unknown=unknown),
            Origin.of_file(self._name, len(lines), lambda row: f"line {lines[row]}"),
            Choices(labels=labels),
        )

    def _shown_first_index(self, matrix: Matrix) -> Literal[0, 1]:
        """A model of an array can tell only by a feature at either end."""
        if 0 in matrix.indices:
            return 0
        if not (schema := self._options.schema) or matrix.shape[1] > schema.width:
            return 1
        raise InputError(
            f"{self._name} does not show whether it counts features from 0 or from 1. Begin it "
            "with the line `# Column indices are zero-based`, or the same with `one-based`."
        )

    def _parsed(self) -> Iterator[_Rows | RowError]:
        number, empty = 0, True
        for text in self._texts:
            waiting: list[tuple[Array, float, int]] = []
            for line in text.removesuffix("\n").split("\n"):
                number += 1
                if not (words := line.partition("#")[0].split()):
                    if empty and (declared := _DECLARATION.search(line)):
                        self._first_index = 0 if declared[1] == "zero" else 1
                    continue
                empty, row = False, self._row(words, number)
                if not isinstance(row, RowError):
                    waiting.append(row)
                if isinstance(row, RowError) or len(waiting) == _MOST_ROWS:
                    yield from _gathered(waiting)
                    waiting = []
                if isinstance(row, RowError):
                    yield row
            yield from _gathered(waiting)
        if empty:
            raise InputError(f"{self._name} has no rows.")

    def _row(self, words: list[str], number: int) -> tuple[Array, float, int] | RowError:
        label = "nan" if ":" in words[0] else words.pop(0)
        pairs = [word.split(":") for word in words if not word.startswith("qid:")]
        place = f"{self._name}, line {number}"
        try:
            row, target = np.array(pairs, np.float64).reshape(len(pairs), 2), float(label)
        except ValueError:
            if "," in label:
                return RowError(f"{place} has several labels ({label[:30]}); a row can have one.")
            return RowError(f"{place}: expected a number, then pairs such as 3:1.5.")
        indices = row[:, 0]
        if not np.all((indices >= 0) & (indices <= MOST_COLUMNS) & (indices == indices.round())):
            return RowError(f"{place}: indices run from 0 to {MOST_COLUMNS:,}.")
        if self._first_index == 1 and not indices.all():
            return RowError(
                f"{place} has a feature 0, but features are counted from 1 here. If they are not, "
                "begin the file with the line `# Column indices are zero-based`."
            )
        return row, target, number


def _gathered(waiting: list[tuple[Array, float, int]]) -> Iterator[_Rows]:
    if not waiting:
        return
    rows, labels, lines = zip(*waiting, strict=True)
    indices, values = np.concatenate(rows).T
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    shape = (len(rows), int(indices.max(initial=1)) + 1)
    matrix = scipy.sparse.csr_array((values.copy(), indices.astype(np.int32), starts), shape)
    matrix.sum_duplicates()
    yield _Rows(matrix, np.array(labels), np.array(lines))
