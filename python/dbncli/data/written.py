"""A column's cells in their own spelling, kept in Arrow arrays so that they can be copied."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbncli.arrays import Array, RowNumbers
from dbncli.caching import cached
from dbncli.data.column import Column, number_text
from dbncli.data.matrices import smallest_type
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
        if not _is_text(self.source):
            return False
        cells = pc.ascii_ltrim_whitespace(
            self.source.filter(pc.greater(pc.binary_length(self.source), 1))
        )
        zeros = cells.filter(pc.starts_with(cells, "0"))
        padded = pc.any(pc.match_substring_regex(zeros, r"^0\d+\s*$")).as_py()
        return bool(padded and not pc.any(pc.match_substring_regex(cells, r"[-+.,]\d")).as_py())

    def typed_copy(self) -> pa.ChunkedArray | None:
        return self.typed


def unguarded(texts: pa.Array | pa.ChunkedArray) -> list[str]:
    return [_FORMULA_GUARD.sub("", text) if text[:1] == "'" else text for text in texts.to_pylist()]


def number_column(cells: pa.ChunkedArray) -> Column | None:
    """The column, if its cells are numbers, or text that plainly spells finite ones."""
    try:
        cells[:50].cast(pa.float64(), safe=False)  # Arrow is slow to fail on a whole column
        numbers = cells.cast(pa.float64(), safe=False).to_numpy()
    except pa.ArrowInvalid:
        return None
    if _is_text(cells) and not np.isfinite(numbers).all():  # Nan and INF may be categories
        return None
    return Column(storage.keep(numbers, smallest_type(numbers)), written=ArrowCells(cells))


def stored(columns: Sequence[pa.ChunkedArray]) -> pa.RecordBatch:
    """A copy within the memory budget, or on disk."""
    batch = pa.record_batch([each.combine_chunks() for each in columns], names=[""] * len(columns))
    content = storage.keep(np.frombuffer(batch.serialize(), np.uint8))
    return pa.ipc.read_record_batch(pa.py_buffer(content), batch.schema)


def joined(batches: Sequence[pa.RecordBatch]) -> list[pa.ChunkedArray]:
    return list(pa.Table.from_batches(batches).columns)


def _is_text(cells: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def _spelled(cell: object) -> str:
    return "" if cell is None else number_text(cell) if isinstance(cell, float) else str(cell)
