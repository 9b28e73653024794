"""Data frames, and arrays of mixed cells, as Arrow tables."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from dbncli.arrays import Array
from dbncli.data.column import number_text
from dbncli.data.formats.typed import CATEGORY, UNDECLARED, Layout, TypedTable
from dbncli.data.options import ReadOptions
from dbncli.errors import InputError

_Metadata = dict[bytes, bytes] | None
_Field = tuple[str, pa.Array, _Metadata]

_NUMBER_TYPES = {np.dtype(code) for code in "bhilBHILfd"}
_FEW_ROWS = 2000  # below this, taking a column out of pandas costs more than its cells do


def read_frame(frame: Any, name: str, options: ReadOptions) -> TypedTable:
    """Read a dictionary of columns, a pandas frame less its index, or whatever Arrow takes."""
    layout = None
    try:
        if isinstance(frame, Mapping):  # whose text, like a CSV's, has no declared type
            table = _table([(_name(key), *_loose(c)) for key, c in frame.items()])
        elif hasattr(frame, "iloc"):
            layout = _layout(frame)
            table = _table([_field(frame, layout.names, each) for each in layout.positions])
        else:
            table = pa.table(frame)
    except (pa.ArrowException, ValueError, TypeError) as error:
        raise InputError(f"{name} is not a table with columns of one length ({error}).") from error
    return TypedTable(table.schema, table.to_batches, name, options, layout=layout)


def read_cells(array: Array, name: str, options: ReadOptions) -> TypedTable:
    """Read an array of objects or text, which has neither names nor types for its columns."""
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(f"{name} is not a path, an array of rows, a data frame or a record.")
    columns = array.reshape(len(array), -1).T
    table = _table([("", *_loose(cells)) for cells in columns])
    return TypedTable(table.schema, table.to_batches, name, options, named=False)


def _layout(frame: Any) -> Layout:
    """In a frame of few rows, the columns of each type of number become one field."""
    names = [key if isinstance(key, str) else _name(key) for key in frame.columns.tolist()]
    fields: dict[object, list[int]] = defaultdict(list)
    short = len(frame) < _FEW_ROWS and not any(name[:2] == "__" for name in names)
    for position, dtype in enumerate(frame.dtypes.tolist()):
        gathered = short and isinstance(dtype, np.dtype) and dtype in _NUMBER_TYPES
        fields[dtype.char if gathered else position].append(position)
    return Layout(names, list(fields.values()))


def _field(frame: Any, names: list[str], positions: list[int]) -> _Field:
    if len(positions) == 1:
        return names[positions[0]], *_column(frame.iloc[:, positions[0]])
    numbers = pa.array(frame.take(positions, axis=1).to_numpy().ravel(), from_pandas=True)
    return "", pa.FixedSizeListArray.from_arrays(numbers, len(positions)), None


def _table(columns: list[_Field]) -> pa.Table:
    fields = [pa.field(name, cells.type, metadata=metadata) for name, cells, metadata in columns]
    return pa.Table.from_arrays([cells for _, cells, _ in columns], schema=pa.schema(fields))


def _name(key: Any) -> str:
    """pandas may name a column by a number, or by a part for each level of its header."""
    return " ".join(filter(None, map(str, key))) if isinstance(key, tuple) else str(key)


def _column(cells: Any) -> tuple[pa.Array, _Metadata]:
    """The cells, and what their type leaves unsaid. Mixed cells are read as a CSV's are."""
    of_series = getattr(cells, "array", None)
    if hasattr(of_series, "to_dense"):
        cells = cells.sparse.to_dense()
    if hasattr(of_series, "categories"):  # which may be intervals, or of mixed types
        cells = cells.array
        names = pa.array([*map(_text, cells.categories.tolist()), None], pa.large_string())
        return names.take(cells.codes.astype(np.int32) % len(names)), CATEGORY
    try:
        return pa.array(cells, from_pandas=True), None
    except (pa.ArrowException, OverflowError):
        return pa.array(list(map(_text, cells)), pa.large_string()), UNDECLARED


def _loose(cells: Any) -> tuple[pa.Array, _Metadata]:
    """As `_column`, with no type declared for text."""
    array, metadata = _column(cells)
    return array, metadata or UNDECLARED


def _text(cell: Any) -> str:
    if isinstance(cell, float | np.floating):
        return number_text(float(cell))
    return "" if cell is None or type(cell).__name__ in ("NAType", "NaTType") else str(cell)
