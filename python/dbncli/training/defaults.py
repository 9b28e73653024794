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
from dbncli.settings import Architecture, FinetuneSettings, LayerSettings, Settings, flag
from dbncli.tasks import Classes, Task

S = TypeVar("S", bound=Settings)

_WIDE = 200  # units
_SMALL = 20_000  # weights
_UP_DOWN_ONLY = ("method", "gibbs_steps", "momentum")

# Of up-down's rate, for the layers below the top. Under CD the top RBM takes far longer steps.
LOWER_SHARES = {"cd": 0.02, "pcd": 1.0}

# With fewer labelled rows, a tenth of them picks an epoch worse than the last, and is missed.
FEWEST_ROWS_TO_VALIDATE = 1000


def for_stack(
    given: Sequence[LayerSettings], rows: int, sizes: Architecture, encoding: Encoding
) -> list[LayerSettings]:
    """CD-1 makes good features quickly. The top RBM is the density, so its chains persist."""
    hidden, top = sizes.hidden, given[-1].method or ("cd" if sizes.linear_code else "pcd")
    methods = [each.method or "cd" for each in given[:-1]] + [top]
    persistent = [method in ("pcd", "pt") for method in methods]
    if sizes.linear_code and (persistent[-1] or sizes.joint_labels or given[-1].sparsity_target):
        raise InputError(
            "A --code linear layer takes no persistent chains, labels or sparsity target."
        )
    if sizes.joint_labels and (top == "autoencoder" or (len(hidden) == 1 and encoding.counts)):
        raise InputError(
            "--joint-labels needs an RBM at the top, and a layer between it and counts."
        )
    if any(each.dropout for each in given) and "autoencoder" not in methods:
        raise InputError("In pretraining, --dropout does nothing without --method autoencoder.")
    if any(each.chains for each in given) and not any(persistent):
        raise InputError("--chains does nothing without --method pcd or pt.")
    if any(each.temperatures for each in given) and "pt" not in methods:
        raise InputError("--temperatures does nothing without --method pt.")
    runs = [encoding.runs(), *([("binary", units)] for units in hidden[:-1])]
    settings = []
    for index, (each, method) in enumerate(zip(given, methods, strict=True)):
        linear = sizes.linear_code and index == len(hidden) - 1
        mirrors = index > 0 and _can_mirror(runs[index - 1], hidden[index]) and not linear
        mirrors &= "autoencoder" not in methods[index - 1 : index + 1]
        if each.init == "tied" and not mirrors:
            raise InputError(
                f"--init tied does not fit layer {index + 1}: it needs a layer below with binary "
                "inputs, and at least as many units as those. Give a value for each layer."
            )
        # A user who asks for persistent chains below the top, or for a lone RBM, wants a density.
        density = all(persistent[max(0, index - 1) : index + 2])
        init = each.init or ("tied" if mirrors and density else "random")
        each = replace(each, method=method, init=init)
        if (
            sizes.joint_labels
            and index == len(hidden) - 1
            and not density
            and is_plain(encoding, "cd")
        ):
            # Labels are few among many units: they need longer steps, and bear less decay.
            each = _filled(
                each, learning_rate=0.1, weight_decay=5e-5 if rows > 10 * hidden[-1] else None
            )
        if method == "autoencoder":
            settings.append(_for_autoencoder(each, rows, runs[index], hidden[index], set(methods)))
            continue
        settings.append(
            _for_layer(
                replace(each, dropout=None), rows, runs[index], hidden[index], encoding, density
            )
        )
        if linear:  # unbounded units, which a rate fit for binary ones would throw about
            rate = (
                each.learning_rate
                if each.learning_rate is not None
                else (settings[-1].learning_rate or 0) / 20
            )
            settings[-1] = replace(settings[-1], learning_rate=rate)
    return settings


def _for_autoencoder(
    given: LayerSettings, rows: int, runs: Runs, hidden: int, methods: set[str]
) -> LayerSettings:
    if methods == {"autoencoder"}:
        _refuse(
            given,
            "autoencoders",
            "gibbs_steps",
            "momentum",
            "centering",
            "average",
            "sparsity_target",
        )
    batch_size = min(given.batch_size or _batch_size(rows, 128), rows)
    return _filled(
        replace(given, batch_size=batch_size, chains=None, temperatures=None),
        epochs=_epochs(max(2000, 25 * math.sqrt(rows)), rows, batch_size),
        learning_rate=min(0.02, 4 / max(hidden, sum(size for _, size in runs))),
        weight_decay=0.01,
        dropout=0.25,
    )


def is_plain(encoding: Encoding, method: str | None) -> bool:
    """Images vary enough to learn well by CD without centering, which costs some speed."""
    return encoding.pixels is not None and encoding.units >= _WIDE and method == "cd"


def _refuse(given: Settings, case: str, *names: str) -> None:
    for name in names:
        if getattr(given, name) not in (None, 0, "none"):
            raise InputError(f"{flag(name)} is not for {case}: leave it out.")


def _can_mirror(below: Runs, hidden: int) -> bool:
    return all(kind == "binary" for kind, _ in below) and sum(n for _, n in below) <= hidden


def _for_layer(
    given: LayerSettings, rows: int, runs: Runs, hidden: int, encoding: Encoding, density: bool
) -> LayerSettings:
    batch_size = min(given.batch_size or _batch_size(rows, 100), rows)
    types, visible = {kind for kind, _ in runs}, sum(size for _, size in runs)
    persistent = given.method != "cd"
    plain = is_plain(encoding, given.method)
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
    _refuse(given, "backpropagation", *_UP_DOWN_ONLY)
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


def for_autoencoding(given: FinetuneSettings, rows: int, model: Model) -> FinetuneSettings:
    _refuse(given, "--task autoencode", *_UP_DOWN_ONLY, "class_weight", "label_smoothing")
    batch_size = min(given.batch_size or _batch_size(rows, 128), rows)
    return _filled(
        replace(given, batch_size=batch_size),
        epochs=_epochs(max(5000, 150 * math.sqrt(rows)), rows, batch_size),
        learning_rate=min(0.01, 2 / max(model.sizes)),
        weight_decay=0.01,
        dropout=0.0,
        input_dropout=0.0,
    )


def for_up_down(given: FinetuneSettings, rows: int, model: Model) -> FinetuneSettings:
    others = ("class_weight", "label_smoothing", "dropout", "input_dropout", "from_scratch")
    _refuse(given, "--task generate", *others)
    batch_size = min(given.batch_size or _batch_size(rows, 100), rows)
    first = LayerSettings(method="pcd", batch_size=batch_size)
    pretraining = _for_layer(
        first, rows, model.encoding.runs(), model.sizes[1], model.encoding, False
    )
    method = given.method or ("cd" if model.labels else "pcd")
    return _filled(
        replace(given, batch_size=batch_size, method=method),
        epochs=_epochs(max(4000, 100 * math.sqrt(rows)), rows, batch_size),
        # The first layer must bear its share of the rate.
        learning_rate=min(
            0.1 if is_plain(model.encoding, method) else 0.02,
            (pretraining.learning_rate or 0) / LOWER_SHARES[method],
        ),
        weight_decay=pretraining.weight_decay,
        momentum=0.9 if method == "cd" else 0.5,
        gibbs_steps=10 if method == "cd" else 1,
    )


def _batch_size(rows: int, largest: int) -> int:
    return max(16, min(largest, rows // 10))


def _epochs(updates: float, rows: int, batch_size: int) -> int:
    return math.ceil(updates / math.ceil(rows / batch_size))


def _filled(given: S, **defaults: Any) -> S:
    unset = {name for name, value in asdict(given).items() if value is None}
    return replace(given, **{name: value for name, value in defaults.items() if name in unset})
