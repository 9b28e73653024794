"""Dates and times, which become the network's inputs for time of day, weekday, season and trend.

They have no visible units. When a row happened is given, like its name: it is never scored, sampled
or imputed.
"""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.caching import cached
from dbncli.data.fields.settling import OFTEN_MISSING
from dbncli.data.fields.stamps import DAY, HOUR
from dbncli.data.fields.values import SchemaReader
from dbncli.encoding.codes import Code
from dbncli.encoding.formula import Formula
from dbncli.encoding.part import Part

Name = Literal["time of day", "weekday", "season", "trend", "presence"]

_WEEK, _YEAR = 7, 365.2425  # in days
# For what recurs: the seconds in one of its ticks, and the ticks in its period.
_CYCLES: dict[Name, tuple[int, float]] = {
    "time of day": (1, DAY),
    "weekday": (DAY, _WEEK),
    "season": (DAY, _YEAR),
}
# Times that are all whole days, or whole months, were written without an aspect.
_TOO_COARSE: list[tuple[Name, str, str]] = [
    ("time of day", "D", "midnight"),
    ("weekday", "M", "the first of their month"),
]
_FEWEST_TIMES_TO_JUDGE = 10
_SEASON_RAMPS, _TREND_RAMPS = 12, 8
_ABOUT_A_YEAR = 360
_NARROWEST_RAMP = 2**-14  # as a share of the trend's range: a code is only float32


class Aspect(NamedTuple):
    """One thing that a time tells. It is a position, in ticks of a cycle or in seconds."""

    name: Name
    knots: list[float]  # the positions at which its ramps meet; none for presence

    def position(self, seconds: Array) -> Array:
        if self.name not in _CYCLES:
            return seconds
        tick, period = _CYCLES[self.name]
        return np.floor(seconds / tick) % period


class Calendar(Part, frozen=True, dict=True):
    """One column of times. Its source is in seconds, and it has a code for each aspect: the
    position, clipped to the outer knots and standardised."""

    aspects: list[Aspect]

    def __post_init__(self) -> None:
        if len(self.columns) != 1 or not self.aspects:
            raise ValueError("a calendar has one column, and some aspects")
        for name, knots in self.aspects:
            rising = len(knots) > 1 and np.diff(knots).min() > 0 and np.abs(knots).max() < 1e13
            if bool(knots) if name == "presence" else not rising:
                raise ValueError("a calendar's knots are not in order")

    @classmethod
    def fit(cls, reader: SchemaReader, column: int) -> "Calendar | None":
        """None if the column's times tell nothing."""
        seconds = reader.seconds(column)
        filled = seconds[~np.isnan(seconds)]
        found = _aspects(filled, reader.schema.fields[column].time.dated)
        aspects = [each for each in found if len(each.knots) > 1]
        if len(filled) <= (1 - OFTEN_MISSING) * len(seconds):
            aspects.append(Aspect("presence", []))
        return cls(columns=[column], aspects=aspects) if aspects else None

    def unit_groups(self) -> list[tuple[str, int]]:
        return []

    def codes(self) -> list[Code]:
        each = zip(self.aspects, *self._standardising.tolist(), strict=True)
        return [
            Code(knots=[(knot - shift) / scale for knot in aspect.knots], visible=False)
            for aspect, _, _, shift, scale in each
        ]

    def formula(self) -> Formula:
        low, high, shift, scale = self._standardising
        ticks, periods = zip(*(_CYCLES.get(name, (1, 0)) for name, _ in self.aspects), strict=True)
        columns = self.columns * len(self.aspects)
        return Formula(
            "number",
            columns,
            tick=ticks,
            period=periods,
            low=low,
            high=high,
            shift=shift,
            scale=scale,
        )

    def read(self, reader: SchemaReader) -> Array:
        (column,), names = self.columns, dict(self.aspects)
        seconds = reader.seconds(column)
        for name, grain, instead in _TOO_COARSE:
            if name in names and _are_whole(seconds, grain):
                reader.note(
                    f"Column {reader.schema.title(column)}: the model uses the {name}, which these "
                    f"cells lack. They count as {instead}."
                )
        return seconds[:, None]

    def encode(self, source: Array) -> Floats:
        low, high, shift, scale = self._standardising
        positions = np.hstack([aspect.position(source) for aspect in self.aspects])
        codes = ((np.clip(positions, low, high) - shift) / scale).astype(np.float32)
        if self.aspects[-1].name == "presence":
            codes[:, -1:] = ~np.isnan(source)
        return np.asarray(codes)

    @cached
    def _standardising(self) -> Array:
        """Four rows, with an entry for each aspect: `Formula`'s low, high, shift and scale. They
        give an even spread a variance of 1. Presence is any time, clipped to 1."""
        return np.transpose(
            [
                (k[0], k[-1], (k[0] + k[-1]) / 2, (k[-1] - k[0]) / math.sqrt(12))
                if k
                else (1, 1, 0, 1)
                for _, k in self.aspects
            ]
        )


def _are_whole(seconds: Array, grain: str) -> bool:
    """Whether there are several times, and each begins a day ("D") or a month ("M")."""
    if len(filled := seconds[~np.isnan(seconds)]) < _FEWEST_TIMES_TO_JUDGE or np.any(filled % DAY):
        return False
    times = filled.astype("datetime64[s]")
    return bool(np.all(times == times.astype(f"datetime64[{grain}]")))


def _aspects(seconds: Array, dated: bool) -> Iterator[Aspect]:
    """Those that the training times give a meaning. A cycle must have come round in them, or it
    would only stand in for the trend; and they must be closer together than its period."""
    days = np.unique(seconds // DAY)
    span, closest = days[-1] - days[0], np.diff(days, append=np.inf).min()
    if (np.ptp(seconds) >= DAY or not dated) and np.ptp(seconds % DAY) >= 1:
        hours = seconds % DAY / HOUR
        yield Aspect("time of day", (HOUR * np.union1d(np.floor(hours), np.ceil(hours))).tolist())
    if span >= 2 * _WEEK - 1 and closest < _WEEK:
        yield Aspect("weekday", np.unique(days % _WEEK).tolist())
    if span >= _ABOUT_A_YEAR and closest < _YEAR / 2:
        yield Aspect("season", np.linspace(0, _YEAR, _SEASON_RAMPS + 1).tolist())
    if dated:
        yield Aspect("trend", _trend_knots(seconds))


def _trend_knots(seconds: Array) -> list[float]:
    """Quantiles, rounded so coarsely that the model holds nobody's date of birth."""
    knots = np.unique(np.quantile(seconds, np.linspace(0.005, 0.995, _TREND_RAMPS + 1)))
    if len(knots) < 2:
        return []
    finest = max(np.diff(knots).min() / 8, _NARROWEST_RAMP * np.ptp(knots))
    grain = 2 ** np.floor(np.log2(finest))
    return list(map(float, np.unique(np.round(knots / grain)) * grain))
