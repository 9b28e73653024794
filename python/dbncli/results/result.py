"""Rows of a result, before any format is chosen."""

from dataclasses import dataclass, field

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.data.column import Column
from dbncli.encoding.binary import Presence
from dbncli.encoding.encoding import Encoding
from dbncli.errors import InputError


@dataclass(frozen=True)
class Result:
    """Some rows of a result: columns of any type, then a matrix of numbers."""

    columns: dict[str, Array]
    matrix: Array | None = None
    matrix_names: list[str] = field(default_factory=list)
    kept: dict[str, Array] = field(default_factory=dict)  # copied from the input, to go first
    copied: dict[str, Column] = field(default_factory=dict)  # the sources of unchanged columns
    shape: tuple[
        int, ...
    ] = ()  # of a row of the matrix, where a format can hold more than one axis
    labels: list[Column] = field(default_factory=list)  # the input's

    @property
    def all_columns(self) -> dict[str, Array]:
        return self.kept | self.columns

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())) if self.matrix is None else self.matrix)

    def numbers(self) -> Array:
        """What a format with room for one array gets: the matrix, or else the columns."""
        if self.matrix is not None:
            return self.matrix.reshape(len(self), *self.shape or [-1])
        columns = list(self.columns.values())
        if len({column.dtype.kind for column in columns}) > 1 or columns[0].dtype == object:
            raise InputError("This table does not fit in one array: write .csv or .parquet.")
        return columns[0] if len(columns) == 1 else np.stack(columns, axis=1)


def as_table(
    encoding: Encoding, units: Floats, mean: bool, generator: np.random.Generator | None = None
) -> Result:
    """The model's columns and constants, in their order. A withheld constant is left empty. With a
    generator, a number is drawn from within its bin, and otherwise it is the bin's mean."""
    columns: dict[int, Array] = {}
    for part, span in encoding.spans():
        if isinstance(part, Presence):
            for column, present in zip(part.columns, (units[:, span] > 0.5).T, strict=True):
                known = columns.get(column, np.full(len(units), part.constants.get(column, np.nan)))
                columns[column] = np.where(present | mean, known, np.nan)
        else:
            own = units[:, span]
            cells = part.draw(own, generator) if generator else part.decode(own, mean)
            columns |= dict(zip(part.columns, encoding.as_cells(part, cells).T, strict=True))
    for column in encoding.schema.of_kind("constant"):
        value = encoding.schema.fields[column].value
        columns[column] = np.full(len(units), np.nan if value is None else value)
    named = {encoding.schema.header(column): columns[column] for column in sorted(columns)}
    if encoding.schema.names is None and all(c.dtype.kind == "f" for c in named.values()):
        return Result({}, np.stack(list(named.values()), axis=1), list(named))
    return Result(named)
