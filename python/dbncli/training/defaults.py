"""The settings that follow the data and the model, where the user gave none.

Lengths are counted in updates, not epochs, and grow with the square root of the number of rows:
a small table gets enough updates to learn, and a huge one does not get hundreds of passes.
"""

import math
from dataclasses import asdict, replace
from typing import Any, TypeVar

from dbncli.settings import FinetuneSettings, LayerSettings, Settings

S = TypeVar("S", bound=Settings)


def for_layer(given: LayerSettings, rows: int) -> LayerSettings:
    batch_size = min(given.batch_size or _batch_size(rows, 100), rows)
    return _filled(
        replace(given, batch_size=batch_size),
        epochs=_epochs(max(2000, 50 * math.sqrt(rows)), rows, batch_size),
        # Smaller batches are noisier, and more of them fit in an epoch.
        learning_rate=0.1 * min(1, math.sqrt(batch_size / 100)),
        sparsity_cost=1.0 if given.sparsity_target else 0.0,
    )


def for_finetuning(given: FinetuneSettings, rows: int, sizes: list[int]) -> FinetuneSettings:
    batch_size = min(given.batch_size or _batch_size(rows, 128), rows)
    narrowest = min(sizes[1:])
    return _filled(
        replace(given, batch_size=batch_size),
        task="classify",
        epochs=_epochs(max(3000, 75 * math.sqrt(rows)), rows, batch_size),
        # Adam moves every weight by about the rate, so a unit's input moves by its fan-in times it.
        learning_rate=min(0.02, 2 / max(sizes)),
        # Dropout needs units to spare.
        dropout=0.2 if narrowest >= 200 else 0.1 if narrowest >= 64 else 0.0,
        input_dropout=0.2 if sizes[0] >= 200 else 0.0,
        label_smoothing=0.05,
    )


def _batch_size(rows: int, largest: int) -> int:
    return max(16, min(largest, rows // 10))


def _epochs(updates: float, rows: int, batch_size: int) -> int:
    return math.ceil(updates / math.ceil(rows / batch_size))


def _filled(given: S, **defaults: Any) -> S:
    unset = {name for name, value in asdict(given).items() if value is None}
    return replace(given, **{name: value for name, value in defaults.items() if name in unset})
