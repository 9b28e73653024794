"""From Python's values to the sources and options that a command would have."""

import difflib
import logging
import numbers
import os
import sys
import warnings
from collections.abc import Collection, Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from dbncli.arrays import Array
from dbncli.data.reading.read import InMemory, Sources
from dbncli.errors import DataWarning, InputError
from dbncli.settings import LayerSettings, Settings, Spec, spec_of
from dbncli.system.inputs import expand
from dbncli.system.machine import MOST_THREADS, default_threads

Path = str | os.PathLike[str]
Data = Any  # a path or a list of them, an array, a sparse matrix, a data frame, or records

log = logging.getLogger("dbncli")

_NOTHING = ("None", "nan", "<NA>", "NaT")  # as Python, NumPy and pandas spell it
_TEXT, _FLAG = Spec(str, ""), Spec(bool, "")
_TAKE_NUMBERS = ("target", "ignore", "group", "numeric", "categorical", "missing")
READING = {
    **dict.fromkeys(["target", "ignore", "label_pattern", "encoding", "missing"], _TEXT),
    **dict.fromkeys(["label_by_file", "transpose", "header", "any_scale"], _FLAG),
    "skip_lines": Spec(int, "", 0, 10**9),
    "decimal": Spec(str, "", choices=(".", ",")),
}
TRAINING = READING | {"group": _TEXT, "window": _TEXT, "spectrum": _FLAG}


def warn(message: str) -> None:
    """Gives a note on the data to the logger, and as a warning on the caller's own line."""
    log.info(message)
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "dbncli":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, DataWarning, stacklevel=level)


def specs_of(*kinds: type[Settings]) -> dict[str, Spec]:
    return {field.name: spec_of(field) for kind in kinds for field in fields(kind)}


def sources_of(data: Data) -> Sources:
    paths = data if isinstance(data, list | tuple) else [data]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        return expand([os.fspath(path) for path in paths])
    return [InMemory(data)]


def values_of(cells: Any) -> str | Array | None:
    """Labels or weights: the name of a file or column, or a value for each row."""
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


def training_arguments(y: Any, weights: Any, validation: Any) -> dict[str, Any]:
    """`validation` is as on the command line, or data, or a pair of data and its labels."""
    held, labels = validation if isinstance(validation, tuple) else (validation, None)
    if isinstance(held, numbers.Real | str | os.PathLike):
        held = str(held)
    elif held is not None:
        held = InMemory(held, "the validation data")
    return {
        "labels": values_of(y),
        "weights": values_of(weights),
        "validation": held,
        "validation_labels": values_of(labels),
    }


def checked_options(
    options: Mapping[str, Any], known: Mapping[str, Spec], per_layer: bool = False
) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for name, value in options.items():
        if name not in known:
            hint = "".join(f" Did you mean {n}?" for n in difflib.get_close_matches(name, known, 1))
            raise TypeError(f"There is no option {name}.{hint}")
        several = isinstance(value, Collection) and not isinstance(value, str)
        if value is None:
            continue
        if per_layer and name in LayerSettings.__annotations__:
            given[name] = tuple(
                typed(name, known[name], v) for v in (value if several else [value])
            )
        elif several and known[name].kind is str:
            given[name] = ("x" if name == "shape" else ",").join(map(str, value))
        elif name in _TAKE_NUMBERS and isinstance(value, numbers.Real):
            given[name] = str(value)
        else:
            given[name] = typed(name, known[name], value)
    return given


def typed(name: str, spec: Spec, value: Any) -> Any:
    """In Python's own type, so that a model records it as the command would."""
    if spec.choices == ("on", "off") and isinstance(value, bool):
        value = "on" if value else "off"
    accepted: Any = {int: numbers.Integral, float: numbers.Real, bool: bool | np.bool_}
    if not isinstance(value, accepted.get(spec.kind, str)):
        raise InputError(f"{name} must be of type {spec.kind.__name__}, not {value!r}.")
    spec.check(name, value)
    return spec.kind(value)


def threads_of(threads: int | None) -> int:
    count = default_threads() if threads is None else threads
    return min(int(typed("threads", Spec(int, "", 1, 2**31), count)), MOST_THREADS)
