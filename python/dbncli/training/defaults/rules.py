"""What the defaults of all stages share."""

import math
from dataclasses import asdict, replace
from typing import Any, TypeVar

from dbncli.encoding.encoding import Encoding
from dbncli.errors import InputError
from dbncli.settings import Settings, flag

S = TypeVar("S", bound=Settings)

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


def filled(given: S, **defaults: Any) -> S:
    unset = {name for name, value in asdict(given).items() if value is None}
    return replace(given, **{name: value for name, value in defaults.items() if name in unset})
