"""What the defaults of all stages share."""

import math
from dataclasses import fields
from typing import Any, TypeVar

from dbncli.encoding.encoding import Encoding
from dbncli.errors import InputError
from dbncli.settings import LayerSettings, Settings, flag
from dbncli.training.run.resolved import UNUSED_BY, Resolved

R = TypeVar("R", bound=Resolved)

WIDE = 200  # units


def is_plain(encoding: Encoding, method: str | None) -> bool:
    """Images vary enough to learn well by CD without centering, which costs some speed."""
    return encoding.pixels is not None and encoding.units >= WIDE and method == "cd"


def refuse(given: Settings, case: str, *names: str) -> None:
    for name in names:
        if getattr(given, name) not in (None, 0, "none"):
            raise InputError(f"{flag(name)} is not for {case}: leave it out.")


def batch_size_for(given: int | None, rows: int, largest: int) -> int:
    return min(given or max(16, min(largest, rows // 10)), rows)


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
