"""A column of categories, which becomes a softmax group, or one binary unit if it has two."""

import math
from collections.abc import Callable

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.data.fields.values import MISSING, SchemaReader
from dbncli.data.schema import Position, Schema
from dbncli.data.spelling import UNSEEN
from dbncli.encoding.codes import Code
from dbncli.encoding.formula import Formula
from dbncli.encoding.part import NOVELTY, Part


class Category(Part, frozen=True, dict=True):
    """A column of categories. Its cells are places among the categories that the schema lists. One
    that is missing or unseen is each category with its share of the training rows; but where
    rare values share a category, it is that one."""

    shares: list[float]
    binary: bool
    blank: bool  # the first category is that of missing cells
    rare_values: Position = 0  # how many share the last category

    def __post_init__(self) -> None:
        if len(self.columns) != 1 or not self.shares or (self.binary and len(self.shares) != 2):
            raise ValueError("categories do not fit their column")

    @classmethod
    def fit(cls, reader: SchemaReader, column: int, softmax: bool) -> "Category":
        field, places = reader.schema.fields[column], reader.categories(column)
        categories = field.categories
        counts = np.bincount(places[places >= 0], minlength=len(categories))
        shares = counts / counts.sum() if counts.any() else np.full(len(counts), 1 / len(counts))
        binary = len(categories) == 2 and not softmax
        return cls(
            columns=[column],
            shares=shares.tolist(),
            binary=binary,
            blank="" in categories,
            rare_values=field.rare_values,
        )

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
        fill = (places == places[-1]).astype(float) if self.rare_values else self.shares[first:]
        return Formula("category", self.columns * len(places), places, fill=fill)

    def read(self, reader: SchemaReader) -> Array:
        return reader.categories(self.columns[0])[:, None]

    def typical(self) -> Array:
        return np.array([np.argmax(self.shares)])

    def encode(self, source: Array) -> Floats:
        unknown = self.shares[1] if self.binary else np.nan
        unknown = len(self.shares) - 1 if self.rare_values else unknown
        return np.where(source < 0, np.float32(unknown), source.astype(np.float32))

    def decode(self, units: Floats, mean: bool) -> Array:
        chosen = (units[:, 0] > 0.5).astype(int) if self.binary else units.argmax(axis=1)
        return np.asarray(chosen[:, None])

    def best_guess(self, means: Floats) -> Array:
        """The rare values may be likeliest together, but none of them is alone."""
        if self.rare_values:
            means = means.copy()
            means[:, -1] = 0
        return self.decode(means, True)

    def missing(self, source: Array, counting_blanks: bool = False) -> Array:
        return np.asarray(source == (0 if counting_blanks and self._blanks_are_gaps else MISSING))

    def known(self, source: Array, units: Floats) -> Array:
        units = np.where(self.missing(source, True), np.nan, units)
        if self._blanks_are_gaps:
            units[:, 0] = 0
        return units

    def penalty(self, source: Array, units: Floats) -> Array:
        """A rare value has an equal part of its category's probability."""
        if self.rare_values:
            return np.asarray(math.log(self.rare_values) * (source[:, 0] == len(self.shares) - 1))
        return np.asarray(NOVELTY * (source[:, 0] == UNSEEN))

    @property
    def _blanks_are_gaps(self) -> bool:
        """Whether to impute empty cells. In a column of one word or nothing, empty means no."""
        return self.blank and len(self.shares) > 2
