"""What the defaults of all stages share."""

import math
from collections import Counter
from dataclasses import fields, replace
from typing import Any, TypeVar

from dbncli.arrays import UnitGroups
from dbncli.encoding.encoding import Encoding
from dbncli.errors import InputError
from dbncli.settings.option import Settings, flag
from dbncli.settings.training import FinetuneSettings, LayerSettings
from dbncli.training.defaults.regimes import WIDE, AdamRegime
from dbncli.training.defaults.resolved import UNUSED_BY, Resolved

R = TypeVar("R", bound=Resolved)


def between(start: float, end: float, share: float) -> float:
    """Interpolate geometrically, so that equal steps of the share multiply by equal factors."""
    return end if share == 1 else start * math.pow(end / start, share)


def columns_by_type(groups: UnitGroups) -> Counter[str]:
    """Count the columns that each type of unit stands for. A softmax group is one column."""
    columns: Counter[str] = Counter()
    for kind, size in groups:
        columns[kind] += 1 if kind == "softmax" else size
    return columns


def wideness(encoding: Encoding) -> float:
    """Return how far the data is like an image, from 0 to 1: many columns, and all binary."""
    columns = columns_by_type(encoding.unit_groups())
    return WIDE.share(columns["binary"]) * columns["binary"] / columns.total()


def needs_centering(encoding: Encoding, method: str | None) -> bool:
    """Wide images vary enough to learn well by CD without centering, which costs some speed."""
    return not (method == "cd" and encoding.pixels and wideness(encoding) == 1)


def refuse(given: Settings, case: str, *names: str) -> None:
    for name in names:
        if getattr(given, name) not in (None, 0, "none"):
            raise InputError(f"{flag(name)} is not for {case}: leave it out.")


def batch_size_for(given: int | None, rows: int, largest: int, fewest_batches: int = 10) -> int:
    return min(given or max(16, min(largest, rows // fewest_batches)), rows)


def momentum_for(method: str | None) -> float:
    """Persistent chains must keep up with the parameters, so those move more slowly."""
    return 0.9 if method == "cd" else 0.5


def epochs_for(updates: float, rows: int, batch_size: int) -> int:
    return math.ceil(updates / math.ceil(rows / batch_size))


def filled(kind: type[R], given: Settings, **defaults: Any) -> R:
    """Build resolved settings from those given, with these defaults for the rest. A setting that
    the layer's method does not use is dropped, since one option may serve layers of each method."""
    names = {field.name for field in fields(kind)}
    if isinstance(given, LayerSettings):
        names -= set(UNUSED_BY[str(given.method)])
    values = defaults | {name: value for name, value in vars(given).items() if value is not None}
    return kind(**{name: values[name] for name in names & values.keys()})


def filled_for_adam(
    kind: type[R],
    given: LayerSettings | FinetuneSettings,
    rule: AdamRegime,
    rows: int,
    width: int,
    more_rows: float = 0,
    **defaults: Any,
) -> R:
    """Like `filled`, with the defaults that a regime gives a network of this width. It trains for
    as long as it would with `more_rows` besides."""
    batch_size = batch_size_for(given.batch_size, rows, rule.batch_size, rule.fewest_batches)
    of_regime = {
        "regime": rule.name,
        "epochs": epochs_for(rule.updates(rows + more_rows), rows, batch_size),
        "learning_rate": rule.rate(width),
        "weight_decay": rule.decay(rows),
    }
    return filled(kind, replace(given, batch_size=batch_size), **of_regime | defaults)
