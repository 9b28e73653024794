"""The schema: what training settled about a file's columns. The model stores it, and every later
file is read by it. `fields/settling.py` makes one, and `fields/values.py` applies it."""

import hashlib
import itertools
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated, Literal

import msgspec
import numpy as np

from dbncli.arrays import Array
from dbncli.caching import cached
from dbncli.data.column import number_text
from dbncli.data.missing import numbers_among
from dbncli.data.spelling import meaning

Position = Annotated[int, msgspec.Meta(ge=0)]

# The category that a column's rare values share, with those that training never had.
OTHER = "(other)"

Kind = Literal[
    "number",
    "category",
    "time",  # dates, times of day, or both
    "constant",
    "empty",
    "date",  # times that are left out: a recording's, those that never vary, and all of format 1
    "identifier",
    "text",
    "nested",
    "unread",  # a target, or a column that the user set aside
]
_REASONS = {
    "constant": "constant",
    "empty": "empty",
    "date": "dates",
    "identifier": "identifiers",
    "text": "identifiers or free text",
    "nested": "lists or records",
}


class TimeFormat(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the cells of a column of times cannot say for themselves."""

    dated: bool = True  # else the cells are times of day alone
    day_first: bool | None = None  # in 01/02/2024; None if training had no such date
    # A year of two digits is one of the hundred from this one on.
    first_year: Annotated[int, msgspec.Meta(ge=0, le=9900)] = 1950


class Field(msgspec.Struct, frozen=True, omit_defaults=True):
    """How one column is read."""

    name: str | None = None  # None if the file has no header
    kind: Kind = "number"
    # The words and numbers that mean a missing cell here, besides those that do in every column.
    missing: list[str] = []
    categories: list[str] = []  # "" is the first if missing cells are a category of their own
    lenient: bool = False  # any word counts as a missing number
    rare_values: Position = 0  # how many share the last category, which is then OTHER
    time: TimeFormat = TimeFormat()
    # A constant is withheld unless it is too short to hide. Then it has a digest, and its value is
    # None for a number, and "" for text.
    value: float | str | None = None
    digest: str | None = None

    def as_constant(self, value: float | str, withheld: bool) -> "Field":
        text = value if isinstance(value, str) else number_text(value)
        if not withheld:
            return Field(self.name, "constant", self.missing, value=value)
        stand_in = "" if isinstance(value, str) else None
        return Field(self.name, "constant", self.missing, value=stand_in, digest=_digest(text))

    def is_its_constant(self, text: str) -> bool:
        if self.digest or self.value is None:
            return _digest(text) == self.digest
        own = self.value if isinstance(self.value, str) else number_text(self.value)
        return meaning(text) == meaning(own)


def _digest(text: str) -> str:
    """Short enough to fit countless texts, and long enough to notice that a constant changed."""
    key = meaning(text)
    plain = str(key.normalize()) if isinstance(key, Decimal) else key
    return hashlib.sha256(plain.encode()).hexdigest()[:4]


class Targets(msgspec.Struct, frozen=True):
    """Where a training file had its target columns."""

    positions: list[Position] = []
    names: list[str] | None = None
    width: int = 0
    categorical: bool = False  # --categorical named them, so each spelling is a class


class Schema(msgspec.Struct, frozen=True, dict=True):
    fields: Annotated[list[Field], msgspec.Meta(min_length=1)]  # one for each column
    targets: Targets = Targets()
    missing: list[str] | None = None  # the words of --missing; None for the usual ones
    first_index: Literal[0, 1] | None = None  # of the features, if the file was libsvm
    decimal_comma: bool = False  # settles a later file that does not show its own decimal mark
    image_bits: Literal[8, 16] = 8  # the depth to which image files are brought

    def __post_init__(self) -> None:
        if len({field.name is None for field in self.fields}) > 1:
            raise ValueError("only some of the columns have names")

    @property
    def width(self) -> int:
        return len(self.fields)

    @cached
    def names(self) -> list[str] | None:
        return None if self.fields[0].name is None else [str(each.name) for each in self.fields]

    @cached
    def inputs(self) -> list[int]:
        """All columns but the unread ones, whether or not they become units."""
        return [column for column, field in enumerate(self.fields) if field.kind != "unread"]

    @cached
    def used(self) -> list[int]:
        """The columns that the model takes."""
        return self.of_kind("number", "category", "time")

    @cached
    def coded(self) -> list[int]:
        """The columns that have numbers of their own that mean a missing cell."""
        fields = enumerate(self.fields)
        return [column for column, each in fields if each.missing and numbers_among(each.missing)]

    @cached
    def constants(self) -> list[int]:
        return self.of_kind("constant")

    @cached
    def positions_by_header(self) -> dict[tuple[str, ...], dict[int, int]]:
        """Where `fields/matching.py` found the columns under the latest header."""
        return {}

    def code_rows(self, columns: Sequence[int], given: list[str] | None) -> Array:
        """The numbers that mean a missing cell, with those of --missing `given`, as a matrix with
        a column for each of these. One that has fewer than another is filled up with infinity."""
        fields = map(self.fields.__getitem__, columns)
        own = [
            [] if f.kind == "time" else numbers_among([*f.missing, *(given or ())]) for f in fields
        ]
        rows = list(itertools.zip_longest(*own, fillvalue=np.inf))
        return np.array(rows, float).reshape(len(rows), len(columns))

    def of_kind(self, *kinds: Kind) -> list[int]:
        return [column for column, field in enumerate(self.fields) if field.kind in kinds]

    def left_out(self) -> list[tuple[int, str]]:
        """Each input column that becomes no unit, with the reason in words."""
        kinds = ((column, field.kind) for column, field in enumerate(self.fields))
        return [(column, _REASONS[kind]) for column, kind in kinds if kind in _REASONS]

    def title(self, column: int) -> str:
        """What a message calls the column: its name, or else its number from 1."""
        return self.fields[column].name or str(column + 1)

    def header(self, column: int) -> str:
        """What the header of a result calls the column."""
        return self.fields[column].name or f"column{column + 1}"
