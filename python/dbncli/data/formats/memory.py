"""Data that a Python program hands over: arrays, sparse matrices, data frames and records."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dbncli.data.formats.choice import from_arrays
from dbncli.data.options import ReadOptions
from dbncli.data.sources import Source
from dbncli.errors import InputError


def source_in_memory(values: Any, name: str, options: ReadOptions) -> Source:
    if hasattr(values, "tocsr"):
        return from_arrays({"X": values.tocsr()}, name, None, options)[0]
    table = _as_named_columns(values, options)
    if table is None and (array := _as_array(values, name)).dtype.kind in "buifc":
        return from_arrays({"X": array}, name, None, options)[0]
    from dbncli.data.formats.frames import read_cells, read_frame

    return read_cells(array, name, options) if table is None else read_frame(table, name, options)


def _as_named_columns(values: Any, options: ReadOptions) -> Any:
    """A data frame or a dictionary of columns, if the values have names; else None."""
    if hasattr(values, "columns"):
        return values
    if isinstance(values, Mapping):
        one_record = all(
            isinstance(cell, float | int | str) or np.ndim(cell) == 0 for cell in values.values()
        )
        return {key: [cell] for key, cell in values.items()} if one_record else values
    if isinstance(values, list | tuple) and values and all(isinstance(v, Mapping) for v in values):
        keys = dict.fromkeys(key for record in values for key in record)
        return {key: [record.get(key) for record in values] for key in keys}
    if getattr(getattr(values, "dtype", None), "names", None):  # a NumPy array of records
        return {key: np.atleast_1d(values[key]) for key in values.dtype.names}
    if hasattr(values, "to_frame") and hasattr(values, "index"):  # a pandas Series
        schema = options.schema
        named = schema and not set(schema.names or ()).isdisjoint(map(str, values.index))
        if named or (schema and 1 < len(schema.inputs) <= len(values) <= schema.width):
            return {key: [cell] for key, cell in values.items()}
    return None


def _as_array(values: Any, name: str) -> Any:
    """Numbers if all the cells are numbers or missing, and otherwise objects or text."""
    try:
        if np.ma.is_masked(values):
            return values.astype(float).filled(np.nan)
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array: its rows differ in length.") from error
    if array.dtype == object and not any(isinstance(cell, str) for cell in array.flat):
        try:
            return array.astype(float)
        except (TypeError, ValueError):
            return array
    return array
