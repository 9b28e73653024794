"""Choosing the type of unit for each column that the schema reads."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import msgspec
import numpy as np

from dbncli.data.content import Table
from dbncli.data.dataset import Dataset
from dbncli.data.fields.kinds import holds_numbers
from dbncli.data.fields.settling import OFTEN_MISSING, SHORT_CONSTANT, plain_schema, settle
from dbncli.data.fields.values import SchemaReader
from dbncli.data.schema import Field, Schema
from dbncli.encoding.binary import FEWEST_PIXELS, Flags, Pixels, Presence
from dbncli.encoding.category import Category
from dbncli.encoding.encoding import AnyPart, Encoding
from dbncli.encoding.images import fit_image, shape_of
from dbncli.encoding.real import LEAST_SPREAD, Counts, Numbers
from dbncli.encoding.sparse import are_word_counts, mostly_flags
from dbncli.errors import InputError
from dbncli.phrases import Tell, keep_quiet
from dbncli.settings.training import EncodingSettings

_WIDEST_SPARSE_TABLE = 1000  # beyond this, sparse real values share one scale


def fit_encoding(
    data: Dataset, settings: EncodingSettings, convolved: bool = False, note: Tell = keep_quiet
) -> Encoding:
    weights, preparation = data.choices.weights, data.choices.preparation
    if weights is not None and not weights.all():
        data = data[np.flatnonzero(weights)]
    schema = plain_schema(data)
    if not schema.inputs:
        raise InputError(f"{data.name} has no columns besides those in --target and --ignore.")
    shape = shape_of(data, len(schema.inputs), settings.shape)
    if convolved:
        image = fit_image(SchemaReader(data, schema), shape, settings)
        return Encoding(schema, [image], shape, False, preparation)
    fitter = _Fitter(data, _settled(data, schema.inputs, settings, note), settings)
    if not (parts := list(fitter.parts())):
        reasons = " or ".join(sorted({each for _, each in fitter.schema().left_out()}))
        raise InputError(f"{data.name} has nothing to learn from: its columns are {reasons}.")
    sequences = isinstance(data.content, Table) and data.content.alphabet
    return Encoding(fitter.schema(), parts, shape, sequences, preparation)


def _settled(data: Dataset, inputs: list[int], settings: EncodingSettings, note: Tell) -> Schema:
    numeric = set(data.select("--numeric", settings.numeric))
    categorical = set(data.select("--categorical", settings.categorical))
    if both := numeric & categorical:
        raise InputError(f"Column {data.title(min(both))} is in --numeric and --categorical.")
    if settings.visible == "categorical":
        _refuse_wide_and_sparse(data)
        numbers = (c for c in inputs if not data.is_table or holds_numbers(data.column(c)))
        categorical |= set(numbers) - numeric
    return settle(data, numeric, categorical, note)


def _refuse_wide_and_sparse(data: Dataset) -> None:
    if data.is_sparse and data.width > _WIDEST_SPARSE_TABLE:
        raise InputError(f"{data.name} is too wide and sparse for that --visible.")


class _Fitter:
    def __init__(self, data: Dataset, schema: Schema, settings: EncodingSettings) -> None:
        self._reader, self._settings = SchemaReader(data, schema), settings
        # For each column of numbers that never varies: its one value, or None if it is empty.
        self._idle: dict[int, float | None] = {}

    def parts(self) -> Iterator[AnyPart]:
        """Fit the parts, in the order of their columns. Neighbours of one kind share a part."""
        schema, data = self._reader.schema, self._reader.data
        numeric = schema.of_kind("number")
        chosen: dict[int, type[Numbers | Flags] | AnyPart | None] = {}
        if numeric and (block := self._block(numeric)):
            chosen[numeric[0]], numeric = block, []
        else:
            self._reader.data = replace(data, content=data.content.for_column_reads())
        chosen |= {column: self._kind_of_number(column) for column in numeric}
        softmax = isinstance(data.content, Table) and data.content.alphabet
        for column in schema.of_kind("category"):
            group = softmax or self._settings.visible == "categorical"
            chosen[column] = Category.fit(self._reader, column, group)
        ordered = [column for column in sorted(chosen) if chosen[column]]
        for choice, neighbours in itertools.groupby(ordered, chosen.__getitem__):
            if isinstance(choice, type):
                columns = list(neighbours)
                yield choice.fit(columns, map(self._reader.column_numbers, columns))
            elif choice:
                yield choice
        filled = (column for column in numeric if self._idle.get(column, 0) is not None)
        if gappy := [column for column in filled if self._often_missing(column)]:
            values = {c: self._idle.pop(c) or 0.0 for c in gappy if c in self._idle}
            constants = {c: value for c, value in values.items() if not self._is_withheld(value)}
            yield Presence(columns=gappy, constants=constants)

    def schema(self) -> Schema:
        """The schema, with the columns of numbers that never vary left out."""
        schema = self._reader.schema
        fields = list(schema.fields)
        for column, value in self._idle.items():
            fields[column] = self._idle_field(fields[column], value)
        return msgspec.structs.replace(schema, fields=fields)

    def _idle_field(self, field: Field, value: float | None) -> Field:
        if value is None:
            return Field(field.name, "empty")
        return field.as_constant(value, self._is_withheld(value))

    def _is_withheld(self, constant: float) -> bool:
        """Samples of an array need all its columns. In a table, a constant of many digits could be
        an account's number, so the model does not hold it."""
        return self._reader.data.is_table and float(f"{constant:.{SHORT_CONSTANT}g}") != constant

    def _block(self, columns: list[int]) -> AnyPart | None:
        """One part for all the columns of numbers, if they are pixels, word counts or sparse."""
        data, visible = self._reader.data, self._settings.visible
        if visible == "counts":
            return Counts.fit(columns, self._reader.numbers(columns))
        if self._settings.numeric or (data.choices.preparation.windows and not visible):
            return None
        values = self._reader.numbers(columns)
        if data.is_sparse and not visible and are_word_counts(values):
            return Counts.fit(columns, values)
        if visible != "gaussian":
            pixels = Pixels.fit(columns, values, visible == "binary", len(data.content.shape) > 1)
            narrow = data.is_table and len(columns) < FEWEST_PIXELS
            if pixels and not (narrow and np.isnan(values).any()):
                return pixels
        if visible == "binary":
            _refuse_wide_and_sparse(data)
        wide = data.is_sparse and data.width > _WIDEST_SPARSE_TABLE
        return Numbers.fit_sparse(columns, values) if wide and not mostly_flags(values) else None

    def _often_missing(self, column: int) -> bool:
        return bool(np.isnan(self._reader.column_numbers(column)).mean() >= OFTEN_MISSING)

    def _kind_of_number(self, column: int) -> type[Numbers | Flags] | None:
        values, visible = self._reader.column_numbers(column), self._settings.visible
        low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        if not high - low > LEAST_SPREAD:
            self._idle[column] = None if np.isnan(low) else low
            return None
        two_valued = not np.any((values > low) & (values < high))
        return Flags if visible == "binary" or (two_valued and visible != "gaussian") else Numbers
