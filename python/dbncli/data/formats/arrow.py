"""Parquet files and data frames, whose columns keep their declared types."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from dbncli.data.cells import Written, number_column, parse_columns
from dbncli.data.column import Column
from dbncli.data.dataset import Dataset, check_width
from dbncli.data.options import ReadOptions
from dbncli.data.sources import Block
from dbncli.data.table import joined, stored, unique_names
from dbncli.errors import InputError

_CELLS_PER_BATCH = 1 << 21


def read_parquet(file: IO[bytes], name: str, options: ReadOptions) -> "TypedTable":
    with _reporting_damage(name):
        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        return TypedTable(
            parquet.schema_arrow,
            lambda n: parquet.iter_batches(n, use_threads=False),
            name,
            options,
        )


def read_frame(frame: Any, name: str, options: ReadOptions) -> "TypedTable":
    """From pandas, without its index, or from anything else that Arrow can take."""
    try:
        table = pa.table(frame.reset_index(drop=True) if hasattr(frame, "iloc") else frame)
    except (pa.ArrowException, ValueError, TypeError) as error:
        raise InputError(
            f"{name} needs distinct, dense columns of one type each ({error})."
        ) from error
    return TypedTable(table.schema, table.to_batches, name, options)


class TypedTable:
    def __init__(
        self,
        schema: pa.Schema,
        batches_of: Callable[[int], Iterator[pa.RecordBatch]],
        name: str,
        options: ReadOptions,
    ) -> None:
        if options.transpose:
            raise InputError(f"--transpose does not apply to {name}: it has examples as rows.")
        self._batches_of, self._name = batches_of, name
        # pandas saves its row numbers under this name.
        self._fields = {
            position: field
            for position, field in enumerate(schema)
            if not field.name.startswith("__index_level_")
        }
        check_width(len(self._fields), name)
        self._marks = [options.decimal] * len(self._fields)

    def whole(self) -> Dataset:
        return self._dataset(joined([stored(list(map(_plain, b))) for b in self._batches()]), 0)

    def blocks(self) -> Iterator[Block]:
        first = 0
        for batch in self._batches():
            data = self._dataset(cells := list(map(_plain, batch)), first)
            pairs = zip(data.content, map(Written, cells, batch), strict=True)
            yield replace(data, content=[replace(column, written=w) for column, w in pairs])
            first += len(data)

    def _batches(self) -> Iterator[list[pa.ChunkedArray]]:
        empty, rows = True, 1 + _CELLS_PER_BATCH // max(32, len(self._fields))
        with _reporting_damage(self._name):
            for batch in self._batches_of(rows) if self._fields else ():
                if len(batch):
                    batch.validate(full=True)
                    empty = False
                    yield [pa.chunked_array([batch.column(i)]) for i in self._fields]
        if empty:
            raise InputError(f"{self._name} has no rows.")

    def _dataset(self, cells: list[pa.ChunkedArray], first: int) -> Dataset:
        fields = list(self._fields.values())
        columns = list(map(_column, cells, fields, self._marks))
        self._marks = [column.mark for column in columns]
        names = unique_names([field.name for field in fields])
        return Dataset(self._name, columns, names, line_of=lambda row: f"row {first + row + 1}")


@contextlib.contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, OverflowError, UnicodeError) as error:
        raise InputError(f"{name} cannot be read as a Parquet table ({error}).") from error


def _holds_numbers(kind: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def _plain(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers, or else text."""
    if _holds_numbers(cells.type):
        return cells
    if pa.types.is_duration(cells.type):  # in seconds, whatever its unit
        return pa.chunked_array([cells.to_numpy() / np.timedelta64(1, "s")])
    try:
        return cells.cast(pa.large_string()).fill_null("")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, records, or bytes of images
        texts = ["" if cell is None else str(cell) for cell in cells.to_pylist()]
        return pa.chunked_array([texts], pa.large_string())


def _column(cells: pa.ChunkedArray, field: pa.Field, mark: str | None) -> Column:
    if _holds_numbers(cells.type) and (column := number_column(cells)) is not None:
        return column
    (column,) = parse_columns([cells], [mark])
    return replace(column, categorical=pa.types.is_dictionary(field.type))
