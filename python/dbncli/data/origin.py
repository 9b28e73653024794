"""Where each row of a dataset came from."""

import bisect
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.data.column import Column
from dbncli.system.inputs import Watched


@dataclass(frozen=True)
class Slots:
    """The places of a file's records if its empty rows are counted too. Labels and weights in
    another file may have an entry for each."""

    of_records: RowNumbers
    count: int
    spare: int = 0  # the blank lines at the file's end, which `count` leaves out

    @classmethod
    def without_gaps(cls, records: int) -> "Slots":
        return cls(np.arange(records), records)


@dataclass(frozen=True)
class Origin:
    name: str  # for messages
    line_of: Callable[[int], str]  # a row's place in words, such as "line 12"
    paths: Sequence[str]
    file: Array  # each row's place among the paths
    start: Array | None = None  # for recordings: its sample, or its window's first, from 0
    slots: Slots | None = None  # None if no empty row was skipped
    in_use: Sequence[Watched] = ()  # files from which the values are still being read

    @classmethod
    def of_file(cls, name: str, rows: int, line_of: Callable[[int], str] | None = None) -> "Origin":
        return cls(name, line_of or numbered_from(0), [name], np.zeros(rows, np.int32))

    @classmethod
    def joined(cls, parts: Sequence["Origin"]) -> "Origin":
        first_rows = [0, *itertools.accumulate(len(part.file) for part in parts)]
        first_paths = itertools.accumulate((len(part.paths) for part in parts), initial=0)
        starts = [part.start for part in parts if part.start is not None]
        places = [(part.name, part.line_of) for part in parts]

        def line_of(row: int) -> str:
            index = bisect.bisect(first_rows, row) - 1
            return f"{places[index][1](row - first_rows[index])} of {places[index][0]}"

        paths = [path for part in parts for path in part.paths]
        return cls(
            paths[0] if len(set(paths)) == 1 else f"the {len(parts):,} files",
            line_of,
            paths,
            np.concatenate([part.file + next(first_paths) for part in parts]),
            np.concatenate(starts) if starts else None,
            _joined_slots(parts) if any(part.slots for part in parts) else None,
            [file for part in parts for file in part.in_use],
        )

    def __getitem__(self, rows: RowNumbers | slice) -> "Origin":
        """Some rows, which keep their line numbers."""
        numbers = range(len(self.file))[rows] if isinstance(rows, slice) else rows
        line_of = self.line_of
        return replace(
            self,
            line_of=lambda row: line_of(int(numbers[row])),
            file=self.file[rows],
            start=None if self.start is None else self.start[rows],
            slots=None,
        )

    def all_slots(self) -> Slots:
        return self.slots or Slots.without_gaps(len(self.file))

    def column_of(self, words: Sequence[str]) -> Column:
        """The column in which each row has its file's word, given a word for each path."""
        return Column.of_words(np.array(words))[self.file]


def numbered_from(first: int) -> Callable[[int], str]:
    """Names the rows of a block that begins so many rows into its file."""
    return lambda row: f"row {first + row + 1}"


def _joined_slots(parts: Sequence[Origin]) -> Slots:
    each = [part.all_slots() for part in parts]
    firsts = [0, *itertools.accumulate(slots.count for slots in each)]
    places = [slots.of_records + first for slots, first in zip(each, firsts, strict=False)]
    return Slots(np.concatenate(places), firsts[-1])
