"""The settings that follow the data and the model, where the user gave none.

Lengths are counted in updates, not epochs, and grow with the square root of the number of rows:
a small table gets enough updates to learn, and a huge one does not get hundreds of passes.
"""

import math
import statistics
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

# With fewer labelled rows, a tenth of them picks an epoch worse than the last, and is missed.
FEWEST_ROWS_TO_VALIDATE = 1000


def for_layer(
    given: LayerSettings, rows: int, runs: Runs, hidden: int, encoding: Encoding
) -> LayerSettings:
    batch_size = min(given.batch_size or _batch_size(rows, 100), rows)
    types, visible = {kind for kind, _ in runs}, sum(size for _, size in runs)
    # Images vary enough to learn well without centering, which costs some speed.
    images = encoding.pixels is not None and encoding.units >= _WIDE
    rate = 0.1 if images else 0.05
    length = 1.0  # of a document: each of its words adds to the gradient
    if "counts" in types:
        (counts,) = (part for part in encoding.parts if isinstance(part, Counts))
        length = max(1, statistics.mean(counts.lengths))
        rate = min(0.03, 2 / length, 8 / hidden)
    if "gaussian" in types:  # unbounded units overshoot when many units push them at once
        rate = min(0.01, 2 / max(visible, hidden))
    return _filled(
        replace(given, batch_size=batch_size),
        epochs=_epochs(max(2000, 50 * math.sqrt(rows)), rows, batch_size),
        # Smaller batches are noisier, and more of them fit in an epoch.
        learning_rate=rate * min(1, math.sqrt(batch_size / 100)),
        centering="off" if images else "on",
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
