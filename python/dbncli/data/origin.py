"""Where each row of a dataset came from."""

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

    def __getitem__(self, rows: RowNumbers | slice) -> "Origin":
        start = None if self.start is None else self.start[rows]
        return replace(self, file=self.file[rows], start=start)

    def column_of(self, words: Sequence[str]) -> Column:
        """Given a word for each path."""
        return Column.of_words(np.array(words))[self.file]
