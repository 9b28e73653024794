"""Finding the training file's columns in another file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import msgspec
import numpy as np

from dbncli.data.column import Column
from dbncli.data.matrices import Matrix, assembled_sparse, sparse_blocks
from dbncli.errors import InputError, RowError

if TYPE_CHECKING:  # a dataset may hold the layout of the recording that it was cut from
    from dbncli.data.dataset import Dataset

Position = Annotated[int, msgspec.Meta(ge=0)]


class Targets(msgspec.Struct, frozen=True):
    """Where a training file had its target columns."""

    positions: list[Position] = []
    names: list[str] | None = None
    width: int = 0

    @classmethod
    def of(cls, data: Dataset) -> Targets:
        names = data.names and [data.names[position] for position in data.targets]
        return cls(list(data.targets), names, data.width)

    def mark(self, data: Dataset) -> Dataset:
        """The data with these columns as its targets, if it has them and was given no others."""
        if data.targets or data.labels:
            return data
        if self.names and data.names:
            found = [p for name in self.names if (p := data.position_of(name)) is not None]
            return replace(data, targets=tuple(found)) if len(found) == len(self.names) else data
        same = data.width == self.width > max(self.positions, default=0)
        return replace(data, targets=tuple(self.positions)) if same else data


def target_columns(data: Dataset) -> dict[str, Column]:
    return {data.title(position): data.column(position) for position in data.targets} or data.labels


class Layout(msgspec.Struct, frozen=True):
    width: int
    inputs: list[Position]  # all columns but the targets and the ignored ones
    names: list[str] | None = None
    targets: Targets = Targets()
    first_index: int | None = None
    decimal_comma: bool = False

    def __post_init__(self) -> None:
        named = self.width if self.names is None else len(self.names)
        if max(self.inputs, default=0) >= self.width or named != self.width:
            raise ValueError("the columns do not fit the width")

    @classmethod
    def of(cls, data: Dataset) -> Layout:
        others = data.non_inputs
        inputs = [position for position in range(data.width) if position not in others]
        comma = data.is_table and any(column.mark == "," for column in data.content)
        return cls(data.width, inputs, data.names, Targets.of(data), data.first_index, comma)

    def title(self, position: int) -> str:
        return self.names[position] if self.names else str(position + 1)

    def header(self, position: int) -> str:
        return self.names[position] if self.names else f"column{position + 1}"

    def conform(self, data: Dataset) -> Dataset:
        """Settle the width of a file that does not state it, by that of the training data."""
        if data.is_table and not data.names:
            return self._without_trailing_separator(data)
        if data.first_index is None:
            return data
        shift = data.first_index - (1 if self.first_index is None else self.first_index)
        if shift < 0 and len(rows := data.content[:, :1].nonzero()[0]):
            raise RowError(
                f"{data.name}, {data.line_of(rows[0])} counts features from 0, "
                "but the training data from 1."
            )

        def fitted(block: Matrix) -> Matrix:
            block.resize((block.shape[0], data.width + self.width))
            block.indices += np.asarray(shift, block.indices.dtype)
            return block[:, : self.width]

        matrix = data.content
        if shift or data.width != self.width:
            matrix = assembled_sparse(fitted(block.copy()) for block in sparse_blocks(matrix))
        unknown = np.diff(data.content.indptr) - np.diff(matrix.indptr)
        return replace(data, content=matrix, first_index=None, unknown=unknown)

    def _without_trailing_separator(self, data: Dataset) -> Dataset:
        fits = (self.width, self.width - len(self.targets.positions), len(self.inputs))
        last = data.column(data.width - 1)
        chosen = data.width - 1 in {*data.targets, *data.ignored, *data.kept_positions}
        if (
            chosen
            or data.width - 1 not in fits
            or not last.written
            or any(last.written.distinct()[0])
        ):
            return data
        if data.width not in fits:
            return replace(data, content=data.content[:-1])
        if self.inputs != list(range(len(self.inputs))):  # else both readings give the same inputs
            raise InputError(
                f"The last column of {data.name} is empty, so its columns can be matched in two "
                "ways. Remove the separators that end its lines, or write NA in that column."
            )
        return data

    def locate(self, data: Dataset, used: Sequence[int]) -> dict[int, int]:
        """Where `data` has each of the used columns."""
        found = self._by_name(data, used) if self.names and data.names else self._by_order(data)
        features = {found[position] for position in used}
        if clash := [data.title(position) for position in data.targets if position in features]:
            raise InputError(
                f"The model takes column {clash[0]} as an input, so it cannot also be the target. "
                f"Pretrain again with --target {clash[0]}."
            )
        if clash := [data.title(position) for position in data.ignored if position in features]:
            raise InputError(
                f"The model takes column {clash[0]} as an input: it cannot be ignored."
            )
        return found

    def _by_name(self, data: Dataset, used: Sequence[int]) -> dict[int, int]:
        exact = {name: position for position, name in enumerate(data.names or ())}
        found, absent = {}, []
        for position in used:
            name = self.title(position)
            if (place := exact[name] if name in exact else data.position_of(name)) is None:
                absent.append(name)
            else:
                found[position] = place
        if absent:
            listing = ", ".join(absent[:5]) + (f" and {len(absent) - 5:,} more" * (len(absent) > 5))
            raise InputError(f"{data.name} lacks columns that the model takes: {listing}.")
        return found

    def _by_order(self, data: Dataset) -> dict[int, int]:
        """The training layout, that layout without its targets, or the inputs alone."""
        everything = range(self.width)
        layouts = [
            everything,
            [p for p in everything if p not in self.targets.positions],
            self.inputs,
        ]
        named = {*data.targets, *data.ignored}
        if data.width == self.width:
            return dict(zip(everything, everything, strict=True))
        for others in (named, {*named, *data.kept_positions}, set()):
            present = [position for position in range(data.width) if position not in others]
            for layout in reversed(layouts):
                if len(layout) == len(present):
                    return dict(zip(layout, present, strict=True))
        wanted = f"{len(self.inputs):,}"
        if self.width != len(self.inputs):
            wanted += f" inputs, or all {self.width:,} columns of its training data"
        hint = " If its examples are columns, add --transpose." * (len(data) == len(self.inputs))
        raise InputError(
            f"{data.name} has {data.width:,} columns, but the model takes {wanted}.{hint}"
        )
