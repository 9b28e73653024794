"""The words that people and programs write for a missing cell."""

import contextlib
import math
from collections.abc import Iterable

# These spellings mean nothing else, wherever they stand.
SURE_MARKS = frozenset({"?", "N/A", "n/a", "#N/A", "<NA>", "\\N", "NaN", "nan", "NULL"})
# In lower case. In a column of text these may be values too: North America, sodium, a genotype.
USUAL_WORDS = frozenset({"na", "null", *(mark.lower() for mark in SURE_MARKS)})
# In lower case. These mean a missing cell only where they stand among numbers.
AMONG_NUMBERS = USUAL_WORDS | {"-", "--", "\u2013", "\u2014", ".", "none", "missing", "n.a."}
# In lower case. No unit can take these values, so they are missing whatever --missing says.
INFINITIES = frozenset(
    sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "\u221e")
)


def words_for_missing_numbers(given: Iterable[str] | None) -> frozenset[str]:
    """What means a gap among numbers, in lower case: the words of --missing, or the usual ones if
    it was not given."""
    chosen = AMONG_NUMBERS if given is None else {"nan", *map(str.lower, given)}
    return INFINITIES.union(chosen)


def words_for_missing_times(given: Iterable[str] | None) -> frozenset[str]:
    """The same among dates and times, where pandas writes NaT."""
    return words_for_missing_numbers(given) | {"nat"}


def numbers_among(words: Iterable[str]) -> list[float]:
    """The values of the words that are numeric codes, such as -999."""
    numbers = []
    for word in words:
        with contextlib.suppress(ValueError):
            numbers.append(float(word))
    return list(filter(math.isfinite, numbers))
