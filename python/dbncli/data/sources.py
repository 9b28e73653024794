"""What a reader returns: a file's rows, to be taken either whole or block by block."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

from dbncli.arrays import Array
from dbncli.data.choices import Choices
from dbncli.data.content import NumberRows, check_array
from dbncli.data.dataset import Dataset
from dbncli.data.labels import label_columns
from dbncli.data.matrices import Matrix, blocks, is_sparse
from dbncli.data.origin import Origin, numbered_from
from dbncli.errors import RowError
from dbncli.system import storage
from dbncli.system.inputs import Watched

Block = Dataset | RowError  # an error stands for one bad row, if those are to be skipped


class Source(Protocol):
    def whole(self) -> Dataset: ...

    def blocks(self) -> Iterator[Block]: ...


def row_blocks(rows: int, width: int) -> Iterator[slice]:
    """Each is several of the blocks in which rows are computed."""
    return blocks(rows, max(32, width // 4))


@dataclass(frozen=True)
class Loaded:
    """A source that is already in memory, from a format that can only be read whole."""

    data: Dataset

    def whole(self) -> Dataset:
        return self.data

    def blocks(self) -> Iterator[Block]:
        width = min(self.data.width, 1000) if self.data.is_sparse else self.data.width
        return (self.data[rows] for rows in row_blocks(len(self.data), width))


@dataclass(frozen=True)
class Arrays:
    """Features and labels, perhaps mapped from a file. Blocks are converted one at a time."""

    features: Matrix
    labels: Array | None
    name: str
    mapped_from: Watched | None = None

    def whole(self) -> Dataset:
        data = Dataset.from_array(self.features, self.labels, self.name)
        in_use = [self.mapped_from] if self.mapped_from else []
        return replace(data, origin=replace(data.origin, in_use=in_use))

    def blocks(self) -> Iterator[Block]:
        if is_sparse(self.features):
            yield from Loaded(self.whole()).blocks()
            return
        check_array(self.features, self.name)
        shape = len(self.features), math.prod(self.features.shape[1:])
        labels = {} if self.labels is None else label_columns(self.labels, shape, self.name)
        for rows in row_blocks(*shape):
            content = NumberRows.of_array(self.features[rows], self.name)
            origin = Origin.of_file(self.name, len(content), numbered_from(rows.start))
            yield Dataset(content, origin, Choices(labels=labels)[rows])
            storage.release(self.features)
