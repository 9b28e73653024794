"""What every part of an encoding provides. A part turns some columns into some visible units,
by way of a code for each column."""

from collections.abc import Callable, Sequence
from typing import Annotated, ClassVar

import msgspec
import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.data.fields.values import SchemaReader
from dbncli.data.matrices import Matrix
from dbncli.data.schema import Position, Schema
from dbncli.encoding.codes import Code
from dbncli.encoding.formula import Formula

# Nats, for a value of a kind that training never saw: rarer than one row in ten billion.
NOVELTY = 25.0


class Part(msgspec.Struct, frozen=True, kw_only=True, tag_field="kind", tag=str.lower):
    columns: Annotated[list[Position], msgspec.Meta(min_length=1)]  # in the schema

    unit_type: ClassVar[str]

    def unit_groups(self) -> list[tuple[str, int]]:
        """For each group of its units, the type of unit and the number of units."""
        return [(self.unit_type, len(self.columns))]

    def codes(self) -> list[Code]:
        """What each of the numbers that `encode` gives a row stands for."""
        return [Code()] * len(self.columns)

    def unit_name(self, unit: int, column_name: Callable[[int], str], schema: Schema) -> str:
        """What one of its units, counted from 0, stands for."""
        return column_name(self.columns[unit])

    def formula(self) -> Formula:
        """What `encode` does, as constants that an export can write down."""
        raise NotImplementedError

    def read(self, reader: SchemaReader) -> Matrix:
        """Read its columns from a file: a compact matrix of rows by columns, called its source."""
        return reader.numbers(self.columns)

    def typical(self) -> Array:
        """A row of its source that is typical of training. A part that knows none gives missing
        cells, which leave its units at their means."""
        return np.full(len(self.columns), np.nan)

    def encode(self, source: Array) -> Floats:
        """The codes, rows by codes, for some dense rows of its source."""
        raise NotImplementedError

    def decode(self, units: Floats, mean: bool) -> Array:
        """The cells, rows by columns, for a sample of its units or for their means."""
        raise NotImplementedError

    def draw(self, units: Floats, generator: np.random.Generator) -> Array:
        """The cells for a sample of its units. What the units leave open is drawn at random."""
        return self.decode(units, False)

    def best_guess(self, means: Floats) -> Array:
        """The cells to impute from the units' means: a quantity's mean, or else the mode."""
        return self.decode(means, True)

    def missing(self, source: Array, counting_blanks: bool = False) -> Array:
        """Which cells are empty. A blank that is a category of its own counts only if asked."""
        return np.asarray(np.isnan(source))

    def known(self, source: Array, units: Floats) -> Array:
        """These rows' units, with NaN for those that imputation is to find."""
        return np.where(self.missing(source), np.nan, units)

    def penalty(self, source: Array, units: Floats) -> Array:
        """For each row, the nats that its score loses, beyond what its units say.

        Encoding clips outliers and hides unseen categories, so the RBM cannot judge those.
        """
        return np.zeros(len(source))

    def log_density(self, source: Array, units: Floats) -> Array:
        """For each row, the term that turns a log density of its units into one of its cells."""
        return -self.penalty(source, units)

    def clipped(self, source: Array) -> Array:
        """For each column, how many of these rows have a value beyond what its units can hold."""
        return np.zeros(len(self.columns), int)

    def ranges(self) -> tuple[Sequence[float], Sequence[float]]:
        """For a part that clips: the least and the greatest of each column's usual values."""
        raise NotImplementedError

    def _require_one_each(self, *values: Sequence[object]) -> None:
        if any(len(each) != len(self.columns) for each in values):
            raise ValueError("a list does not have one entry for each column")
