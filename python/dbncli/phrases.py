"""Pieces of the sentences in notes and errors."""

import re
from collections.abc import Callable, Sequence

Tell = Callable[[str], None]  # takes a sentence for the user


def keep_quiet(message: str) -> None:
    """The `Tell` for when nobody is listening."""


def once_each(tell: Tell) -> Tell:
    """Passes on no note that differs from an earlier one only in its counts and examples, so that
    a long stream does not repeat itself."""
    told: set[str] = set()

    def tell_if_new(message: str) -> None:
        if (gist := re.sub(r"[\d,]+ (of [\d,]+|cells?|rows?)| \([^)]*\)", "", message)) not in told:
            told.add(gist)
            tell(message)

    return tell_if_new


def figure(value: float) -> str:
    """A number to four digits, or whole if it has more before the point."""
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"


def listing(items: Sequence[str], most: int = 12) -> str:
    """The first few items with commas between, and how many more there are."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A count with its noun, such as "1 cell" or "1,200 cells"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def numbered(noun: str, numbers: Sequence[int]) -> str:
    """Numbers in rising order with their noun, such as "line 4" or "lines 1-3, 7"."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    spans = [str(first) if first == last else f"{first}-{last}" for first, last in runs]
    return f"{noun}{'s' * (len(numbers) > 1)} {listing(spans, 50)}"
