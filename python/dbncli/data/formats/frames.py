"""Data frames, and arrays of mixed cells, as Arrow tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from dbncli.arrays import Array
from dbncli.data.column import number_text
from dbncli.data.formats.typed import UNDECLARED, TypedTable
from dbncli.data.options import ReadOptions
from dbncli.errors import InputError


def read_frame(frame: Any, name: str, options: ReadOptions) -> TypedTable:
    """Read a dictionary of columns, a pandas frame less its index, or whatever Arrow takes."""
    try:
        if isinstance(frame, Mapping):  # whose text, like a CSV's, has no declared type
            table = _table([(_name(key), _column(cells)[0], False) for key, cells in frame.items()])
        elif hasattr(frame, "iloc"):
            table = _table([(_name(key), *_column(cells)) for key, cells in frame.items()])
        else:
            table = pa.table(frame)
    except (pa.ArrowException, ValueError, TypeError) as error:
        raise InputError(f"{name} is not a table with columns of one length ({error}).") from error
    return TypedTable(table.schema, table.to_batches, name, options)


def read_cells(array: Array, name: str, options: ReadOptions) -> TypedTable:
    """Read an array of objects or text, which has neither names nor types for its columns."""
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(f"{name} is not a path, an array of rows, a data frame or a record.")
    columns = array.reshape(len(array), -1).T
    table = _table([("", _column(cells)[0], False) for cells in columns])
    return TypedTable(table.schema, table.to_batches, name, options, named=False)


def _table(columns: list[tuple[str, pa.Array, bool]]) -> pa.Table:
    fields = [
        pa.field(name, cells.type, metadata=None if declared else UNDECLARED)
        for name, cells, declared in columns
    ]
    return pa.Table.from_arrays([cells for _, cells, _ in columns], schema=pa.schema(fields))


def _name(key: Any) -> str:
    """pandas may name a column by a number, or by a part for each level of its header."""
    return " ".join(filter(None, map(str, key))) if isinstance(key, tuple) else str(key)


def _column(cells: Any) -> tuple[pa.Array, bool]:
    """The cells, and whether their type is declared. Mixed cells are read as a CSV's are."""
    if hasattr(cells, "sparse"):
        cells = cells.sparse.to_dense()
    if hasattr(cells, "cat"):  # its categories may be intervals, or of mixed types
        codes, names = cells.cat.codes.to_numpy(), list(map(_text, cells.cat.categories))
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), names), True
    try:
        return pa.array(cells, from_pandas=True), True
    except (pa.ArrowException, OverflowError):
        return pa.array(list(map(_text, cells)), pa.large_string()), False


def _text(cell: Any) -> str:
    if isinstance(cell, float | np.floating):
        return number_text(float(cell))
    return "" if cell is None or type(cell).__name__ in ("NAType", "NaTType") else str(cell)
