"""Settling the schema, once, in training: by the user's options, then by what the file declares,
and only then by its cells. Every choice that loses or recodes a value is named in a note."""

import shlex
from collections.abc import Collection
from dataclasses import replace

import msgspec
import numpy as np

from dbncli.arrays import Array
from dbncli.data.band import Band
from dbncli.data.column import Column, fractional
from dbncli.data.content import NumberRows, Table
from dbncli.data.dataset import Dataset
from dbncli.data.fields.categories import tally
from dbncli.data.fields.gaps import Gaps
from dbncli.data.fields.identifiers import is_clock, may_identify, numbers_identify, texts_identify
from dbncli.data.fields.kinds import columns_of_numbers, spells_numbers
from dbncli.data.fields.matching import targets_of
from dbncli.data.fields.times import settle_times
from dbncli.data.missing import words_for_missing_numbers
from dbncli.data.schema import OTHER, Field, Kind, Schema
from dbncli.errors import InputError
from dbncli.phrases import Tell, counted, keep_quiet, listing

MOST_CATEGORIES = 10_000
OFTEN_MISSING = 0.05  # the share of empty cells from which emptiness is an input of its own
SHORT_CONSTANT = 3  # the most characters or digits in a constant that a model holds as it is

# More values of one row each share a category: they teach nothing, and may be names or free text.
_MOST_LONE_VALUES = 20
_FEW_CATEGORIES = 500  # up to so many, --categorical keeps even the rare ones apart
_PLAINLY_DISTINCT = 10_000
_DECLARED_KINDS: dict[str | None, Kind] = {
    "date": "date",
    "index": "identifier",
    "nested": "nested",
}


def plain_schema(data: Dataset) -> Schema:
    """The data's columns with nothing guessed: every input is a number."""
    content, unread = data.content, data.choices.non_inputs
    number, other = Field(), Field(kind="unread")
    fields = [other if position in unread else number for position in range(data.width)]
    if data.names:
        fields = [Field(name, each.kind) for name, each in zip(data.names, fields, strict=True)]
    if isinstance(content, NumberRows):
        bits, first_index, comma = content.image_bits or 8, content.first_index, False
    else:
        bits, first_index, comma = 8, None, bool(content.decimal_commas)
    return Schema(fields, targets_of(data), data.choices.missing, first_index, comma, bits)


def settle(
    data: Dataset,
    numeric: Collection[int] = (),
    categorical: Collection[int] = (),
    note: Tell = keep_quiet,
) -> Schema:
    """Decide how each column is read. `numeric` and `categorical` have the positions of the columns
    that the user has named in those options."""
    schema = plain_schema(data)
    if categorical:
        data = replace(data, content=data.content.for_column_reads())
    settler = _Settler(data, set(numeric), set(categorical), note)
    fields = list(schema.fields)
    times = settler.times(schema.inputs)
    for position in settler.unusual(schema.inputs):
        fields[position] = times.get(position) or settler.field(position)
    if isinstance(data.content, Table) and data.content.alphabet:
        letters = sorted({letter for each in fields for letter in each.categories})
        for position in schema.inputs:
            fields[position] = msgspec.structs.replace(fields[position], categories=letters)
    settler.note_codes(schema.inputs)
    classes = any(position in categorical for position in schema.targets.positions)
    targets = msgspec.structs.replace(schema.targets, categorical=classes)
    return msgspec.structs.replace(schema, fields=fields, targets=targets)


def settle_recording(data: Dataset, note: Tell) -> Schema:
    """Every input is a channel, except for times and sample numbers, which would tell the
    recordings apart."""
    schema, settler = plain_schema(data), _Settler(data, set(), set(), note)
    clocks = [p for p in schema.inputs if _is_clock(data.column(p), data)]
    clocks = clocks if len(clocks) < len(schema.inputs) else []
    fields = list(schema.fields)
    for position in schema.inputs:
        name = fields[position].name
        fields[position] = Field(name, "date") if position in clocks else settler.number(position)
    if clocks:
        note(f"Left out: {listing(list(map(data.title, clocks)))} (times or sample numbers).")
    settler.note_codes(schema.inputs)
    return msgspec.structs.replace(schema, fields=fields)


def _is_clock(column: Column, data: Dataset) -> bool:
    if column.declared in ("date", "index") or spells_numbers(column):
        return column.declared in ("date", "index") or is_clock(column.numbers, data.origin.file)
    return len(column.words) > max(20, len(column) / 1000) and column.declared != "category"


class _Settler:
    def __init__(self, data: Dataset, numeric: set[int], categorical: set[int], note: Tell) -> None:
        self._data, self._numeric, self._categorical, self._note = data, numeric, categorical, note
        self._given = data.choices.missing
        self._numbers = np.ones(data.width, bool)
        if isinstance(data.content, Table):
            self._numbers = columns_of_numbers(data.content, self._given)
        self._gaps = Gaps.of_inputs(data, self._numbers)
        self._alone = data.width - len(data.choices.non_inputs) == 1

    def unusual(self, inputs: list[int]) -> list[int]:
        """The positions of the columns that may be anything but plain numbers."""
        found = {*self._numeric, *self._categorical, *self._gaps.codes}
        if isinstance(table := self._data.content, Table):
            found.update(np.flatnonzero(~self._numbers | table.marks(self._may_identify)).tolist())
        return sorted(found.intersection(inputs))

    def _may_identify(self, band: Band) -> Array:
        names, files = self._data.names, len(self._data.origin.paths)
        return may_identify(
            band.numbers, lambda i: names[band.positions[i]] if names else "", files
        )

    def times(self, inputs: list[int]) -> dict[int, Field]:
        """The columns of dates and times. They are settled together, since one of them may show the
        order of day and month for all."""
        data, named = self._data, self._numeric | self._categorical
        texts = set(np.flatnonzero(~self._numbers).tolist()).intersection(inputs) - named
        fields = {}
        for position, way in settle_times(data, sorted(texts)).items():
            name = data.names[position] if data.names else None
            fields[position] = Field(name, "time", time=way) if way else Field(name, "date")
        return fields

    def field(self, position: int) -> Field:
        data, column = self._data, self._data.column(position)
        name = data.names[position] if data.names else None
        if position in self._numeric or not (data.is_table or position in self._categorical):
            return self.number(position)
        if position in self._categorical:
            return self._text(position, column, asked=True)
        if column.declared in _DECLARED_KINDS:
            return Field(name, _DECLARED_KINDS[column.declared])
        if not self._numbers[position]:
            return self._text(position, column, asked=False)
        files = len(data.origin.paths)
        if not self._alone and numbers_identify(column.numbers, name or "", files):
            return Field(name, "identifier")
        return self.number(position)

    def number(self, position: int) -> Field:
        data = self._data
        missing, lenient = list(self._gaps.codes.get(position, ())), position in self._numeric
        if lenient:  # a word that recurs, such as ND, is the column's own mark for a gap
            usual, counts = (
                words_for_missing_numbers(self._given),
                data.column(position).word_counts(),
            )
            missing += [word for word in counts if counts[word] > 2 and word.lower() not in usual][
                :10
            ]
        return Field(data.names[position] if data.names else None, "number", missing, [], lenient)

    def note_codes(self, inputs: list[int]) -> None:
        data, holders = self._data, dict[str, list[str]]()
        for position in sorted(self._gaps.codes.keys() & set(inputs) - self._categorical):
            for code in self._gaps.codes[position]:
                if np.any(data.column(position).numbers == float(code)):
                    holders.setdefault(code, []).append(data.title(position))
        for code, titles in holders.items():
            others = shlex.quote(",".join(sorted({*self._gaps.marks, *holders} - {code})))
            self._note(
                f"{code} lies far from all other values, and counts as missing in "
                f"{listing(titles)}. If it is a reading, give --missing={others}"
            )

    def _text(self, position: int, column: Column, asked: bool) -> Field:
        data, title = self._data, self._data.title(position)
        name = data.names[position] if data.names else None
        if len(column.words) > max(_PLAINLY_DISTINCT, 0.9 * len(column)) and not asked:
            return Field(name, "text")
        found = tally(column, self._given, self._gaps.words, as_spelled=asked)
        counts, blank = found.counts, found.blanks >= OFTEN_MISSING * len(column)
        if isinstance(data.content, Table) and data.content.alphabet:
            return Field(name, "category", categories=list(counts))
        if not counts:
            return Field(name, "empty")
        if len(counts) == 1 and not blank:
            (value,) = counts
            return Field(name, missing=found.missing).as_constant(
                value, len(value) > SHORT_CONSTANT
            )
        if not asked and texts_identify(counts, name or "", column.declared == "category"):
            return Field(name, "text")
        if asked and len(counts) > _FEW_CATEGORIES and fractional(column.numbers).any():
            raise InputError(
                f"Column {title} of {data.name} has {len(counts):,} different numbers with "
                f"decimals: too many for categories (the limit is {_FEW_CATEGORIES})."
            )
        if not (kept := _with_own_units(counts, asked)):
            return Field(name, "text")
        rare = len(counts) - len(kept)
        pooling = [f"its rarest {counted(rare, 'value')} share the category {OTHER}"] * bool(rare)
        for remark in found.remarks() + _numbers_as_codes(column, asked) + pooling:
            self._note(f"Column {title}: {remark}.")
        categories = [""] * blank + kept + [OTHER] * bool(rare)
        return Field(name, "category", found.missing, categories, rare_values=rare)


def _with_own_units(counts: dict[str, int], asked: bool) -> list[str]:
    """The values that are categories of their own, in their order. The rest share one."""
    common = [text for text in counts if counts[text] > 1]
    few_are_rare = len(counts) - len(common) <= _MOST_LONE_VALUES
    # A column that the user asked for is not reduced to its shared category.
    mostly_rare = 2 * sum(map(counts.__getitem__, common)) < sum(counts.values())
    keeps_rare = few_are_rare or (asked and (len(counts) <= _FEW_CATEGORIES or mostly_rare))
    ranked = sorted(counts if keeps_rare else common, key=lambda text: -counts[text])
    kept = set(ranked[:MOST_CATEGORIES])
    if len(kept) < len(counts):
        kept.discard(OTHER)  # as in a file that `dbn sample` wrote
    return [text for text in counts if text in kept]


def _numbers_as_codes(column: Column, asked: bool) -> list[str]:
    if asked or column.declared == "category" or not spells_numbers(column):
        return []
    reason = "are declared as text" if column.declared else "have leading zeros"
    return [f"its numbers {reason}, so they are categories; --numeric would make them quantities"]
