"""Parquet, whose columns keep their declared types."""

from dataclasses import replace
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from dbncli.data.cells import parse_columns
from dbncli.data.column import Column
from dbncli.data.dataset import Dataset
from dbncli.data.matrices import compact
from dbncli.data.options import ReadOptions
from dbncli.data.table import unique_names
from dbncli.errors import InputError
from dbncli.machine import require_memory


def read_parquet(file: IO[bytes], name: str, options: ReadOptions) -> Dataset:
    if options.transpose:
        raise InputError(f"--transpose does not apply to {name}: Parquet stores examples as rows.")
    try:
        parquet = pyarrow.parquet.ParquetFile(file)
        require_memory(8 * parquet.metadata.num_rows * parquet.metadata.num_columns, name)
        table = parquet.read(use_threads=False)
        # pandas saves its row numbers under this name.
        table = table.drop_columns(
            [n for n in table.column_names if n.startswith("__index_level_")]
        )
        if not table.num_rows or not table.num_columns:
            raise InputError(f"{name} has no rows.")
        columns = [_column(each.combine_chunks(), options) for each in table.columns]
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{name} cannot be read as a Parquet table ({error}).") from error
    return Dataset(name, columns, unique_names(table.column_names))


def _column(cells: pa.Array, options: ReadOptions) -> Column:
    kind = cells.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        numbers = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return Column(compact(numbers), written=lambda: np.array(cells.to_pylist(), object))
    try:
        texts = cells.cast(pa.large_string()).fill_null("")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, records, or bytes of images
        texts = pa.array(["" if cell is None else str(cell) for cell in cells.to_pylist()])
    (column,) = parse_columns([texts], options.decimal)
    return replace(column, categorical=pa.types.is_dictionary(kind))
