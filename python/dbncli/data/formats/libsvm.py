"""libsvm's sparse text: on each line a label, then `index:value` for each value that is not 0."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse

from dbncli.arrays import Array
from dbncli.data.column import Column
from dbncli.data.dataset import MOST_COLUMNS, Dataset
from dbncli.data.matrices import Matrix, assembled_sparse
from dbncli.data.sources import Block
from dbncli.errors import InputError, RowError

_MOST_ROWS = 15_360  # in a block


@dataclass(frozen=True)
class _Rows:
    matrix: Matrix  # its columns are the indices, from 0
    labels: Array
    lines: Array


@dataclass(frozen=True)
class Libsvm:
    texts: Iterator[str]
    name: str
    skip_bad_rows: bool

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
            if isinstance(rows, RowError) and not self.skip_bad_rows:
                raise rows
            yield rows if isinstance(rows, RowError) else self._dataset(rows)

    def _dataset(self, rows: _Rows) -> Dataset:
        matrix, lines = rows.matrix, rows.lines
        first = int(matrix.indices.min(initial=1))
        matrix.indices -= first
        arrays, shape = (matrix.data, matrix.indices, matrix.indptr), matrix.shape
        matrix = scipy.sparse.csr_array(arrays, (shape[0], shape[1] - first))
        matrix.eliminate_zeros()
        labels = {} if np.isnan(rows.labels).all() else {"y": Column(rows.labels)}
        return Dataset(
            self.name,
            matrix,
            labels=labels,
            line_of=lambda row: f"line {lines[row]}",
            first_index=first,
        )

    def _parsed(self) -> Iterator[_Rows | RowError]:
        number, empty = 0, True
        for text in self.texts:
            waiting: list[tuple[Array, float, int]] = []
            for line in text.removesuffix("\n").split("\n"):
                number += 1
                if not (words := line.partition("#")[0].split()):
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
            raise InputError(f"{self.name} has no rows.")

    def _row(self, words: list[str], number: int) -> tuple[Array, float, int] | RowError:
        label = "nan" if ":" in words[0] else words.pop(0)
        pairs = [word.split(":") for word in words if not word.startswith("qid:")]
        place = f"{self.name}, line {number}"
        try:
            row, target = np.array(pairs, np.float64).reshape(len(pairs), 2), float(label)
        except ValueError:
            return RowError(f"{place}: expected a number, then pairs such as 3:1.5.")
        indices = row[:, 0]
        if not np.all((indices >= 0) & (indices <= MOST_COLUMNS) & (indices == indices.round())):
            return RowError(f"{place}: indices run from 0 to {MOST_COLUMNS:,}.")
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
