"""From Python's values to the sources and requests that a command would have."""

import difflib
import logging
import numbers
import os
import sys
import warnings
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from dbncli.arrays import Array
from dbncli.data.reading.read import Sources
from dbncli.errors import DataWarning, InputError
from dbncli.settings.option import Settings
from dbncli.settings.reading import InMemory
from dbncli.system.inputs import expand

R = TypeVar("R", bound=Settings)
Path = str | os.PathLike[str]
Data = Any  # a path or a list of them, an array, a sparse matrix, a data frame, or records

log = logging.getLogger("dbncli")

_NOTHING = ("None", "nan", "<NA>", "NaT")  # missing values of Python, NumPy and pandas, as text


def warn(message: str) -> None:
    """Log a note on the data, and raise it as a DataWarning on the caller's own line."""
    log.info(message)
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "dbncli":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, DataWarning, stacklevel=level)


def sources_of(data: Data) -> Sources:
    paths = data if isinstance(data, list | tuple) else [data]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        return expand([os.fspath(path) for path in paths])
    return [InMemory(data)]


def values_of(cells: Any) -> str | Array | None:
    """Convert labels or weights to the name of a file or column, or to an array of numbers or
    text with a value for each row."""
    if cells is None or isinstance(cells, str | os.PathLike):
        return None if cells is None else os.fspath(cells)
    array = cells.astype(object).filled(np.nan) if np.ma.is_masked(cells) else np.asarray(cells)
    if array.dtype != object:
        return array.astype(str) if array.dtype.kind == "T" else array
    values = [
        None if str(cell) in _NOTHING and not isinstance(cell, str) else cell for cell in array.flat
    ]
    if all(isinstance(value, numbers.Number | np.bool_ | None) for value in values):
        return np.array(values, float).reshape(array.shape)
    return np.array(["" if value is None else str(value) for value in values]).reshape(array.shape)


def request_of(kind: type[R], options: Mapping[str, Any], **named: Any) -> R:
    """Build a request of a function's `**options`, whose names are checked, and of the options
    that it takes by name. Labels, weights and validation data may be in memory."""
    known = [name for name in kind.options() if name not in ("labels", "validation_labels")]
    for name in options:
        if name not in known:
            hint = "".join(f" Did you mean {n}?" for n in difflib.get_close_matches(name, known, 1))
            raise TypeError(f"There is no option {name}.{hint}")
    given = {**options, **named}
    if isinstance(given.get("validation"), tuple):
        if len(given["validation"]) != 2:
            raise InputError("A tuple in validation must be a pair of data and its labels.")
        given["validation"], given["validation_labels"] = given["validation"]
    for name in ("labels", "weights", "validation_labels"):
        given[name] = values_of(given.get(name))
    return kind.from_options(given)
