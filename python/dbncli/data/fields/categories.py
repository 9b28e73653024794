"""The categories of a column of text: which cells are missing, and which spellings are one."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from dbncli.data.column import Column
from dbncli.data.missing import SURE_MARKS, USUAL_WORDS
from dbncli.data.spelling import as_integers, meaning, name_key, usual_spellings
from dbncli.phrases import counted, listing


@dataclass(frozen=True)
class Tally:
    counts: dict[str, int]  # of each category's cells, in sorted order
    blanks: int  # the number of missing cells
    missing: list[str]  # words for missing cells that would otherwise be taken for a category
    gap_remarks: list[str]
    merged: list[str]  # such as "male as Male"

    def remarks(self, overridable: bool = True) -> list[str]:
        """What the user should know. --categorical can override a merge only in a column."""
        advice = "; --categorical would keep them apart" * overridable
        return self.gap_remarks + [f"it reads {listing(self.merged, 5)}{advice}"] * bool(
            self.merged
        )


def tally(
    column: Column, given: list[str] | None, proven: Collection[str], as_spelled: bool = False
) -> Tally:
    """Count a column's categories and its missing cells. `given` has the words of --missing.
    `proven` has those that the file has shown to be its own marks for a gap, by putting them among
    numbers. A column that is taken `as_spelled`, or that its file declares a category, has no
    spellings merged."""
    texts, rows = column.texts()
    counts: Counter[str] = Counter()
    for text, count in zip(texts, np.bincount(rows, minlength=len(texts)).tolist(), strict=True):
        counts[text] += count
    guessed = given is None and not column.declared
    marks = {*SURE_MARKS, *proven} if guessed else set(given or ())
    codes = {key for key in map(meaning, marks) if not isinstance(key, str)}
    gaps = [text for text in counts if text in marks or (codes and meaning(text) in codes)]
    removed = {text: counts.pop(text, 0) for text in ["", *gaps]}
    remarks = [
        f"{text} counts as missing, as it does among the file's numbers; to keep it, give "
        "--missing= and name those columns in --numeric"
        for text, count in removed.items()
        if guessed and text.isalpha() and text not in SURE_MARKS and _might_be_value(count, counts)
    ]
    remarks += [
        f"{text} is kept as a value, in {counted(counts[text], 'cell')}; if it means a missing "
        f"one, give --missing {text}"
        for text in counts
        if guessed and len(text) < 5 and text.lower() in USUAL_WORDS
    ]
    usual = _usual(counts, as_spelled or column.declared == "category")
    merged = [f"{text} as {usual[text]}" for text in counts if text != usual[text]]
    merged = [] if merged and as_integers(list(counts)) else merged
    totals: Counter[str] = Counter()
    for text, count in counts.items():
        totals[usual[text]] += count
    ordered = sorted(totals, key=lambda text: (name_key(text), text))
    keys = set(map(meaning, ordered)) if gaps else set()
    own = [text for text in gaps if given is None and meaning(text) in keys]
    return Tally(
        {text: totals[text] for text in ordered}, sum(removed.values()), own, remarks, merged
    )


def _might_be_value(count: int, others: Counter[str]) -> bool:
    """NA might be, if it is common or stands among other short codes."""
    return 4 * count > others.total() or any(
        len(text) <= 3 and text != text.lower() for text in others
    )


def _usual(counts: Counter[str], as_spelled: bool) -> dict[str, str]:
    """The category that each text stands for."""
    if integers := as_integers(list(counts)):
        return dict(zip(counts, integers, strict=True))
    return {text: text for text in counts} if as_spelled else usual_spellings(counts)
