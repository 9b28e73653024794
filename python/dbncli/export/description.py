"""What surrounds the steps, as plain data: the columns, their way to units, and the outputs.

docs/exports.md defines each entry, with the code that applies it.
"""

import sys
from typing import Any, assert_never

import numpy as np

from dbncli import __version__
from dbncli.arrays import Array
from dbncli.data.preparation import Windows
from dbncli.data.reading.windows import LEAST_MAGNITUDE, NOISE_FLOOR, taper
from dbncli.encoding.binary import Flags, Pixels, Presence
from dbncli.encoding.category import Category
from dbncli.encoding.channels import Channels
from dbncli.encoding.encoding import AnyPart, Encoding
from dbncli.encoding.real import Counts, Numbers
from dbncli.export.steps import Chain
from dbncli.model.model import Model
from dbncli.model.tasks import Classes, Quantities, Reconstruction

_FORMAT_VERSION = 1
_UNBOUNDED = sys.float_info.max  # JSON has no infinity
# With these, a value in 0..1 passes unchanged.
_NEUTRAL = {
    "low": 0.0,
    "high": 1.0,
    "shift": 0.0,
    "knee": 0.0,
    "centre": 0.0,
    "scale": 1.0,
    "fill": 0.0,
    "least": 0.0,
    "most": 1.0,
}


def describe(model: Model, chain: Chain, first_index: int) -> dict[str, Any]:
    """Places are counted from `first_index`, as the consumer's language counts them."""
    encoding = model.encoding
    columns = input_columns(encoding)
    fields = [encoding.schema.fields[column] for column in columns]
    parts = [_units(part) for part in encoding.parts]
    units = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    units["column"] = np.searchsorted(columns, units["column"]) + first_index
    units["category"] += first_index
    windows = encoding.preparation.windows
    return {
        "format_version": _FORMAT_VERSION,
        "dbn_version": __version__,
        "columns": list(map(encoding.schema.header, columns)),
        "categories": [[f.value] if isinstance(f.value, str) else f.categories for f in fields],
        "missing": _missing_codes(encoding, columns, first_index),
        **({"window": _window(windows)} if windows else {}),
        "units": units,
        "feature_steps": np.array(chain.feature_steps, int),
        **_outputs(model),
    }


def has_text(encoding: Encoding) -> bool:
    return any(isinstance(part, Category) for part in encoding.parts)


def input_columns(encoding: Encoding) -> list[int]:
    """The used ones. A matrix of numbers also keeps those that merely did not vary in training."""
    idle = encoding.schema.of_kind("constant", "empty")
    return sorted([*encoding.schema.used, *([] if has_text(encoding) else idle)])


def _units(part: AnyPart) -> dict[str, Array]:
    """One formula serves all parts, which differ in its constants."""
    assert not isinstance(part, Channels)  # which only convolutions have
    own: dict[str, Any]
    match part:
        case Pixels() | Flags():
            low, high = np.array(part.low, float), np.array(part.high, float)
            own = {"kind": "binary", "low": low, "high": high, "least": low, "most": high}
            own |= {"shift": low, "scale": high - low, "fill": np.array(part.fill, float)}
        case Presence():
            own = {"kind": "presence", "low": 1.0}
        case Numbers():
            own = {name: getattr(part, name) for name in _NEUTRAL if name != "fill"}
            own["kind"] = "number"
        case Counts():
            own = {"kind": "count", "high": _UNBOUNDED, "most": _UNBOUNDED}
        case Category():
            first = int(part.binary)  # two categories share one unit, which is on for the second
            places = np.arange(first, len(part.shares))
            own = {"kind": "category", "category": places, "fill": part.shares[first:]}
        case _:
            assert_never(part)
    entries: dict[str, Any] = {"kind": "", "column": part.columns, "category": -1} | _NEUTRAL | own
    size = sum(size for _, size in part.unit_groups())
    return {name: np.broadcast_to(value, size) for name, value in entries.items()}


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
