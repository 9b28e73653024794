"""A column of categories, which becomes a softmax group, or one binary unit if it has two."""

from collections.abc import Callable

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.data.fields.values import MISSING, SchemaReader
from dbncli.data.schema import Schema
from dbncli.data.spelling import UNSEEN
from dbncli.encoding.codes import Code
from dbncli.encoding.formula import Formula
from dbncli.encoding.part import NOVELTY, Part


class Category(Part, frozen=True, dict=True):
    """A column of categories. Its cells are places among the categories that the schema lists. One
    that is missing or unseen is each category with its share of the training rows."""

    shares: list[float]
    binary: bool
    blank: bool  # the first category is that of missing cells

    def __post_init__(self) -> None:
        if len(self.columns) != 1 or not self.shares or (self.binary and len(self.shares) != 2):
            raise ValueError("categories do not fit their column")

    @classmethod
    def fit(cls, reader: SchemaReader, column: int, softmax: bool) -> "Category":
        categories, places = reader.schema.fields[column].categories, reader.categories(column)
        counts = np.bincount(places[places >= 0], minlength=len(categories))
        shares = counts / counts.sum() if counts.any() else np.full(len(counts), 1 / len(counts))
        binary = len(categories) == 2 and not softmax
        return cls(columns=[column], shares=shares.tolist(), binary=binary, blank="" in categories)

    def unit_groups(self) -> list[tuple[str, int]]:
        return [("binary", 1) if self.binary else ("softmax", len(self.shares))]

    def codes(self) -> list[Code]:
        return [Code() if self.binary else Code(self.shares)]

    def unit_name(self, unit: int, column_name: Callable[[int], str], schema: Schema) -> str:
        category = schema.fields[self.columns[0]].categories[unit + self.binary]
        return f"{column_name(self.columns[0])} = {category or '(empty)'}"

    def formula(self) -> Formula:
        first = int(self.binary)  # two categories share one unit, which is on for the second
        places = np.arange(first, len(self.shares))
        return Formula("category", self.columns * len(places), places, fill=self.shares[first:])

    def read(self, reader: SchemaReader) -> Array:
        return reader.categories(self.columns[0])[:, None]

    def typical(self) -> Array:
        return np.array([np.argmax(self.shares)])

    def encode(self, source: Array) -> Floats:
        unknown = np.float32(self.shares[1] if self.binary else np.nan)
        return np.where(source < 0, unknown, source.astype(np.float32))

    def decode(self, units: Floats, mean: bool) -> Array:
        chosen = (units[:, 0] > 0.5).astype(int) if self.binary else units.argmax(axis=1)
        return np.asarray(chosen[:, None])

    def missing(self, source: Array, counting_blanks: bool = False) -> Array:
        return np.asarray(source == (0 if counting_blanks and self._blanks_are_gaps else MISSING))

    def known(self, source: Array, units: Floats) -> Array:
        units = np.where(self.missing(source, True), np.nan, units)
        if self._blanks_are_gaps:
            units[:, 0] = 0
        return units

    def penalty(self, source: Array, units: Floats) -> Array:
        return np.asarray(NOVELTY * (source[:, 0] == UNSEEN))

    @property
    def _blanks_are_gaps(self) -> bool:
        """Whether to impute empty cells. In a column of one word or nothing, empty means no."""
        return self.blank and len(self.shares) > 2
