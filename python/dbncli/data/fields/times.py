"""Columns of dates and times of day: telling them from other text, settling how they are written,
and reading them."""

from collections.abc import Callable, Iterable

import numpy as np
from msgspec.structs import replace

from dbncli.arrays import Array
from dbncli.data.column import Column
from dbncli.data.dataset import Dataset
from dbncli.data.fields.stamps import MINUTE, Stamps, looks_like_stamp
from dbncli.data.missing import words_for_missing_times
from dbncli.data.schema import TimeFormat
from dbncli.errors import InputError, RowError

_JUDGED_CELLS = 1000
_EARLY_FIRST_YEAR = 1930
_FEWEST_DAYS = 20  # so many different last numbers, all from 1 to 31, are more like days than years


def settle_times(data: Dataset, positions: Iterable[int]) -> dict[int, TimeFormat | None]:
    """The format of each of these columns that holds times, or None if it holds only one."""
    formats: dict[int, TimeFormat | None] = {}
    dates: dict[int, _Dates] = {}
    for position in positions:
        column = data.column(position)
        if way := _rough_format(column, data.choices.missing):
            texts, rows = column.texts()
            varies = np.count_nonzero(~_are_gaps(texts, data.choices.missing)) > 1
            formats[position] = way if varies else None
            if varies and way.dated:
                dates[position] = _Dates(data, position, texts, rows)
    shown = {each.order_shown for each in dates.values()} - {None}
    of_file = shown.pop() if len(shown) == 1 else None
    return formats | {position: each.format(of_file) for position, each in dates.items()}


def _rough_format(column: Column, given: list[str] | None) -> TimeFormat | None:
    """Whether most of the column's cells are dates, or else times of day, or neither."""
    if column.declared in ("index", "nested") or not any(map(looks_like_stamp, column.words[:100])):
        return None
    words = column.rows_with_words_besides(words_for_missing_times(given))
    filled = np.append(words, np.flatnonzero(~np.isnan(column.numbers)))
    texts, cells = column[filled[:: 1 + len(filled) // _JUDGED_CELLS]].texts()
    stamps, dated, undated = Stamps(texts), TimeFormat(), TimeFormat(dated=False)
    dates = max((np.isfinite(each[cells]) for each in stamps.in_each_order(dated)), key=np.sum)
    times = stamps.seconds(undated)[cells]
    like_codes = stamps.like_codes()[cells]
    # 10.11.12 is a date, and so is any cell with a date before its time; but 10.11.00 is a time.
    clocks = np.isfinite(times) & (like_codes | ~dates)
    whole_minutes = not np.any(times[clocks] % MINUTE)
    is_clock = clocks.sum() + whole_minutes > dates.sum()
    readable = clocks if is_clock else dates
    impossible = np.count_nonzero(like_codes & ~readable)
    are_codes = like_codes[readable].all() and impossible > max(1, len(cells) / 100)
    if are_codes or 2 * readable.sum() <= len(cells):
        return None
    return undated if is_clock else dated


class _Dates:
    """What a column of the training data shows about the way its dates are written."""

    def __init__(self, data: Dataset, position: int, texts: list[str], rows: Array) -> None:
        self._data, self._position, self._texts, self._rows = data, position, texts, rows
        stamps = Stamps(texts)
        self._first_numbers, self._short_years = stamps.with_short_years()
        day_first, month_first = stamps.in_each_order(TimeFormat())
        self._ambiguous = np.abs(day_first - month_first) > 0
        lead = int(np.isfinite(day_first).sum() - np.isfinite(month_first).sum())
        self.order_shown = lead > 0 if lead else None  # whether the day comes first

    def format(self, order_of_file: bool | None) -> TimeFormat:
        given = self._data.choices.day_first
        if given is None and self._may_begin_with_year():
            raise InputError(
                f"{self._cell(len(self._rows) // 2)} may begin or end with its year. Write years "
                "with four digits; or, if the year is last, give --day-first or --month-first."
            )
        orders = (given, self.order_shown, order_of_file)
        day_first = next((each for each in orders if each is not None), None)
        if day_first is None and self._ambiguous.any():
            raise InputError(
                f"{self._cell(int(self._ambiguous[self._rows].argmax()))} may have its day or its "
                "month first, and no date in the file shows which. Give --day-first or "
                "--month-first."
            )
        way = TimeFormat(day_first=day_first)
        # Years that run on from the forties into the fifties are those of births.
        crosses_1950 = {4, 5} <= set((self._short_years // 10).tolist())
        return replace(way, first_year=_EARLY_FIRST_YEAR) if crosses_1950 else way

    def _may_begin_with_year(self) -> bool:
        """As in 24-01-31, where the last number behaves like a day, and the first does not."""
        firsts, lasts = np.unique(self._first_numbers), np.unique(self._short_years)
        many = len(lasts) >= max(_FEWEST_DAYS, 2 * len(firsts))
        return bool(many and firsts.any() and lasts[0] >= 1 and lasts[-1] <= 31)

    def _cell(self, row: int) -> str:
        return f"{self._data.place(row, self._position)}: {self._texts[self._rows[row]]!r}"


def checked_seconds(
    column: Column,
    way: TimeFormat,
    given: list[str] | None,
    place: Callable[[int], str],
    missing_option: Callable[[list[str]], str],
) -> Array:
    """For each row, the seconds that `Stamps.seconds` gives, with NaN for a missing cell. `given`
    has the words of --missing, `place` says where a row's cell is, and `missing_option` how to
    make some more words missing."""
    texts, rows = column.texts()
    seconds = Stamps(texts).seconds(way)
    unread = np.isnan(seconds)
    # A word of --missing may be a date itself, such as 1900-01-01.
    suspects = np.arange(len(texts)) if given else np.flatnonzero(unread)
    gaps = suspects[_are_gaps([texts[i] for i in suspects.tolist()], given)]
    seconds[gaps], unread[gaps] = np.nan, False
    if unread.any():
        row = int(unread[rows].argmax())
        text = texts[rows[row]]
        raise RowError(f"{place(row)}: {_fault(text, way, missing_option([text]))}")
    return np.asarray(seconds[rows])


def _are_gaps(texts: list[str], given: list[str] | None) -> Array:
    gaps = words_for_missing_times(given)
    return np.array([not text or text.lower() in gaps for text in texts], bool)


def _fault(text: str, way: TimeFormat, missing_option: str) -> str:
    """Why the text cannot be read, and what to do about it."""
    if not way.dated or np.isnan(Stamps([text]).in_each_order(way)).all():
        wanted = "a date, such as 2024-01-31" if way.dated else "a time of day, such as 18:30"
        return (
            f"{text[:60]!r} is not {wanted}. Mend the cell; or, if it means a missing one, "
            f"give {missing_option}; or, in `dbn pretrain`, name the column in --ignore."
        )
    if way.day_first is None:
        return (
            f"{text!r} does not show the order of its day, month and year. Write dates as "
            "2024-01-31; or, if the year is last, give --day-first or --month-first."
        )
    expected, other = ("day", "month") if way.day_first else ("month", "day")
    return (
        f"{text!r} has its {other} first, but the column is read with the {expected} first. "
        f"Mend the cell; or, if all dates are written so, give --{other}-first."
    )
