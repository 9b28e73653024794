"""Data frames, and arrays of mixed cells, as Arrow tables."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from dbncli.arrays import Array
from dbncli.data.column import number_text
from dbncli.data.formats.typed import CATEGORY, UNDECLARED, Layout, TypedTable
from dbncli.data.options import ReadOptions
from dbncli.errors import InputError

_Metadata = dict[bytes, bytes] | None

_NUMBER_TYPES = {np.dtype(code) for code in "bhilBHILfd"}
_FEW_ROWS = 2000  # below this, converting a column costs more than its cells do


def read_frame(frame: Any, name: str, options: ReadOptions) -> TypedTable:
    """Read a dictionary of columns, a pandas frame less its index, or whatever Arrow takes."""
    layout = None
    try:
        if isinstance(frame, Mapping):  # whose text, like a CSV's, has no declared type
            columns = list(frame.values())
            layout = _layout(frame, map(_type_of_list, columns))
            table = _table(
                layout,
                lambda i: _loose(columns[i]),
                lambda own: np.array([columns[i] for i in own]).T,
            )
        elif hasattr(frame, "iloc"):
            types = frame.dtypes.tolist() if len(frame) < _FEW_ROWS else [None] * frame.shape[1]
            layout = _layout(_labels(frame.columns), types)
            table = _table(
                layout,
                lambda i: _column(frame.iloc(axis=1)[i]),
                lambda own: frame.take(own, axis=1).to_numpy(),
            )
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
    layout = _layout([""] * len(columns), [None] * len(columns))
    table = _table(layout, lambda i: _loose(columns[i]), columns.__getitem__)
    return TypedTable(table.schema, table.to_batches, name, options, named=False)


def _layout(keys: Iterable[Any], types: Iterable[Any]) -> Layout:
    """The columns that have one of NumPy's types of number share a field with the others of it."""
    names = [key if isinstance(key, str) else _name(key) for key in keys]
    fields: dict[object, list[int]] = defaultdict(list)
    for position, (name, dtype) in enumerate(zip(names, types, strict=True)):
        shares = isinstance(dtype, np.dtype) and dtype in _NUMBER_TYPES and name[:2] != "__"
        fields[dtype.char if shares else position].append(position)
    return Layout(names, list(fields.values()))


def _type_of_list(cells: Any) -> np.dtype[Any] | None:
    """That of a short list of Python's numbers, as records give; None for anything else."""
    kinds = set(map(type, cells)) if isinstance(cells, list) and len(cells) < _FEW_ROWS else None
    if kinds == {float}:
        return np.dtype(float)
    return np.dtype(int) if kinds == {int} and max(map(abs, cells)) < 2**63 else None


def _table(
    layout: Layout,
    column: Callable[[int], tuple[pa.Array, _Metadata]],
    numbers: Callable[[list[int]], Array],
) -> pa.Table:
    """`column` gives a lone column, and `numbers` several as a matrix of rows by columns."""
    fields, arrays = [], []
    for positions in layout.positions:
        if len(positions) == 1:
            cells, metadata = column(positions[0])
        else:
            values = pa.array(numbers(positions).ravel(), from_pandas=True)
            cells, metadata = pa.FixedSizeListArray.from_arrays(values, len(positions)), None
        fields.append(pa.field(layout.names[positions[0]], cells.type, metadata=metadata))
        arrays.append(cells)
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def _labels(index: Any) -> list[Any]:
    """The items of a pandas index, whose own `tolist` takes them from Arrow one by one."""
    return list(index.to_numpy(object))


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
        names = pa.array([*map(_text, _labels(cells.categories)), None], pa.large_string())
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
