"""The encoding as a whole: which columns, which units, and applying both to a file."""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from dbncli.arrays import Array, Floats, RowNumbers
from dbncli.data.dataset import Dataset
from dbncli.data.layout import Layout, Position
from dbncli.data.matrices import Matrix, blocks, compact, dense, is_sparse
from dbncli.data.preparation import Preparation
from dbncli.data.rows import RowStore
from dbncli.encoding.binary import Flags, Pixels, Presence
from dbncli.encoding.category import UNSEEN, Category, places_among
from dbncli.encoding.channels import Channels
from dbncli.encoding.images import check_axes
from dbncli.encoding.part import NOVELTY
from dbncli.encoding.real import Counts, Numbers
from dbncli.errors import InputError, RowError

AnyPart = Pixels | Flags | Presence | Numbers | Channels | Counts | Category

_JUDGED_ROWS = 1024
_JUDGED_CELLS = 1 << 22


class LeftOut(msgspec.Struct, frozen=True):
    column: Position
    reason: str
    value: str | None = None  # of a constant
    numeric: bool = False

    def __post_init__(self) -> None:
        self.cell()  # refuses a number that is none

    @property
    def idle(self) -> bool:
        """It did not vary. Other columns are left out by a guess at their meaning."""
        return self.reason in ("constant", "empty")

    def cell(self) -> str | float | None:
        return float(self.value) if self.numeric and self.value else self.value


class Encoding(msgspec.Struct, frozen=True):
    layout: Layout
    parts: list[AnyPart]
    left_out: list[LeftOut] = []
    shape: tuple[int, ...] = ()  # of an image
    sequences: bool = False
    preparation: Preparation = Preparation()

    def __post_init__(self) -> None:
        mentioned = {*self.used_columns(), *(each.column for each in self.left_out)}
        counts = sum(isinstance(part, Counts) for part in self.parts)
        if not self.parts or counts > 1 or not mentioned <= set(self.layout.inputs):
            raise ValueError("the parts do not fit the columns")
        if (windows := self.preparation.windows) and windows.width != self.layout.width:
            raise ValueError("the windows do not fit the columns")

    @classmethod
    def of_probabilities(cls, columns: int) -> "Encoding":
        positions = list(range(columns))
        return cls(Layout(columns, positions), [Pixels(columns=positions)])

    def used_columns(self) -> list[int]:
        return sorted({column for part in self.parts for column in part.columns})

    def runs(self) -> list[tuple[str, int]]:
        """The visible layer, as runs of units of one type."""
        return [run for part in self.parts for run in part.runs()]

    @property
    def units(self) -> int:
        return sum(size for _, size in self.runs())

    @property
    def pixels(self) -> Pixels | None:
        """Its only part, if it is for images or wholly binary data."""
        first = self.parts[0]
        return first if isinstance(first, Pixels) and len(self.parts) == 1 else None

    @property
    def counts(self) -> Counts | None:
        return next((part for part in self.parts if isinstance(part, Counts)), None)

    def spans(self) -> list[tuple[AnyPart, slice]]:
        """Each part with its units."""
        ends = [0, *itertools.accumulate(sum(n for _, n in part.runs()) for part in self.parts)]
        return [(part, slice(*ends[i : i + 2])) for i, part in enumerate(self.parts)]

    def incomplete(self, rows: RowStore, counting_blanks: bool = False) -> Array:
        """For each row, whether it has an empty cell."""
        counts = [
            self._total(rows, block, lambda part, s: part.missing(s, counting_blanks).sum(axis=1))
            for block in blocks(len(rows), self.units)
        ]
        return np.concatenate(counts) > 0

    def surprise(self, rows: RowStore, chosen: RowNumbers | slice) -> Array:
        return self._total(rows, chosen, lambda part, source: part.surprise(source))

    def log_jacobian(self, rows: RowStore, chosen: RowNumbers) -> Array:
        return self._total(rows, chosen, lambda part, source: part.log_jacobian(source))

    def constants_in(self, data: Dataset) -> list[tuple[int, LeftOut]]:
        """Where the data has the columns that were constant in training."""
        if self.layout.names and data.names:
            found = {e.column: data.position_of(self.layout.title(e.column)) for e in self.left_out}
        else:
            found = dict(self.layout.locate(data, self.used_columns()))
        pairs = ((found.get(each.column), each) for each in self.left_out if each.value is not None)
        return [(position, each) for position, each in pairs if position is not None]

    def surprise_of_unused(self, data: Dataset) -> Array:
        """Of constants that changed, and of features that training never had."""
        data = self.layout.conform(data)
        total = np.zeros(len(data)) if data.unknown is None else NOVELTY * data.unknown
        for position, constant in self.constants_in(data):
            texts, places = data.column(position).texts()
            total += NOVELTY * (places_among(texts, ["", constant.value or ""]) == UNSEEN)[places]
        return total

    def _total(
        self, rows: RowStore, chosen: RowNumbers | slice, of_part: Callable[[AnyPart, Array], Array]
    ) -> Array:
        pairs = zip(self.parts, rows.sources, strict=True)
        return np.asarray(np.sum([of_part(part, dense(s[chosen])) for part, s in pairs], axis=0))

    def describe(self) -> str:
        windows = self.preparation.windows
        return (f"{windows.describe()}: " if windows else "") + self._describe_columns()

    def _describe_columns(self) -> str:
        if pixels := self.pixels:
            return f"{self.units:,} columns in {pixels.low}..{pixels.high}, as binary units"
        names = {"gaussian": "Gaussian", "softmax": "categorical", "counts": "word counts"}
        kinds: Counter[str] = Counter()
        for part in self.parts:
            if not isinstance(part, Presence):
                kinds[part.runs()[0][0]] += len(part.columns)
        listing = ", ".join(f"{count:,} {names.get(kind, kind)}" for kind, count in kinds.items())
        return f"{kinds.total():,} columns ({listing}), as {self.units:,} visible units"

    def describe_left_out(self) -> str | None:
        by_reason = sorted(self.left_out, key=lambda each: each.reason)
        groups = [
            f"{_listing([self.layout.title(each.column) for each in group])} ({reason})"
            for reason, group in itertools.groupby(by_reason, lambda each: each.reason)
        ]
        guessed = any(not each.idle for each in self.left_out)
        advice = " To use one, name it in --categorical or --numeric." * guessed
        return f"Left out: {'; '.join(groups)}.{advice}" if groups else None

    def apply(
        self,
        data: Dataset,
        check_scale: bool = True,
        gaps_expected: bool = False,
        bits_expected: bool = False,
    ) -> RowStore:
        """Pixels in an array must be numbers unless gaps are expected. Where bits are, a file of
        only 0 and 1 is taken for binarised pixels, whatever their range was in training."""
        check_axes(data, self.shape, "the model takes")
        data = self.layout.conform(data)
        found = self.layout.locate(data, self.used_columns())
        sources = [part.read(data, [found[c] for c in part.columns]) for part in self.parts]
        if (
            self.pixels
            and not (gaps_expected or data.is_table or data.is_sparse)
            and np.isnan(sources[0].max())
        ):
            row = int(np.isnan(sources[0].max(axis=1)).argmax())
            column = np.isnan(sources[0][row]).argmax()
            raise RowError(
                f"{data.place(row, found[self.pixels.columns[column]])} is nan, not a number."
            )
        if bits_expected and (pixels := self.pixels) and _only_bits(sources[0]):
            sources = [compact(np.where(sources[0], np.int16(pixels.high), np.int16(pixels.low)))]
        if check_scale:
            self._check_scale(data.name, sources)
        count, units = len(data), self.units
        if (pixels := self.pixels) and _usable_as_stored(sources[0], pixels):
            return RowStore(sources[0], count, units, pixels.scale, pixels.offset, sources)
        pairs = list(zip(self.parts, sources, strict=True))
        notes = [
            note
            for part, source in pairs
            for note in part.remarks(source, [self.layout.title(c) for c in part.columns])
        ]
        if not (data.names and self.layout.names) and data.width not in (
            self.layout.width,
            len(self.layout.inputs),
        ):
            first = self.parts[0].columns[0]
            notes.append(
                f"Columns are matched by order: column {found[first] + 1} of {data.name} is "
                f"taken for the training data's column {self.layout.title(first)}."
            )

        def encode(rows: RowNumbers | slice) -> Floats:
            return np.ascontiguousarray(np.hstack([p.encode(dense(s[rows])) for p, s in pairs]))

        return RowStore(encode, count, units, sources=sources, notes=notes)

    def _check_scale(self, name: str, sources: Sequence[Matrix]) -> None:
        """Refuse a file whose first rows are, in most columns, on another scale."""
        judged, examples = 0, []
        for part, source in zip(self.parts, sources, strict=True):
            rows = dense(source[: min(_JUDGED_ROWS, 1 + _JUDGED_CELLS // len(part.columns))])
            if isinstance(part, Pixels) and part.on_another_scale(rows):
                raise InputError(
                    f"{name} has values in {np.nanmin(rows):g}..{np.nanmax(rows):g}, but the model "
                    f"was trained on {part.low}..{part.high}. Rescale the data to that range."
                )
            if isinstance(part, Channels):
                rows, part = part.by_channel(rows), part.each
            if isinstance(part, Numbers):
                judged += len(part.columns)
                examples += [
                    f"column {self.layout.title(part.columns[i])} has values in "
                    f"{np.nanmin(rows[:, i]):g}..{np.nanmax(rows[:, i]):g}, but was trained on "
                    f"{part.least[i]:g}..{part.most[i]:g}, around {part.shift[i]:g}"
                    for i in np.flatnonzero(part.off_scale(rows))
                ]
        if 2 * len(examples) > judged:
            raise InputError(
                f"{name} is on another scale than the training data: {examples[0]}. "
                "Give raw values in the same units; dbn scales them itself."
            )


def _usable_as_stored(values: Matrix, pixels: Pixels) -> bool:
    if is_sparse(values) or values.dtype == np.float64:
        return False
    return bool(pixels.low <= values.min() and values.max() <= pixels.high)


def _only_bits(values: Matrix) -> bool:
    return not is_sparse(values) and values.dtype == np.uint8 and values.max() == 1


def _listing(titles: Sequence[str]) -> str:
    return ", ".join(titles[:12]) + (f" and {len(titles) - 12:,} more" if len(titles) > 12 else "")
