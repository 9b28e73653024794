"""MATLAB's values, whatever the file's version, and the named arrays that they hold."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dbncli.data.matrices import Matrix

Value = Any  # It is a dense or sparse matrix, an array of str, or one of the classes below.

_TABLE_ADVICE = "write it to a CSV file with {}, or save its numbers with table2array"
_ADVICE = {
    "table": _TABLE_ADVICE.format("writetable"),
    "timetable": _TABLE_ADVICE.format("writetimetable"),
    "dataset": "convert it with dataset2table, and write that to a CSV file with writetable",
    "timeseries": "save its Data property as a variable",
    "categorical": "convert it with cellstr, and save the result",
    "string": "convert it with cellstr, and save the result",
    "datetime": "convert it with posixtime, and save the result",
    "duration": "convert it with seconds, and save the result",
    "function_handle": "save the numbers that it computes instead",
}
_TABLE_CLASSES = ("table", "timetable", "dataset", "timeseries")


@dataclass(frozen=True)
class Cells:
    """A cell array, with its items in MATLAB's order: column after column."""

    items: list[Value]
    shape: tuple[int, ...]


@dataclass(frozen=True)
class Structs:
    """A struct, or a struct array with its items in MATLAB's order."""

    items: list[dict[str, Value]]


@dataclass(frozen=True)
class Unreadable:
    what: str  # This completes a sentence that begins with the variable's name.
    advice: str  # This completes a sentence that begins "In MATLAB,".
    size: int | None = 0  # It holds so many numbers. None stands for a table of unknown size.

    @classmethod
    def of_class(cls, name: str) -> "Unreadable":
        return cls(
            f"is a MATLAB {name.replace('_', ' ')}"
            if name in _ADVICE
            else f"is an object of the MATLAB class {name}",
            _ADVICE.get(name, "save its numbers as a plain matrix"),
            None if name in _TABLE_CLASSES else 0,
        )

    @classmethod
    def complex(cls, shape: tuple[int, ...]) -> "Unreadable":
        advice = "save abs(Z), or [real(Z), imag(Z)], in place of the complex array Z"
        return cls("holds complex numbers", advice, math.prod(shape))


def arrays_within(value: Value, path: str) -> Iterator[tuple[str, Matrix | Unreadable]]:
    """Each array that is not empty, under the expression that gives it in MATLAB."""
    if isinstance(value, Structs):
        for number, fields in enumerate(value.items, 1):
            item = f"{path}({number})" if len(value.items) > 1 else path
            for field, content in fields.items():
                yield from arrays_within(content, f"{item}.{field}")
    elif isinstance(value, Cells):
        if all(isinstance(item, np.ndarray) and item.size <= 1 for item in value.items):
            yield from arrays_within(_joined(value), path)
        else:
            for number, content in enumerate(value.items, 1):
                yield from arrays_within(content, f"{path}{{{number}}}")
    elif isinstance(value, Unreadable) or math.prod(value.shape):
        yield path, value


def _joined(cells: Cells) -> Matrix | Unreadable:
    """The array that a cell array of texts, or of single numbers, stands for."""
    are_texts = {item.dtype.kind == "U" for item in cells.items if item.size}
    if len(are_texts) > 1:
        advice = "write it to a CSV file with writecell"
        return Unreadable("is a cell array that mixes numbers and text", advice, len(cells.items))
    if not are_texts:
        return np.empty(0)
    gap = "" if True in are_texts else np.nan
    values = [item.item() if item.size else gap for item in cells.items]
    return np.array(values).reshape(cells.shape, order="F")
