"""What every part of an encoding provides. A part turns some columns into some visible units."""

from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar

import msgspec

from dbncli.arrays import Array, Floats
from dbncli.data.dataset import Dataset
from dbncli.data.matrices import Matrix

Position = Annotated[int, msgspec.Meta(ge=0)]

STRAY_ADVICE = (
    "Mend or empty the cell; or, in `dbn pretrain`, name the column in --numeric (words count as "
    "missing) or in --categorical."
)


class Part(msgspec.Struct, frozen=True, kw_only=True, tag_field="kind", tag=str.lower):
    columns: Annotated[list[Position], msgspec.Meta(min_length=1)]  # in the training layout
    lenient: bool = False  # words count as missing numbers

    unit_type: ClassVar[str]

    def runs(self) -> list[tuple[str, int]]:
        """The types and numbers of its units."""
        return [(self.unit_type, len(self.columns))]

    def read(self, data: Dataset, positions: Sequence[int]) -> Matrix:
        """Its columns from a file that has them at these positions, in a compact form."""
        return data.numbers(positions, None if self.lenient else STRAY_ADVICE)

    def encode(self, source: Array) -> Floats:
        """The unit values for some dense rows of what `read` gave."""
        raise NotImplementedError

    def remarks(self, source: Matrix, titles: Sequence[str]) -> Iterator[str]:
        """What the user should know of how a file's columns fare."""
        return iter(())

    def _require_one_each(self, *values: Sequence[float]) -> None:
        if any(len(each) != len(self.columns) for each in values):
            raise ValueError("a list does not have one entry for each column")
