"""What surrounds the steps, as plain data: the columns, their way to units, and the outputs.

docs/exports.md defines each entry, with the code that applies it.
"""

from typing import Any, assert_never

import numpy as np

from dbncli import __version__
from dbncli.arrays import Array
from dbncli.data.preparation import Windows
from dbncli.data.reading.windows import LEAST_MAGNITUDE, NOISE_FLOOR, taper
from dbncli.encoding.encoding import Encoding
from dbncli.encoding.formula import Formula
from dbncli.export.inputs import input_formulas
from dbncli.export.steps import Chain
from dbncli.model.model import Model
from dbncli.model.tasks import Classes, Quantities, Reconstruction

_FORMAT_VERSION = 1


def describe(model: Model, chain: Chain, first_index: int) -> dict[str, Any]:
    """Places are counted from `first_index`, as the consumer's language counts them."""
    encoding = model.encoding
    columns = input_columns(encoding)
    fields = [encoding.schema.fields[column] for column in columns]
    parts = list(map(_units, input_formulas(model)))
    units = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    units["column"] = np.searchsorted(columns, units["column"]) + first_index
    units["category"] += first_index
    cycles = _take_cycles(units, first_index + len(columns))
    windows = encoding.preparation.windows
    return {
        "format_version": _FORMAT_VERSION,
        "dbn_version": __version__,
        "columns": list(map(encoding.schema.header, columns)),
        "categories": [[f.value] if isinstance(f.value, str) else f.categories for f in fields],
        "missing": _missing_codes(encoding, columns, first_index),
        **({"window": _window(windows)} if windows else {}),
        **({"cycles": cycles} if len(cycles["column"]) else {}),
        "units": units,
        "feature_steps": np.array(chain.feature_steps, int),
        "feature_widths": np.array(model.sizes[1 : 1 + len(chain.feature_steps)], int),
        **_outputs(model),
    }


def has_text(encoding: Encoding) -> bool:
    return bool(encoding.schema.of_kind("category"))


def input_columns(encoding: Encoding) -> list[int]:
    """The columns that an export takes: the used ones. A matrix of numbers also keeps those
    that merely did not vary in training."""
    idle = encoding.schema.of_kind("constant", "empty")
    return sorted([*encoding.schema.used, *([] if has_text(encoding) else idle)])


def _units(formula: Formula) -> dict[str, Array]:
    """Each entry of the formula that a loader needs, with a value for each unit."""
    entries = {name: value for name, value in vars(formula).items() if name != "whole"}
    return {name: np.broadcast_to(value, len(formula.column)) for name, value in entries.items()}


def _take_cycles(units: dict[str, Array], next_place: int) -> dict[str, Array]:
    """Each cycle of a time, such as its weekday, becomes a further column that the loader adds,
    and its units read that one. So a loader that knows no cycles fails, rather than misreads."""
    rules = np.array([units["column"], units.pop("tick"), units.pop("period")])
    recurs = rules[2] > 0
    (column, tick, period), places = np.unique(rules[:, recurs], axis=1, return_inverse=True)
    units["column"][recurs] = next_place + places
    return {"column": column.astype(int), "tick": tick, "period": period}


def _missing_codes(encoding: Encoding, columns: list[int], first_index: int) -> dict[str, Array]:
    """Each number that means a missing cell, with the place of its column, or of its channel."""
    schema = encoding.file_schema
    wanted = schema.used if encoding.preparation.windows else columns
    codes = schema.code_rows(wanted, schema.missing)
    rows, places = np.nonzero(
        np.isfinite(codes) & [schema.fields[c].kind == "number" for c in wanted]
    )
    return {"column": places + first_index, "value": codes[rows, places]}


def _window(windows: Windows) -> dict[str, Any]:
    recording = windows.recording
    described = {
        "length": windows.length,
        "step": windows.step,
        "channels": list(map(recording.header, recording.used)),
        "rate": windows.rate or 0,
        "spectrum": windows.spectrum,
    }
    if not windows.spectrum:
        return described
    floors = {"relative_floor": NOISE_FLOOR, "floor": LEAST_MAGNITUDE}
    return described | {"taper": taper(windows.length)} | floors


def _outputs(model: Model) -> dict[str, Any]:
    match task := model.task:
        case None:
            return {"task": "features"}
        case Classes():
            text = isinstance(task.classes[0], str)
            return {"task": "classify", "classes": task.classes if text else np.array(task.classes)}
        case Quantities():
            scaling = {"centre": np.array(task.centre), "scale": np.array(task.scale)}
            return {"task": "regress", "targets": {"name": task.names} | scaling}
        case Reconstruction():
            return {"task": "autoencode"}
        case _:
            assert_never(task)
