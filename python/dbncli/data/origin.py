"""Where each row of a dataset came from."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.data.column import Column


@dataclass(frozen=True)
class Origin:
    paths: Sequence[str]
    file: Array  # each row's place among the paths
    start: Array | None = None  # for recordings: its sample, or its window's first, from 0

    @classmethod
    def of_file(cls, path: str, rows: int, first: int | None) -> "Origin":
        start = None if first is None else np.arange(first, first + rows)
        return cls([path], np.zeros(rows, np.int32), start)

    @classmethod
    def joined(cls, parts: Sequence["Origin"]) -> "Origin":
        firsts = itertools.accumulate((len(part.paths) for part in parts), initial=0)
        starts = [part.start for part in parts if part.start is not None]
        return cls(
            [path for part in parts for path in part.paths],
            np.concatenate([part.file + next(firsts) for part in parts]),
            np.concatenate(starts) if starts else None,
        )

    def __getitem__(self, rows: RowNumbers | slice) -> "Origin":
        start = None if self.start is None else self.start[rows]
        return replace(self, file=self.file[rows], start=start)

    def column_of(self, words: Sequence[str]) -> Column:
        """Given a word for each path."""
        return Column.of_words(np.array(words))[self.file]
