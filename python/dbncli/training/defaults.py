"""The settings that follow the data and the model, where the user gave none.

Lengths are counted in updates, not epochs, and grow with the square root of the number of rows:
a small table gets enough updates to learn, and a huge one does not get hundreds of passes.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, TypeVar

from dbncli.arrays import Runs
from dbncli.encoding.binary import Pixels
from dbncli.encoding.encoding import Encoding
from dbncli.encoding.real import Counts
from dbncli.errors import InputError
from dbncli.model import Model
from dbncli.settings import FinetuneSettings, LayerSettings, Settings
from dbncli.tasks import Classes, Task

S = TypeVar("S", bound=Settings)

_WIDE = 200  # units
_SMALL = 20_000  # weights

# With fewer labelled rows, a tenth of them picks an epoch worse than the last, and is missed.
FEWEST_ROWS_TO_VALIDATE = 1000


def for_stack(
    given: Sequence[LayerSettings], rows: int, hidden: Sequence[int], encoding: Encoding
) -> list[LayerSettings]:
    """CD-1 makes good features quickly. The top RBM is the density, so its chains persist."""
    methods = [each.method or "cd" for each in given[:-1]] + [given[-1].method or "pcd"]
    if any(each.chains for each in given) and set(methods) == {"cd"}:
        raise InputError("--chains does nothing without --method pcd or pt.")
    if any(each.temperatures for each in given) and "pt" not in methods:
        raise InputError("--temperatures does nothing without --method pt.")
    runs = [encoding.runs(), *([("binary", units)] for units in hidden[:-1])]
    settings = []
    for index, (each, method) in enumerate(zip(given, methods, strict=True)):
        mirrors = index > 0 and _can_mirror(runs[index - 1], hidden[index])
        if each.init == "tied" and not mirrors:
            raise InputError(
                f"--init tied does not fit layer {index + 1}: it needs a layer below with binary "
                "inputs, and at least as many units as those. Give a value for each layer."
            )
        # A user who asks for persistent chains below the top, or for a lone RBM, wants a density.
        density = "cd" not in methods[index : index + 2] and (
            index == 0 or methods[index - 1] != "cd"
        )
        init = each.init or ("tied" if mirrors and density else "random")
        each = replace(each, method=method, init=init)
        settings.append(_for_layer(each, rows, runs[index], hidden[index], encoding, density))
    return settings


def _can_mirror(below: Runs, hidden: int) -> bool:
    return all(kind == "binary" for kind, _ in below) and sum(n for _, n in below) <= hidden


def _for_layer(
    given: LayerSettings, rows: int, runs: Runs, hidden: int, encoding: Encoding, density: bool
) -> LayerSettings:
    batch_size = min(given.batch_size or _batch_size(rows, 100), rows)
    types, visible = {kind for kind, _ in runs}, sum(size for _, size in runs)
    persistent = given.method != "cd"
    # Images vary enough to learn well by CD without centering, which costs some speed.
    plain = encoding.pixels is not None and encoding.units >= _WIDE and not persistent
    # In a small model, further sweeps cost little and let chains keep up with a higher rate.
    small = persistent and visible * hidden <= _SMALL
    rate = 0.1 if plain or small else 0.05
    length = 1.0  # of a document: each of its words adds to the gradient
    if encoding.counts and "counts" in types:
        length = max(1, statistics.mean(encoding.counts.lengths))
        rate = min(0.03, 2 / length, 8 / hidden)
    if "gaussian" in types:  # unbounded units overshoot when many units push them at once
        rate = min(0.01, 2 / max(visible, hidden))
    updates = max(2000, 50 * math.sqrt(rows))
    crowding = hidden / rows  # each hidden unit can learn some rows by heart
    if given.init == "tied":  # it starts out good, and long steps would undo that
        updates, rate = 1.5 * updates, rate / 5
    elif density:  # a density goes on gaining long after features have settled
        caution = min(1, math.sqrt(0.02 / crowding))
        updates, rate = updates * max(1, 8 * caution), rate * max(0.3, caution)
    elif persistent:
        updates *= 2
    return _filled(
        replace(
            given,
            batch_size=batch_size,
            chains=(given.chains or batch_size) if persistent else None,
            temperatures=(given.temperatures or 8) if given.method == "pt" else None,
        ),
        epochs=_epochs(updates, rows, batch_size),
        # Smaller batches are noisier, and more of them fit in an epoch.
        learning_rate=rate * min(1, math.sqrt(batch_size / 100)),
        # Persistent chains must keep up with the parameters, so those move more slowly.
        momentum=0.5 if persistent else 0.9,
        weight_decay=min(0.002 if density else 2e-4, max(2e-5, crowding**2 / 3))
        if persistent
        else 2e-4,
        gibbs_steps=3 if small and given.method == "pcd" else 1,
        centering="off" if plain else "on",
        # Chains cross between modes so rarely that the modes' masses swing. The mean is steadier.
        average=0.2 if density else 0.0,
        sparsity_cost=1 / length if given.sparsity_target else 0.0,
    )


def for_finetuning(
    given: FinetuneSettings, rows: int, model: Model, task: Task
) -> FinetuneSettings:
    classify = isinstance(task, Classes)
    if not classify and (given.class_weight != "none" or given.label_smoothing):
        raise InputError(
            "--class-weight and --label-smoothing are for classes, but this is a regression. "
            "Drop them, or add --task classify."
        )
    batch_size = min(given.batch_size or _batch_size(rows, 128), rows)
    sizes, narrowest = model.sizes, min(model.sizes[1:])
    # Pixels and words are redundant enough to do without some; a table's columns are not.
    redundant = sizes[0] >= _WIDE and isinstance(model.encoding.parts[0], Pixels | Counts)
    return _filled(
        replace(given, batch_size=batch_size),
        task="classify" if classify else "regress",
        epochs=_epochs(max(5000, 75 * math.sqrt(rows)), rows, batch_size),
        # Adam moves every weight by about the rate, so a unit's input moves by its fan-in times it.
        learning_rate=min(0.02, 2 / max(sizes)),
        # A prior on the weights counts for less as rows grow in number.
        weight_decay=min(0.2, max(0.01, 60 / rows)),
        # Dropout needs units to spare.
        dropout=0.2 if narrowest >= _WIDE else 0.1 if narrowest >= 64 else 0.0,
        input_dropout=0.2 if redundant else 0.0,
        label_smoothing=0.05 if classify else 0.0,
    )


def _batch_size(rows: int, largest: int) -> int:
    return max(16, min(largest, rows // 10))


def _epochs(updates: float, rows: int, batch_size: int) -> int:
    return math.ceil(updates / math.ceil(rows / batch_size))


def _filled(given: S, **defaults: Any) -> S:
    unset = {name for name, value in asdict(given).items() if value is None}
    return replace(given, **{name: value for name, value in defaults.items() if name in unset})
