"""Text, which becomes a softmax group, or one binary unit if it has two values."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.data import storage
from dbncli.data.dataset import Dataset, name_key
from dbncli.encoding.part import NOVELTY, Part

UNSEEN = -1
_MISSING = -2
MOST_CATEGORIES = 500
OFTEN_MISSING = 0.05  # the share of empty cells from which emptiness is an input of its own


def merge_spellings(texts: Sequence[str], counts: Sequence[int]) -> dict[str, int]:
    """Count `Male`, `male` and `MALE` as one, under the commonest spelling, in sorted order."""
    groups: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for text, count in zip(texts, counts, strict=True):
        groups[name_key(text)][text] += count
    merged: dict[str, int] = {}
    for key, spellings in sorted(groups.items()):
        ranked = sorted(spellings, key=lambda text: (-spellings[text], text))
        # In short codes such as AA, Aa and aa, case that is used throughout has a meaning.
        if len(key) <= 2 and key != "no" and 4 * spellings[ranked[:2][-1]] >= spellings[ranked[0]]:
            merged |= sorted(spellings.items())
        else:
            merged[ranked[0]] = sum(spellings.values())
    return merged


def places_among(texts: Sequence[str], known: Sequence[str]) -> Array:
    """Each text's place, or UNSEEN: by its exact spelling if that is known, else by its meaning."""
    exact = {text: place for place, text in enumerate(known)}
    loose = {_meaning(text): place for text, place in exact.items()}
    return np.array([exact.get(t, loose.get(_meaning(t), UNSEEN)) for t in texts], np.int32)


def _meaning(text: str) -> str | Decimal:
    """Spreadsheets change letter case, turn TRUE into 1, and 07 or 7.0 into 7."""
    key = {"true": "1", "false": "0"}.get(name_key(text), name_key(text))
    return Decimal(key.replace(",", ".")) if re.fullmatch(r"[-+]?\d+([.,]\d+)?", key) else key


class Category(Part, frozen=True):
    """A cell that is missing or unknown is each category with its share of the training rows."""

    categories: list[str]
    shares: list[float]
    binary: bool

    def __post_init__(self) -> None:
        sizes = len(self.columns), len(self.categories), len(self.shares)
        if sizes[0] != 1 or not 0 < sizes[1] == sizes[2] or (self.binary and sizes[1] != 2):
            raise ValueError("categories do not fit their column")

    @classmethod
    def fit(cls, column: int, counts: dict[str, int], softmax: bool) -> "Category":
        commonest = set(sorted(counts, key=lambda text: -counts[text])[:MOST_CATEGORIES])
        kept = {text: count for text, count in counts.items() if text in commonest}
        total = sum(kept.values())
        return cls(
            columns=[column],
            categories=list(kept),
            shares=[count / total for count in kept.values()],
            binary=len(kept) == 2 and not softmax,
        )

    def runs(self) -> list[tuple[str, int]]:
        return [("binary", 1) if self.binary else ("softmax", len(self.categories))]

    def read(self, data: Dataset, positions: Sequence[int]) -> Array:
        texts, rows = data.column(positions[0]).texts()
        places = places_among(texts, self.categories)
        places[(places == UNSEEN) & np.array([not text for text in texts])] = _MISSING
        return storage.keep(places[rows, None], np.int16)

    def table(self) -> Floats:
        """The units for each category, then for any other cell."""
        table = np.vstack([np.eye(len(self.shares)), self.shares]).astype(np.float32)
        return table[:, 1:] if self.binary else table

    def encode(self, source: Array) -> Floats:
        return np.asarray(self.table()[np.maximum(source[:, 0], UNSEEN)])

    def decode(self, units: Floats, mean: bool) -> Array:
        chosen = (units[:, 0] > 0.5).astype(int) if self.binary else units.argmax(axis=1)
        return np.asarray(np.array(self.categories)[chosen, None])

    def missing(self, source: Array, counting_blanks: bool = False) -> Array:
        # In a column of one word or nothing, nothing is the other answer.
        blanks_count = counting_blanks and "" in self.categories and len(self.categories) > 2
        return np.asarray(source == (self.categories.index("") if blanks_count else _MISSING))

    def known(self, source: Array) -> Array:
        units = np.where(self.missing(source, True), np.nan, self.encode(source))
        if "" in self.categories and len(self.categories) > 2:
            units[:, self.categories.index("")] = 0
        return units

    def surprise(self, source: Array) -> Array:
        return np.asarray(NOVELTY * (source[:, 0] == UNSEEN))

    def remarks(self, source: Array, titles: Sequence[str]) -> Iterator[str]:
        if unseen := np.count_nonzero(source == UNSEEN):
            yield (
                f"Column {titles[0]}: {unseen:,} of {len(source):,} cells are not among the "
                "model's categories, and count as missing."
            )
