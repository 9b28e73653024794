"""The kinds of thing that the page shows. The template escapes all their text, save a chart's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from dbncli.arrays import Array
from dbncli.encoding.encoding import Encoding
from dbncli.phrases import figure

_LONGEST_NAME = 40


@dataclass(frozen=True)
class Chart:
    title: str
    svg: str
    note: str = ""

    kind: ClassVar[str] = "chart"


@dataclass(frozen=True)
class Picture:
    title: str
    png: str  # in Base64
    note: str = ""

    kind: ClassVar[str] = "picture"


@dataclass(frozen=True)
class Raster(Picture):
    """A matrix, stretched to the size of a chart."""

    kind: ClassVar[str] = "raster"


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]  # the first cell of each is its heading
    note: str = ""
    heat: Sequence[Sequence[float]] = ()  # from 0 to 1, for each cell but the headings

    kind: ClassVar[str] = "table"


@dataclass(frozen=True)
class Rankings:
    title: str
    lists: Sequence[tuple[str, Sequence[tuple[str, float]]]]  # names with strengths, from -1 to 1
    note: str = ""

    kind: ClassVar[str] = "rankings"


@dataclass(frozen=True)
class Remark:
    note: str

    kind: ClassVar[str] = "remark"


Exhibit = Chart | Picture | Table | Rankings | Remark


def cell(value: Any, longest: int = _LONGEST_NAME) -> str:
    """A number in four digits, or text on one line of bounded length."""
    if isinstance(value, float):
        return figure(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = "-" if value is None else str(value)
    shown = "".join(c if c.isprintable() else " " for c in text[:longest])
    return shown + "…" * (len(text) > longest)


def strongest_units(encoding: Encoding, values: Array, count: int) -> list[tuple[str, float]]:
    """Given a value for each visible unit, the names of those that are furthest from 0, each with
    its value as a share of the furthest."""
    units = np.argsort(-np.abs(values), kind="stable")[:count]
    names = (cell(encoding.unit_name(unit), 2 * _LONGEST_NAME) for unit in units)
    shares = (float(values[unit] / abs(values[units[0]])) for unit in units if values[unit])
    return list(zip(names, shares, strict=False))
