"""Choosing the type of unit for each column that the schema reads."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.data.content import Table
from dbncli.data.dataset import Dataset
from dbncli.data.fields.kinds import holds_numbers
from dbncli.data.fields.settling import OFTEN_MISSING, SHORT_CONSTANT, plain_schema, settle
from dbncli.data.fields.values import SchemaReader
from dbncli.data.matrices import dense
from dbncli.data.schema import Field, Schema
from dbncli.encoding.binary import FEWEST_PIXELS, Flags, Pixels, Presence
from dbncli.encoding.bins import Bins
from dbncli.encoding.calendar import Calendar
from dbncli.encoding.category import Category
from dbncli.encoding.encoding import AnyPart, Encoding
from dbncli.encoding.images import fit_image, shape_of
from dbncli.encoding.real import LEAST_SPREAD, Counts, Numbers
from dbncli.encoding.sparse import are_word_counts, mostly_flags
from dbncli.errors import InputError
from dbncli.phrases import Tell, keep_quiet
from dbncli.settings.training import EncodingSettings
from dbncli.system.threads import in_threads

_WIDEST_SPARSE_TABLE = 1000  # beyond this, sparse real values share one scale
_MOST_BINNED_COLUMNS = 256  # more are a spectrum, a picture or an embedding
_WIDEST_BINNED_TABLE = 512  # counting its flags, which are slow beside ramps
_CELLS_AT_ONCE = 1 << 17

_Columnwise = TypeVar("_Columnwise", Numbers, Flags)  # each of whose fields is a list by columns


def fit_encoding(
    data: Dataset,
    settings: EncodingSettings,
    convolved: bool = False,
    note: Tell = keep_quiet,
    may_bin: bool = True,
) -> Encoding:
    """Without `may_bin`, quantities become bins only if --visible says so."""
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
    schema = _settled(data, schema.inputs, settings, note)
    numbers = len(schema.of_kind("number"))
    may_bin = may_bin and not (shape or preparation.windows) and numbers <= _WIDEST_BINNED_TABLE
    fitter = _Fitter(
        data, schema, settings, settings.visible == "bins" if settings.visible else may_bin
    )
    parts, calendars = list(fitter.parts()), list(fitter.calendars())
    if calendars and not parts:
        title = schema.title(calendars[0].columns[0])
        raise InputError(
            f"{data.name} has no inputs but times (column {title}), and an RBM does not model "
            "those. Add a column of another kind, such as the month's number."
        )
    if not parts:
        reasons = " or ".join(sorted({each for _, each in fitter.schema().left_out()}))
        raise InputError(f"{data.name} has nothing to learn from: its columns are {reasons}.")
    sequences = isinstance(data.content, Table) and data.content.alphabet
    return Encoding(fitter.schema(), [*parts, *calendars], shape, sequences, preparation)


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


class _Fitted(NamedTuple):
    """What some columns of numbers become."""

    quantities: Numbers | None
    flags: Flags | None
    idle: dict[int, float | None]
    gappy: list[int]  # those that are often missing


class _Fitter:
    def __init__(
        self, data: Dataset, schema: Schema, settings: EncodingSettings, binned: bool
    ) -> None:
        self._quantities: type[Numbers] = Bins if binned else Numbers
        self._reader, self._settings = SchemaReader(data, schema), settings
        # For each column of numbers that never varies: its one value, or None if it is empty.
        self._idle: dict[int, float | None] = {}
        self._idle_times: list[int] = []

    def parts(self) -> Iterator[AnyPart]:
        """Fit the parts, in the order of their first columns. All quantities share one part, and so
        do all flags."""
        schema, data = self._reader.schema, self._reader.data
        numeric, parts = schema.of_kind("number"), list[AnyPart]()
        if numeric and (block := self._block(numeric)):
            parts, numeric = [block], []
        else:
            self._reader.data = replace(data, content=data.content.for_column_reads())
        size = max(1, _CELLS_AT_ONCE // len(data))
        pieces = [np.array(numeric[start : start + size]) for start in range(0, len(numeric), size)]
        fitted = list(in_threads(self._fit_numbers, pieces, data.choices.threads))
        if quantities := [each.quantities for each in fitted if each.quantities]:
            parts.append(self._unless_too_many(_joined(quantities)))
        if flags := [each.flags for each in fitted if each.flags]:
            parts.append(_joined(flags))
        self._idle = {column: value for each in fitted for column, value in each.idle.items()}
        gappy = [column for each in fitted for column in each.gappy]
        softmax = isinstance(data.content, Table) and data.content.alphabet
        group = softmax or self._settings.visible == "categorical"
        parts += [Category.fit(self._reader, c, group) for c in schema.of_kind("category")]
        yield from sorted(parts, key=lambda part: part.columns[0])
        if gappy:
            idle = {c: self._idle.pop(c) or 0.0 for c in gappy if c in self._idle}
            constants = {c: value for c, value in idle.items() if not self._is_withheld(value)}
            yield Presence(columns=gappy, constants=constants)

    def _unless_too_many(self, quantities: Numbers) -> Numbers:
        too_many = len(quantities.columns) > _MOST_BINNED_COLUMNS and not self._settings.visible
        return quantities.unbinned if isinstance(quantities, Bins) and too_many else quantities

    def calendars(self) -> Iterator[Calendar]:
        for column in self._reader.schema.of_kind("time"):
            if calendar := Calendar.fit(self._reader, column):
                yield calendar
            else:
                self._idle_times.append(column)

    def schema(self) -> Schema:
        """The schema, with the columns of numbers and times that never vary left out."""
        schema = self._reader.schema
        fields = list(schema.fields)
        for column, value in self._idle.items():
            fields[column] = self._idle_field(fields[column], value)
        for column in self._idle_times:
            fields[column] = Field(fields[column].name, "date")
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
        if visible == "bins":
            _refuse_wide_and_sparse(data)
            return None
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

    def _fit_numbers(self, columns: RowNumbers) -> _Fitted:
        values = np.array(dense(self._reader.numbers(columns.tolist())).T, float, order="C")
        low, high = (each.reduce(values, axis=1) for each in (np.fmin, np.fmax))
        varied, visible = high - low > LEAST_SPREAD, self._settings.visible
        two_valued = ~np.any((values > low[:, None]) & (values < high[:, None]), axis=1)
        is_flag = varied & ((two_valued & (visible != "gaussian")) | (visible == "binary"))
        is_quantity, missing = varied & ~is_flag, np.isnan(values).mean(axis=1)
        idle = zip(columns[~varied].tolist(), low[~varied].tolist(), strict=True)

        def fit(kind: type[_Columnwise], chosen: Array) -> _Columnwise | None:
            return kind.fit(columns[chosen].tolist(), values[chosen]) if chosen.any() else None

        return _Fitted(
            fit(self._quantities, is_quantity),
            fit(Flags, is_flag),
            {column: None if math.isnan(value) else value for column, value in idle},
            columns[(missing >= OFTEN_MISSING) & (missing < 1)].tolist(),
        )


def _joined(parts: list[_Columnwise]) -> _Columnwise:
    """One part with the columns of all these."""
    lists = zip(*map(msgspec.structs.astuple, parts), strict=True)
    values = (list(itertools.chain.from_iterable(each)) for each in lists)
    return type(parts[0])(**dict(zip(parts[0].__struct_fields__, values, strict=True)))
