"""The first layer's inputs, as formulas of the cells. A ramp is a number that is clipped to the
stretch between two knots, and scaled to rise from 0 to 1 across it."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np

from dbncli.arrays import Array
from dbncli.encoding.formula import Formula
from dbncli.model.model import Model
from dbncli.model.ramps import RampColumn


def input_formulas(model: Model) -> list[Formula]:
    """One for each part of the encoding. Their units are not centred, as those of ramps are."""
    parts = model.encoding.parts
    if (ramps := model.predictor.layers[0].ramps) is None:
        return [part.formula() for part in parts]
    remaining = iter(ramps.columns)
    columns = (list(itertools.islice(remaining, len(part.codes()))) for part in parts)
    return [
        _with_ramps(part.formula(), own) if own[0].knots else part.formula()
        for part, own in zip(parts, columns, strict=True)
    ]


def _with_ramps(values: Formula, columns: list[RampColumn]) -> Formula:
    """From a formula with one unit for each number, the one with its ramps after each."""
    sizes = [len(column.means) for column in columns]
    each: dict[str, Any] = {
        name: np.repeat(np.broadcast_to(constants, len(columns)), sizes)
        for name, constants in vars(values).items()
        if name != "kind"
    }
    is_ramp = np.concatenate([np.arange(size) > 0 for size in sizes])
    first = np.concatenate([[0, *column.knots[:-1]] for column in columns])
    last = np.concatenate([[1, *column.knots[1:]] for column in columns])

    def cell_at(standardised: Array) -> Array:
        y, bent = standardised * each["scale"] + each["centre"], each["knee"] > 0
        y[bent] = np.sinh(y[bent]) * each["knee"][bent]
        return np.asarray(y + each["shift"])

    changed = {
        "column": each["column"].tolist(),
        "low": np.where(is_ramp, cell_at(first), each["low"]),
        "high": np.where(is_ramp, cell_at(last), each["high"]),
        "centre": each["centre"] + first * each["scale"],
        "scale": (last - first) * each["scale"],
        "fill": np.where(
            np.repeat([bool(column.knots) for column in columns], sizes),
            np.concatenate([column.means for column in columns]),
            each["fill"],
        ),
    }
    return replace(values, **each | changed)
