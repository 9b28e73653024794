"""The encoding as a whole: which columns, which units, and applying both to a file."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import msgspec
import numpy as np

from dbncli.arrays import Array, Floats, RowNumbers
from dbncli.caching import cached
from dbncli.data.content import NumberRows
from dbncli.data.dataset import Dataset
from dbncli.data.fields.matching import conformed, locate
from dbncli.data.fields.values import MISSING, SchemaReader, category_places
from dbncli.data.matrices import Matrix, blocks, compact, dense, is_sparse
from dbncli.data.preparation import Preparation
from dbncli.data.schema import Field, Schema
from dbncli.encoding.binary import Flags, Pixels, Presence
from dbncli.encoding.bins import Bins
from dbncli.encoding.calendar import Calendar
from dbncli.encoding.category import Category
from dbncli.encoding.channels import Channels
from dbncli.encoding.codes import Code, Codebook
from dbncli.encoding.images import check_axes
from dbncli.encoding.part import NOVELTY
from dbncli.encoding.real import Counts, Numbers
from dbncli.encoding.rows import RowStore
from dbncli.encoding.scale import other_scale
from dbncli.errors import InputError, RowError
from dbncli.phrases import listing

AnyPart = Pixels | Flags | Presence | Numbers | Bins | Channels | Counts | Category | Calendar

_MOST_COLUMNS_NOTED = 3  # with their counts and ranges


class Encoding(msgspec.Struct, frozen=True, dict=True):
    schema: Schema
    parts: list[AnyPart]
    shape: tuple[int, ...] = ()  # of an image
    sequences: bool = False
    preparation: Preparation = Preparation()

    def __post_init__(self) -> None:
        schema, counts = self.schema, sum(isinstance(part, Counts) for part in self.parts)
        groups = {p.columns[0]: len(p.shares) for p in self.parts if isinstance(p, Category)}
        times = [part.columns[0] for part in self.parts if isinstance(part, Calendar)]
        others = self.parts[: len(self.parts) - len(times)]  # calendars come last
        if (
            not others
            or any(isinstance(part, Calendar) for part in others)
            or times != schema.of_kind("time")
            or counts > 1
            or sorted({column for part in self.parts for column in part.columns}) != schema.used
            or groups != {c: len(schema.fields[c].categories) for c in schema.of_kind("category")}
        ):
            raise ValueError("the parts do not fit the columns")
        if (windows := self.preparation.windows) and windows.width != schema.width:
            raise ValueError("the windows do not fit the columns")

    @classmethod
    def of_probabilities(cls, columns: int) -> "Encoding":
        return cls(Schema([Field()] * columns), [Pixels(columns=list(range(columns)))])

    @property
    def file_schema(self) -> Schema:
        """The schema by which files are read. With windows, `schema` is for the cut rows."""
        return self.preparation.windows.recording if self.preparation.windows else self.schema

    def with_missing(self, words: list[str]) -> "Encoding":
        """This encoding with the words for a missing cell that --missing gives."""
        replace, preparation = msgspec.structs.replace, self.preparation
        if windows := preparation.windows:
            windows = replace(windows, recording=replace(windows.recording, missing=words))
        preparation = replace(preparation, windows=windows)
        return replace(self, schema=replace(self.schema, missing=words), preparation=preparation)

    def as_cells(self, part: AnyPart, decoded: Array) -> Array:
        """What the part decoded, with each category's text in place of its number."""
        if not isinstance(part, Category):
            return decoded
        return np.asarray(np.array(self.schema.fields[part.columns[0]].categories)[decoded])

    def unit_groups(self) -> list[tuple[str, int]]:
        """The visible layer: each group's type of unit, and its number of units."""
        return [group for part in self.parts for group in part.unit_groups()]

    @cached
    def units(self) -> int:
        return sum(size for _, size in self.unit_groups())

    @cached
    def codes(self) -> list[Code]:
        return [code for part in self.parts for code in part.codes()]

    @cached
    def codebook(self) -> Codebook | None:
        """None if the codes are the visible units themselves."""
        return Codebook(self.codes) if self.codes.count(Code()) < len(self.codes) else None

    @cached
    def binned_columns(self) -> int:
        return sum(len(part.columns) for part in self.parts if isinstance(part, Bins))

    @property
    def has_bins(self) -> bool:
        return self.binned_columns > 0

    @cached
    def unbinned(self) -> "Encoding":
        """This encoding with Gaussian units in place of bins."""
        parts = [part.unbinned if isinstance(part, Bins) else part for part in self.parts]
        return msgspec.structs.replace(self, parts=parts) if self.has_bins else self

    @cached
    def without_times(self) -> "Encoding":
        """This encoding with its times left out. It has the same visible units."""
        if not self.schema.of_kind("time"):
            return self
        parts: list[AnyPart] = [part for part, _ in self.spans()]
        fields = [Field(f.name, "date") if f.kind == "time" else f for f in self.schema.fields]
        replace = msgspec.structs.replace
        return replace(self, schema=replace(self.schema, fields=fields), parts=parts)

    @property
    def pixels(self) -> Pixels | None:
        """The only part, if the encoding is for images or wholly binary data."""
        first = self.parts[0]
        return first if isinstance(first, Pixels) and len(self.parts) == 1 else None

    @property
    def counts(self) -> Counts | None:
        return next((part for part in self.parts if isinstance(part, Counts)), None)

    def spans(self) -> list[tuple[AnyPart, slice]]:
        """Each part that has visible units, with the slice of the visible layer that they take."""
        return self._spans

    @cached
    def _spans(self) -> list[tuple[AnyPart, slice]]:
        sizes = (sum(size for _, size in part.unit_groups()) for part in self.parts)
        ends = [0, *itertools.accumulate(sizes)]
        spans = [(part, slice(*ends[i : i + 2])) for i, part in enumerate(self.parts)]
        return [(part, span) for part, span in spans if not isinstance(part, Calendar)]

    def visible_sources(self, rows: RowStore) -> Sequence[Matrix]:
        """The rows' source for each of `spans`, whether or not they were read with their times."""
        return rows.sources[: len(self._spans)]

    def unit_name(self, unit: int) -> str:
        """What a visible unit stands for, such as `island = Dream`."""
        part, span = next((part, span) for part, span in self.spans() if unit < span.stop)
        return part.unit_name(unit - span.start, self._column_name, self.schema)

    def _column_name(self, column: int) -> str:
        if windows := self.preparation.windows:
            step, channel = divmod(column, windows.shape[1])
            name = f"bin {step}" if windows.spectrum else f"sample {step + 1}"
            title = windows.recording.header(windows.recording.used[channel])
            return f"{title}, {name}" if windows.shape[1] > 1 else name
        if self.sequences:
            return f"position {column}"  # the first column has the sequences' names
        if self.schema.names:
            return self.schema.title(column)
        first = 1 if self.schema.first_index is None else self.schema.first_index
        return f"{'word' if self.counts else 'column'} {column + first}"

    def incomplete(self, rows: RowStore, counting_blanks: bool = False) -> Array:
        """For each row, whether it has an empty cell."""
        counts = [
            self._total(
                rows, block, lambda part, s, _: part.missing(s, counting_blanks).sum(axis=1)
            )
            for block in blocks(len(rows), self.units)
        ]
        return np.concatenate(counts) > 0

    def penalty(self, rows: RowStore, chosen: RowNumbers | slice, units: Floats) -> Array:
        """The nats that each chosen row's score loses, beyond what its visible `units` say."""
        return self._total(rows, chosen, lambda part, s, span: part.penalty(s, units[:, span]))

    def log_density(self, rows: RowStore, chosen: RowNumbers, units: Floats) -> Array:
        """For each chosen row, the log density of its cells given its visible `units`."""
        return self._total(rows, chosen, lambda part, s, span: part.log_density(s, units[:, span]))

    def constants_in(self, data: Dataset) -> Iterator[tuple[int, Field, list[str], Array]]:
        """For each column that was constant in training and that the data has: its position there,
        its field, its distinct cells with "" for a missing one, and each row's place among them."""
        for column, position in self._find_constants(data).items():
            cells, field = data.column(position), self.schema.fields[column]
            as_text = isinstance(field.value, str)  # else 5% is the number 0.05
            texts, rows = (cells if as_text else dataclasses.replace(cells, written=None)).texts()
            gaps = category_places(texts, field, data.choices.missing, declared=False) == MISSING
            gaps &= [not field.is_its_constant(text) for text in texts]
            yield position, field, np.where(gaps, "", texts).tolist(), rows

    def penalties_of_constants(self, data: Dataset) -> dict[int, Array]:
        """For each constant column that the data has, each row's penalty for a change in it."""
        columns, penalties = {found: c for c, found in self._find_constants(data).items()}, {}
        for position, field, texts, rows in self.constants_in(data):
            changed = [bool(text) and not field.is_its_constant(text) for text in texts]
            penalties[columns[position]] = NOVELTY * np.array(changed)[rows]
        return penalties

    def penalty_of_unused(self, data: Dataset) -> Array:
        """Each row's penalty for constants that changed and features that training never had."""
        total = np.zeros(len(data))
        if isinstance(data.content, NumberRows) and data.content.unknown is not None:
            total += NOVELTY * data.content.unknown
        return sum(self.penalties_of_constants(data).values(), total)

    def _find_constants(self, data: Dataset) -> dict[int, int]:
        """The position in the data of each constant column that it has."""
        found = locate(data, self.without_times.schema) if self.schema.constants else {}
        return {column: found[column] for column in self.schema.constants if column in found}

    def _total(
        self,
        rows: RowStore,
        chosen: RowNumbers | slice,
        of_part: Callable[[AnyPart, Array, slice], Array],
    ) -> Array:
        pairs = zip(self._spans, self.visible_sources(rows), strict=True)
        return np.asarray(
            np.sum([of_part(p, dense(s[chosen]), span) for (p, span), s in pairs], axis=0)
        )

    def describe(self) -> str:
        windows = self.preparation.windows
        return (f"{windows.describe()}: " if windows else "") + self._describe_columns()

    def _describe_columns(self) -> str:
        if pixels := self.pixels:
            return f"{self.units:,} columns in {pixels.low}..{pixels.high}, as binary units"
        names = {"gaussian": "Gaussian", "softmax": "categorical", "counts": "word counts"}
        kinds: Counter[str] = Counter()
        for part in self.parts:
            if isinstance(part, Calendar):
                kinds["of times"] += 1
            elif not isinstance(part, Presence):
                kinds["binned" if isinstance(part, Bins) else part.unit_groups()[0][0]] += len(
                    part.columns
                )
        listing = ", ".join(f"{count:,} {names.get(kind, kind)}" for kind, count in kinds.items())
        return f"{kinds.total():,} columns ({listing}), as {self.units:,} visible units"

    def describe_left_out(self) -> str | None:
        titles: dict[str, list[str]] = {}
        for column, reason in self.schema.left_out():
            titles.setdefault(reason, []).append(self.schema.title(column))
        groups = [f"{listing(titles[reason])} ({reason})" for reason in sorted(titles)]
        guessed = bool(titles.keys() - {"constant", "empty"})
        advice = " To use one, name it in --categorical, or in --numeric if it holds numbers."
        return f"Left out: {'; '.join(groups)}.{advice * guessed}" if groups else None

    def apply(
        self,
        data: Dataset,
        check_scale: bool = True,
        gaps_expected: bool = False,
        bits_expected: bool = False,
    ) -> RowStore:
        """The data's rows as visible units, encoded when they are asked for.

        An array of images may have no NaN unless `gaps_expected`. With `bits_expected`, a file of
        only 0 and 1 is taken for binarised pixels, whatever their range was in training.
        """
        check_axes(data, self.shape, "the model takes")
        notes, pixels = list[str](), self.pixels
        reader = SchemaReader(conformed(data, self.schema), self.schema, notes.append)
        sources = [part.read(reader) for part in self.parts]
        if pixels and not (gaps_expected or data.is_table or data.is_sparse):
            _refuse_missing_pixels(sources[0], pixels, reader)
        if bits_expected and pixels and _only_bits(sources[0]):
            sources = [compact(np.where(sources[0], np.int16(pixels.high), np.int16(pixels.low)))]
        if check_scale and (evidence := other_scale(self.schema, self.parts, sources)):
            finding = f"{data.name} is on another scale than the training data: {evidence}."
            if not data.choices.any_scale:
                raise InputError(
                    f"{finding} Give values in the training data's units, or add --any-scale."
                )
            notes.append(finding)
        notes += self._matched_by_order(reader)
        count, notes = len(data), list(dict.fromkeys(notes))
        if pixels and _usable_as_stored(sources[0], pixels):
            return RowStore(
                sources[0], count, self.units, pixels.scale, pixels.offset, sources, notes
            )
        pairs = list(zip(self.parts, sources, strict=True))
        notes += [*self._clipped(pairs), *(self._wholly_empty(pairs) if count > 1 else ())]
        return self.rows_of(sources, notes, data.choices.threads)

    def rows_of(
        self, sources: Sequence[Matrix], notes: Sequence[str] = (), threads: int = 1
    ) -> RowStore:
        """The rows whose cells are in `sources`, which has a matrix for each part."""
        pairs = list(zip(self.parts, sources, strict=True))

        def encode(rows: RowNumbers | slice) -> Floats:
            return np.ascontiguousarray(np.hstack([p.encode(dense(s[rows])) for p, s in pairs]))

        return RowStore(
            encode,
            sources[0].shape[0],
            self.units,
            sources=sources,
            notes=notes,
            threads=threads,
            codebook=self.codebook,
        )

    def _matched_by_order(self, reader: SchemaReader) -> Iterator[str]:
        data, schema, first = reader.data, self.schema, self.parts[0].columns[0]
        by_name = data.names and schema.names
        if not by_name and data.width not in (schema.width, len(schema.inputs)):
            yield (
                f"Columns are matched by order: column {reader.positions[first] + 1} of "
                f"{data.name} is taken for the training data's column {schema.title(first)}."
            )

    def _clipped(self, pairs: Sequence[tuple[AnyPart, Matrix]]) -> Iterator[str]:
        found = []  # a count of values, a part, and one of its columns
        for part, source in pairs:
            if not isinstance(part, Calendar | Category | Counts | Presence):
                counts = np.sum([part.clipped(dense(source[b])) for b in blocks(*source.shape)], 0)
                found += [(counts[i], part, i) for i in np.flatnonzero(counts).tolist()]
        found.sort(key=lambda each: -each[0])
        spans = (
            f"{count:,} of {pairs[0][1].shape[0]:,} in {self.schema.title(part.columns[index])} "
            f"(usually {part.ranges()[0][index]:.6g}..{part.ranges()[1][index]:.6g})"
            for count, part, index in found[:_MOST_COLUMNS_NOTED]
        )
        others = [self.schema.title(p.columns[i]) for _, p, i in found[_MOST_COLUMNS_NOTED:]]
        if found:
            more = f"; and some in {listing(others)}" * bool(others)
            yield f"Values far outside their column's range are clipped: {', '.join(spans)}{more}."

    def _wholly_empty(self, pairs: Sequence[tuple[AnyPart, Matrix]]) -> Iterator[str]:
        empty = [
            self.schema.title(part.columns[index])
            for part, source in pairs
            for index in np.flatnonzero(part.missing(dense(source[:1]), counting_blanks=True))
            if part.missing(dense(source[:, index : index + 1]), counting_blanks=True).all()
        ]
        if empty:
            yield f"Wholly empty, though the model takes them as inputs: {listing(empty)}."


def _refuse_missing_pixels(values: Array, pixels: Pixels, reader: SchemaReader) -> None:
    if np.isnan(values.max()):
        row = int(np.isnan(values.max(axis=1)).argmax())
        column = pixels.columns[np.isnan(values[row]).argmax()]
        value = reader.data.column(reader.positions[column]).numbers[row]
        raise RowError(f"{reader.place(row, column)} is {value}, but an image can have no gap.")


def _usable_as_stored(values: Matrix, pixels: Pixels) -> bool:
    if is_sparse(values) or values.dtype == np.float64:
        return False
    return bool(pixels.low <= values.min() and values.max() <= pixels.high)


def _only_bits(values: Matrix) -> bool:
    return not is_sparse(values) and values.dtype == np.uint8 and values.max() == 1
