"""Which different spellings name the same column or category."""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

import numpy as np

from dbncli.arrays import Array

UNSEEN = -1

_DECIMAL = re.compile(r"[-+]?\d+([.,]\d+)?")
_INTEGER = re.compile(r"[-+]?(0|[1-9]\d{0,14})([.,]0{1,2})?")
# Sets of answers that people type in either case, although they are as short as codes.
_SHORT_ANSWERS = ({"m", "f"}, {"y", "n"}, {"t", "f"})
_SHORT_WORDS = {"no", "ok", "on"}


def name_key(name: str) -> str:
    """The name without its letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def meaning(text: str) -> str | Decimal:
    """What is left of a cell when a spreadsheet has changed its letter case, or has turned TRUE
    into 1, or 07 and 7.0 into 7."""
    key = name_key(text)
    key = {"true": "1", "false": "0"}.get(key, key)
    return Decimal(key.replace(",", ".")) if _DECIMAL.fullmatch(key) else key


class Spellings:
    """Finds a text among known ones: by its exact spelling, or else by its meaning, provided that
    only one of them has that meaning."""

    def __init__(self, known: Iterable[str]) -> None:
        self.exact = {text: place for place, text in enumerate(known)}
        self._by_meaning: dict[str | Decimal, int] = {}

    def place(self, text: str) -> int:
        """The text's place among the known ones, or UNSEEN."""
        if text in self.exact:
            return self.exact[text]
        if not self._by_meaning:
            by_meaning: dict[str | Decimal, int] = {}  # no other thread sees it half filled
            for known, place in self.exact.items():
                key = meaning(known)
                by_meaning[key] = UNSEEN if key in by_meaning else place
            self._by_meaning = by_meaning
        return self._by_meaning.get(meaning(text), UNSEEN)


@functools.lru_cache(8)
def header_spellings(names: tuple[str, ...]) -> Spellings:
    """A header comes again with each block of a file, and with each row that a service gets."""
    return Spellings(names)


def places_among(texts: Iterable[str], known: Iterable[str]) -> Array:
    return np.fromiter(map(Spellings(known).place, texts), np.int32)


def as_integers(texts: Sequence[str]) -> list[str] | None:
    """If all the texts are whole numbers such as 1, +1 and 1.0, the plain spelling of each."""
    if not all(map(_INTEGER.fullmatch, texts)):
        return None
    return [str(int(re.split("[.,]", text)[0])) for text in texts]


def usual_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Given how often a column has each spelling, the spelling that stands for each.

    `Male`, `male` and `MALE` become the commonest of them. But if the column shows that letter
    case has a meaning in it, as in `CM7` and `Cm7`, every spelling stands for itself.
    """
    groups: dict[str, list[str]] = defaultdict(list)
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        groups[name_key(text)].append(text)
    answers = any(groups.keys() == each for each in _SHORT_ANSWERS)
    for spellings in groups.values() if not answers else ():
        rivals = sum(counts[text] for text in spellings[1:])
        regular = len(groups) == 1 or rivals >= max(3, counts[spellings[0]] / 100)
        if rivals and (regular or 4 * rivals >= counts[spellings[0]]) and _are_codes(spellings):
            return {text: text for text in counts}
    return {text: spellings[0] for spellings in groups.values() for text in spellings}


def _are_codes(spellings: Sequence[str]) -> bool:
    """Whether these spellings are too short, or too oddly capitalised, to be one word typed in
    several ways. The commonest comes first, and may be a name such as McDonald."""
    first = spellings[0]
    letters = sum(map(str.isalpha, first))
    cases = {"".join(filter(str.isalpha, text)) for text in spellings}
    if len(cases) == 1 or name_key(first) in _SHORT_WORDS:
        return False
    judged = spellings[1:] if letters > 4 and not any(map(str.isdigit, first)) else spellings
    return letters <= 2 or any(
        text not in (text.lower(), text.upper(), text.title(), text.capitalize()) for text in judged
    )
