"""Dates and times of day as people write them, turned into seconds.

A column has few shapes, such as `00/00/0000 0:00 pm`, however many cells it has. A pattern finds
the year, month and so on once in each shape, and all the cells of that shape are read together.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from dbncli.arrays import Array, RowNumbers
from dbncli.data.schema import TimeFormat

MINUTE, HOUR, DAY = 60, 3600, 86400  # in seconds

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_TO_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_LONGEST = 100  # bytes in a stamp

_WEEKDAY = r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_YEAR, _ANY_YEAR = r"(?P<year>\d{4})", r"(?P<year>\d{4}|\d\d)(?!\d)"
_MONTH, _MONTH_NAME = r"(?P<month>\d\d?)", r"(?P<month_name>[a-z]{3,9})\.?"
_DAY = r"(?P<day>\d\d?)(?!\d)(st|nd|rd|th)?"
_MARK = "[-/.] ?"
_FRACTION = r"([.,](?P<fraction>\d{1,12}))?"
_HALF = r"( *(?P<half>[ap])\.? ?m\.?)?"
_ZONE = r"( ?(z|utc|[a-z]{1,4}t))?( ?[-+]\d\d?(:?\d\d)?)?( utc| ?[(\[].*[)\]])?"
_CLOCK = (
    rf"(?P<hour>\d\d?)([-:.h]?(?P<minute>\d\d)([-:.]?(?P<second>\d\d){_FRACTION})?)?{_HALF}{_ZONE}"
)
_THEN_CLOCK = rf"(([t_:]|,? +(at |- )?|,){_CLOCK}|z)?"
_DATES = [
    rf"{_YEAR}{_MARK}{_MONTH}{_MARK}{_DAY}\.?{_THEN_CLOCK}",
    rf"(?P<either_order>){_DAY}{_MARK}{_MONTH}{_MARK}{_ANY_YEAR}\.?{_THEN_CLOCK}",
    rf"{_DAY}[-/. ]*(of )?{_MONTH_NAME}[-/, ]*{_ANY_YEAR}{_THEN_CLOCK}",
    rf"{_MONTH_NAME}[-/ ]+{_DAY}[-/, ]+{_ANY_YEAR}{_THEN_CLOCK}",
    rf"{_YEAR}[-/ ]{_MONTH_NAME}[-/ ]{_DAY}{_THEN_CLOCK}",
    rf"{_MONTH_NAME} +{_DAY} {_CLOCK} {_YEAR}",  # as C's ctime writes it
    rf"(?=\d{{8}}[t ]\d){_YEAR}(?P<month>\d\d)(?P<day>\d\d){_THEN_CLOCK}",
    rf"{_YEAR}[-/](?P<month>\d\d)",
    rf"{_MONTH_NAME}[- ]{_YEAR}",
]
# Without a date before it, a clock must be unlike a number, and unlike a span such as 8:00-12:00.
_LONE_CLOCK = rf"(?=\d\d?(:\d\d$|:\d\d:\d\d|\.\d\d\.\d\d$|([:.]\d\d)* *[ap]\.? ?m)){_CLOCK}"


@dataclass(frozen=True)
class _Alike:
    """The stamps that have one shape."""

    places: RowNumbers  # among all the stamps
    digits: Array  # bytes by stamps, each less the code of 0
    as_date: re.Match[str] | None
    as_clock: re.Match[str] | None  # 10.11.12 is both

    def number(self, found: re.Match[str], part: str, default: int = 0) -> Array:
        """For each stamp, the number that stands where the pattern found this part."""
        if not found.groupdict().get(part):
            return np.full(len(self.places), default)
        total: Array = np.zeros(len(self.places), int)
        for digit in self.digits[slice(*found.span(part))]:
            total = 10 * total + digit
        return total

    def seconds(self, way: TimeFormat) -> Array | float:
        if way.dated and self.as_date:
            return np.asarray(DAY * self._days(self.as_date, way) + self._time_of_day(self.as_date))
        found = self.as_clock or self.as_date
        if way.dated or not (found and found.groupdict().get("hour")):
            return np.nan
        return self._time_of_day(found) % DAY

    def _days(self, found: re.Match[str], way: TimeFormat) -> Array:
        parts = found.groupdict()
        year, day = self.number(found, "year"), self.number(found, "day", 1)
        month = self.number(found, "month", _month_named(parts.get("month_name")))
        if len(parts["year"]) == 2:
            year = way.first_year + (year - way.first_year) % 100
        if "either_order" not in parts or way.day_first:
            return _days_since_1970(year, month, day)
        month_first = _days_since_1970(year, day, month)
        if way.day_first is False:
            return month_first
        day_first = _days_since_1970(year, month, day)
        if len(parts["year"]) == 2:  # 22-12-03 may as well begin with its year
            return np.where(day == month, day_first, np.nan)
        return np.where(abs(day_first - month_first) > 0, np.nan, np.fmax(day_first, month_first))

    def _time_of_day(self, found: re.Match[str]) -> Array:
        parts = found.groupdict()
        hour, minute, second = (self.number(found, each) for each in ("hour", "minute", "second"))
        possible = (minute < 60) & (second <= 60)  # 60 is a leap second
        if half := parts.get("half"):
            possible &= hour <= 12
            hour = hour % 12 + 12 * (half == "p")
        fraction = self.number(found, "fraction") / 10 ** len(parts.get("fraction") or "")
        seconds = HOUR * hour + MINUTE * minute + second + fraction
        return np.where(possible & (seconds < DAY + 1), seconds, np.nan)


class Stamps:
    """Some texts, any of which may be a date, a time of day, or both."""

    def __init__(self, texts: Sequence[str]) -> None:
        encoded = list(map(str.encode, texts))
        by_shape: dict[bytes, list[int]] = defaultdict(list)
        for place, text in enumerate(encoded):
            by_shape[text.translate(_TO_ZEROS)].append(place)
        self._count, self._groups = len(texts), list[_Alike]()
        for shape, places in by_shape.items():
            if len(shape) <= _LONGEST and any(found := _parts_of(shape)):
                joined = np.frombuffer(b"".join(map(encoded.__getitem__, places)), np.uint8)
                digits = np.subtract(joined.reshape(len(places), -1).T, ord("0"), order="C")
                self._groups.append(_Alike(np.array(places), digits, *found))

    def seconds(self, way: TimeFormat) -> Array:
        """For each text, the seconds on the wall clock since 1970, or since midnight if the format
        has no date. NaN if it is no stamp, or needs an order that the format leaves open."""
        seconds = np.full(self._count, np.nan)
        for group in self._groups:
            seconds[group.places] = group.seconds(way)
        return seconds

    def in_each_order(self, way: TimeFormat) -> tuple[Array, Array]:
        """Their seconds with the day first, and with the month first."""
        day_first = self.seconds(replace(way, day_first=True))
        if not any(g.as_date and "either_order" in g.as_date.groupdict() for g in self._groups):
            return day_first, day_first
        return day_first, self.seconds(replace(way, day_first=False))

    def like_codes(self) -> Array:
        """Marks the shapes that versions, durations and school years have too, as in 1.12.10, 25:30
        and 2011-12."""
        marked = np.zeros(self._count, bool)
        for group in self._groups:
            found = group.as_date or group.as_clock
            assert found
            marked[group.places] = bool(re.fullmatch(r"0?0([-.:]0?0){1,2}|0000.00", found.string))
        return marked

    def with_short_years(self) -> tuple[Array, Array]:
        """Of the dates that end in a year of two digits: the number that they begin with, or 0 if
        they name their month, and that year."""
        firsts, years = [np.empty(0, int)], [np.empty(0, int)]
        for group in self._groups:
            if (found := group.as_date) and len(found["year"]) == 2:
                firsts.append(group.number(found, "day") * ("either_order" in found.groupdict()))
                years.append(group.number(found, "year"))
        return np.concatenate(firsts), np.concatenate(years)


def looks_like_stamp(text: str) -> bool:
    return len(text) <= _LONGEST and any(_parts_of(text.encode().translate(_TO_ZEROS)))


@functools.lru_cache(4096)
def _parts_of(shape: bytes) -> tuple[re.Match[str] | None, re.Match[str] | None]:
    """Where a shape has its parts if it is a date, and if it is a time of day alone."""
    if b"0" not in shape:
        return None, None
    for space in ("\u00a0".encode(), "\u202f".encode()):  # as many bytes, so no digit moves
        shape = shape.replace(space, b" " * len(space))
    text = shape.lower().decode("latin-1")
    dates = filter(None, (re.fullmatch(_WEEKDAY + pattern, text) for pattern in _DATES))
    real = (found for found in dates if _month_named(found.groupdict().get("month_name", "jan")))
    return next(real, None), re.fullmatch(_LONE_CLOCK, text)


def _month_named(name: str | None) -> int:
    """The number of the month whose English name begins so, or 0."""
    return next((i for i, month in enumerate(_MONTHS, 1) if name and month.startswith(name)), 0)


def _days_since_1970(year: Array, month: Array, day: Array) -> Array:
    """NaN for a day that the calendar does not have."""
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    first, next_first = (each.astype("datetime64[D]").astype(int) for each in (months, months + 1))
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (day <= next_first - first)
    return np.where(exists, first + day - 1, np.nan)
