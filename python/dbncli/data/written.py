"""Cells in their own spelling, kept in Arrow arrays so that they can be copied."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbncli.arrays import Array, RowNumbers
from dbncli.caching import cached
from dbncli.data.band import Band
from dbncli.data.column import Declared, number_text
from dbncli.system import storage

# The ' that dbn puts before text which a spreadsheet would run as a formula.
_FORMULA_GUARD = re.compile(r"^'(?='*\s*[=+\-@]|'*[\t\r])")


@dataclass(frozen=True)
class ArrowCells:
    source: pa.ChunkedArray  # numbers or text
    typed: pa.ChunkedArray | None = None  # the same cells in the type that their file declares

    def __getitem__(self, rows: RowNumbers | slice) -> "ArrowCells":
        def part(cells: pa.ChunkedArray) -> pa.ChunkedArray:
            return cells[rows] if isinstance(rows, slice) else cells.take(rows)

        return ArrowCells(part(self.source), None if self.typed is None else part(self.typed))

    def followed_by(self, others: Sequence["ArrowCells"]) -> "ArrowCells":
        sources = [each.source for each in (self, *others)]
        if len({source.type for source in sources}) > 1:
            sources = [source.cast(pa.large_string()).fill_null("") for source in sources]
        chunks = [chunk for source in sources for chunk in source.chunks]
        return ArrowCells(pa.chunked_array(chunks, sources[0].type))

    def emptied(self, rows: Array) -> "ArrowCells":
        """These cells, with an empty one in each of the marked rows."""
        empty = pa.scalar("" if _is_text(self.source) else None, self.source.type)
        return ArrowCells(pc.if_else(rows, empty, self.source))

    def cells(self) -> Array:
        if pa.types.is_floating(self.source.type):  # float32 keeps its own shortest digits
            return np.asarray(self.source.to_numpy())
        if not _is_text(self.source):
            return np.array(self.source.to_pylist(), object)
        return np.array(unguarded(pc.utf8_trim_whitespace(self.source)), object)

    def distinct(self) -> tuple[list[str], Array]:
        encoded = self.source.combine_chunks().dictionary_encode(null_encoding="encode")
        if _is_text(self.source):
            texts = unguarded(pc.utf8_trim_whitespace(encoded.dictionary))
        else:
            texts = list(map(_spelled, encoded.dictionary.to_pylist()))
        return texts, encoded.indices.to_numpy()

    @cached
    def are_padded_digits(self) -> bool:
        if not (_is_text(self.source) and _any_leading_zero(self.source)):
            return False
        return not pc.any(pc.match_substring_regex(self.source, r"[-+.,]\d")).as_py()

    def typed_copy(self) -> pa.ChunkedArray | None:
        return self.typed


def unguarded(texts: pa.Array | pa.ChunkedArray) -> list[str]:
    return [_FORMULA_GUARD.sub("", text) if text[:1] == "'" else text for text in texts.to_pylist()]


@dataclass(frozen=True)
class ArrowBand:
    """The cells of several columns of one type. Each chunk holds some rows, column after column."""

    positions: RowNumbers  # of the columns in their table
    chunks: list[pa.Array]  # of numbers or text
    declared: Declared | None = None
    typed: list[pa.Array] | None = None  # the same cells in the type that their file declares

    @property
    def width(self) -> int:
        return len(self.positions)

    @cached
    def cells(self) -> pa.ChunkedArray:
        return pa.chunked_array(self.chunks)

    @property
    def is_text(self) -> bool:
        return _is_text(self.chunks[0])

    def by_columns(self, values: Array) -> Array:
        """Values that are in the order of `cells`, as a matrix of columns by rows."""
        if self.width == 1 or len(self.chunks) == 1:
            return values.reshape(self.width, -1)
        parts = np.split(values, np.cumsum(list(map(len, self.chunks[:-1]))))
        return np.hstack([part.reshape(self.width, -1) for part in parts])

    def only(self, indices: Sequence[int] | RowNumbers) -> "ArrowBand":
        """Some of its columns, counted within the band, in rising order."""
        if len(indices) == self.width:
            return self

        def of_chunk(chunk: pa.Array) -> pa.Array:
            rows = len(chunk) // self.width
            if indices[-1] - indices[0] == len(indices) - 1:
                return chunk.slice(indices[0] * rows, len(indices) * rows)
            return chunk.take((np.multiply(indices, rows)[:, None] + np.arange(rows)).ravel())

        typed = self.typed and list(map(of_chunk, self.typed))
        chunks = list(map(of_chunk, self.chunks))
        return ArrowBand(self.positions[indices], chunks, self.declared, typed)

    def with_rows(self, kept: Array) -> "ArrowBand":
        """The marked rows, without their typed copy."""
        ends = np.cumsum([len(chunk) // self.width for chunk in self.chunks])
        parts = zip(self.chunks, np.split(kept, ends[:-1]), strict=True)
        chunks = [chunk.filter(np.tile(marks, self.width)) for chunk, marks in parts if marks.any()]
        return ArrowBand(self.positions, chunks, self.declared)

    def first_rows(self, count: int) -> "ArrowBand":
        """At least one row, and at most so many."""
        chunk = next(filter(len, self.chunks))
        rows = len(chunk) // self.width
        places = np.arange(0, len(chunk), rows)[:, None] + np.arange(min(count, rows))
        return ArrowBand(self.positions, [chunk.take(places.ravel())])

    def column(self, index: int) -> ArrowCells:
        own = self.only([index])
        return ArrowCells(own.cells, own.typed and pa.chunked_array(own.typed))

    def band(
        self, numbers: Array, codes: Array | None, words: list[str], doubtful: Array | None = None
    ) -> Band:
        """The band that these cells were read as. The arrays are columns by rows."""
        return Band(
            self.positions,
            numbers,
            codes,
            words,
            self.declared,
            doubtful,
            lambda position: self.column(self._indices[position]),
            lambda: self._has_leading_zeros,
        )

    def stored(self) -> "ArrowBand":
        """A copy within the memory budget, or on disk."""
        return ArrowBand(self.positions, list(map(_stored, self.chunks)), self.declared)

    def followed_by(self, others: Sequence["ArrowBand"]) -> "ArrowBand":
        chunks = [chunk for each in (self, *others) for chunk in each.chunks]
        return ArrowBand(self.positions, chunks, self.declared)

    @cached
    def _has_leading_zeros(self) -> bool:
        return self.is_text and _any_leading_zero(self.cells)

    @cached
    def _indices(self) -> dict[int, int]:
        return {position: index for index, position in enumerate(self.positions.tolist())}


def _stored(cells: pa.Array) -> pa.Array:
    batch = pa.record_batch([cells], names=[""])
    content = storage.keep(np.frombuffer(batch.serialize(), np.uint8))
    return pa.ipc.read_record_batch(pa.py_buffer(content), batch.schema).column(0)


def _any_leading_zero(cells: pa.ChunkedArray) -> bool:
    longer = pc.ascii_ltrim_whitespace(cells.filter(pc.greater(pc.binary_length(cells), 1)))
    zeros = longer.filter(pc.starts_with(longer, "0"))
    return bool(len(zeros) and pc.any(pc.match_substring_regex(zeros, r"^0\d+\s*$")).as_py())


def _is_text(cells: pa.Array | pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def _spelled(cell: object) -> str:
    return "" if cell is None else number_text(cell) if isinstance(cell, float) else str(cell)
