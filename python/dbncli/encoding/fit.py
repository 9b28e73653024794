"""Choosing each column's type of unit from its cells."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dbncli.arrays import Array
from dbncli.data.column import number_text
from dbncli.data.dataset import Dataset
from dbncli.data.layout import Layout
from dbncli.data.matrices import every
from dbncli.encoding.binary import FEWEST_PIXELS, Flags, Pixels, Presence
from dbncli.encoding.category import MOST_CATEGORIES, OFTEN_MISSING, Category, merge_spellings
from dbncli.encoding.encoding import AnyPart, Encoding, LeftOut
from dbncli.encoding.images import fit_image, shape_of
from dbncli.encoding.part import STRAY_ADVICE
from dbncli.encoding.real import LEAST_SPREAD, Counts, Numbers
from dbncli.errors import InputError
from dbncli.settings import EncodingSettings

_WIDEST_SPARSE_TABLE = 1000  # up to here, sparse real values are fitted column by column
_FEWEST_JUDGED_ROWS = 20
_PLAINLY_DISTINCT = 10_000
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"([a-z]{{3,9}},? )?(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?\d{{4}}"
    r"|\d\d?/\d\d?/\d\d|[0-3]\d[-.][0-3]\d[-.]\d\d"
    rf"|\d\d?(st|nd|rd|th|\.)?[- /]{_MONTH}[- /,]+\d{{2,4}}|{_MONTH} \d\d?(st|nd|rd|th)?,? \d{{4}})"
    r"([ t,].*)?|\d\d:\d\d|\d\d?:\d\d(:\d\d.*| ?[ap]m)",
    re.IGNORECASE,
)
_IDENTIFIER_NAME = re.compile(r"(?i:(^|[^a-z])id$|^index$|^id[^a-z]|^unnamed)|[a-z](Id|ID)$")


@dataclass(frozen=True)
class _Numeric:
    """A column that will share a part with neighbours like it."""

    kind: type[Numbers | Flags]
    lenient: bool
    column: int


def fit_encoding(data: Dataset, settings: EncodingSettings, convolved: bool = False) -> Encoding:
    if data.weights is not None and not data.weights.all():
        data = data[np.flatnonzero(data.weights)]
    layout = Layout.of(data)
    fitter = _Fitter(data, settings)
    if not layout.inputs:
        raise InputError(f"{data.name} has no columns besides those in --target and --ignore.")
    shape = shape_of(data, len(layout.inputs), settings.shape)
    if convolved:
        image = fit_image(data, layout.inputs, shape, settings)
        return Encoding(layout, [image], [], shape, False, data.preparation)
    parts = list(fitter.parts(layout.inputs))
    if not parts:
        reasons = " or ".join(sorted({each.reason for each in fitter.left_out}))
        raise InputError(f"{data.name} has nothing to learn from: its columns are {reasons}.")
    left_out = sorted(fitter.left_out, key=lambda each: each.column)
    return Encoding(layout, parts, left_out, shape, data.alphabet, data.preparation)


class _Fitter:
    def __init__(self, data: Dataset, settings: EncodingSettings) -> None:
        self._data, self._visible = data, settings.visible
        self._numeric = set(data.select("--numeric", settings.numeric))
        self._categorical = set(data.select("--categorical", settings.categorical))
        if both := self._numeric & self._categorical:
            raise InputError(f"Column {data.title(min(both))} is in --numeric and --categorical.")
        self.left_out: list[LeftOut] = []

    def parts(self, inputs: list[int]) -> Iterator[AnyPart]:
        numeric = [column for column in inputs if self._is_numeric(column)]
        choices: dict[int, _Numeric | AnyPart | None] = {}
        if numeric and (block := self._block(numeric)):
            choices[numeric[0]], numeric = block, []
        elif self._data.is_sparse and self._data.width > _WIDEST_SPARSE_TABLE:
            raise InputError(f"{self._data.name} is too wide and sparse for that --visible.")
        else:
            self._data = self._data.for_column_reads()
        choices |= {column: self._number(column) for column in numeric}
        choices |= self._texts([column for column in inputs if not self._is_numeric(column)])
        ordered = [choice for _, choice in sorted(choices.items()) if choice is not None]
        for like, group in itertools.groupby(ordered, _likeness):
            members = list(group)
            columns = [each.column for each in members if isinstance(each, _Numeric)]
            if like:
                values = (self._data.column(column).numbers for column in columns)
                yield like[0].fit(columns, values, like[1])
            yield from (each for each in members if not isinstance(each, _Numeric))
        skipped = {each.column for each in self.left_out if each.reason != "constant"}
        if gappy := [c for c in numeric if c not in skipped and self._often_missing(c)]:
            constants = {
                e.column: float(e.value) for e in self.left_out if e.value and e.column in gappy
            }
            self.left_out = [each for each in self.left_out if each.column not in gappy]
            yield Presence(columns=gappy, lenient=True, constants=constants)

    def _asked(self, column: int) -> bool:
        """To be categories."""
        return column in self._categorical or self._visible == "categorical"

    def _is_numeric(self, column: int) -> bool:
        if column in self._numeric:
            return True
        if self._asked(column):
            return False
        return not self._data.is_table or self._data.column(column).is_numeric()

    def _block(self, columns: list[int]) -> AnyPart | None:
        """One part for all the numeric columns, if they are pixels, word counts or sparse."""
        data = self._data
        if self._visible == "counts":
            return Counts.fit(columns, data.numbers(columns, STRAY_ADVICE))
        if self._numeric or (data.preparation.windows and not self._visible):
            return None
        values = data.numbers(columns, STRAY_ADVICE)
        if self._visible != "gaussian":
            pixels = Pixels.fit(columns, values, forced=self._visible == "binary")
            narrow_with_gaps = (
                data.is_table and len(columns) < FEWEST_PIXELS and np.isnan(values).any()
            )
            if pixels and not narrow_with_gaps and not (data.is_sparse and pixels.high == 255):
                return pixels
        if not data.is_sparse or self._visible == "binary":
            return None
        # A table that was merely saved in a sparse format has most of its cells filled.
        mostly_zero = 2 * values.nnz < len(data) * len(columns)
        if (
            not self._visible
            and mostly_zero
            and every(values.data, lambda x: (x > 0) & (x % 1 == 0))
        ):
            return Counts.fit(columns, values)
        return Numbers.fit_sparse(columns, values) if data.width > _WIDEST_SPARSE_TABLE else None

    def _often_missing(self, column: int) -> bool:
        return bool(np.isnan(self._data.column(column).numbers).mean() >= OFTEN_MISSING)

    def _number(self, column: int) -> _Numeric | None:
        lenient = column in self._numeric
        values = self._data.column_numbers(column, None if lenient else STRAY_ADVICE)
        distinct = np.unique(values[~np.isnan(values)])
        if len(distinct) == 0:
            self.left_out.append(LeftOut(column, "empty"))
        elif float(distinct[-1]) - float(distinct[0]) <= LEAST_SPREAD:
            self.left_out.append(LeftOut(column, "constant", number_text(distinct[0].item()), True))
        elif not lenient and self._is_identifier(column, values, len(distinct)):
            self.left_out.append(LeftOut(column, "identifiers"))
        elif self._visible == "binary" or (len(distinct) == 2 and self._visible != "gaussian"):
            return _Numeric(Flags, lenient, column)
        else:
            return _Numeric(Numbers, lenient, column)
        return None

    def _is_identifier(self, column: int, values: Array, distinct: int) -> bool:
        """Row numbers, or nearly distinct integers under a name such as `id`."""
        data = self._data
        others = data.width - len(data.non_inputs) > 1
        if not (data.is_table and others and distinct >= _FEWEST_JUDGED_ROWS):
            return False
        named = _IDENTIFIER_NAME.search(data.title(column)) and distinct > 0.9 * len(values)
        counts_rows = values[0] in (0, 1) and np.all(np.diff(values * 1.0) == 1)
        return bool(np.all(values % 1 == 0) and (named or (counts_rows and column == 0)))

    def _texts(self, columns: list[int]) -> dict[int, Category | None]:
        counts = {column: self._count(column) for column in columns}
        if not self._data.alphabet:
            return {column: self._category(column, counts[column]) for column in columns}
        alphabet = sorted({letter for each in counts.values() for letter in each})
        return {
            column: Category.fit(column, {letter: each.get(letter, 0) for letter in alphabet}, True)
            for column, each in counts.items()
        }

    def _count(self, column: int) -> dict[str, int]:
        cells = self._data.column(column)
        if len(cells.words) > max(_PLAINLY_DISTINCT, 0.9 * len(cells)) and not self._asked(column):
            return dict.fromkeys(cells.words[:_PLAINLY_DISTINCT], 1)  # enough to leave it out by
        texts, rows = cells.texts()
        counts = merge_spellings(texts, np.bincount(rows).tolist())
        if counts.get("", 0) < OFTEN_MISSING * len(rows):
            counts.pop("", None)
        return counts

    def _category(self, column: int, counts: dict[str, int]) -> Category | None:
        filled = Counter({text: count for text, count in counts.items() if text})
        asked = self._asked(column)
        if asked and len(filled) > MOST_CATEGORIES and self._data.column(column).is_numeric():
            raise InputError(
                f"Column {self._data.title(column)} of {self._data.name} has {len(filled):,} "
                f"different numbers: too many for categories (the limit is {MOST_CATEGORIES})."
            )
        dates = sum(count for text, count in filled.most_common(1000) if _DATE.fullmatch(text))
        if not filled:
            self.left_out.append(LeftOut(column, "empty"))
        elif len(counts) == 1:
            self.left_out.append(LeftOut(column, "constant", next(iter(counts))))
        elif not asked and 2 * dates > sum(count for _, count in filled.most_common(1000)):
            self.left_out.append(LeftOut(column, "dates"))
        elif not asked and len(filled) >= _FEWEST_JUDGED_ROWS and 2 * len(filled) > filled.total():
            self.left_out.append(LeftOut(column, "identifiers or free text"))
        else:
            return Category.fit(column, counts, softmax=self._visible == "categorical")
        return None


def _likeness(choice: _Numeric | AnyPart) -> tuple[type[Numbers | Flags], bool] | None:
    return (choice.kind, choice.lenient) if isinstance(choice, _Numeric) else None
