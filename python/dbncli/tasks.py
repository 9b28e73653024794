"""What a network learns: classes or quantities, with the way from labels to targets and back."""

import math
import re
from typing import Annotated, ClassVar

import msgspec
import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.data.column import Column
from dbncli.data.dataset import Dataset
from dbncli.data.layout import target_columns
from dbncli.encoding.category import UNSEEN, merge_spellings, places_among
from dbncli.encoding.real import LEAST_SPREAD
from dbncli.errors import InputError

MOST_CLASSES = 10_000
UNLABELLED = -2
_MOST_PLAIN_CLASSES = 20
_GLITCH_GAP = 5  # times the range of the other values
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}")


class Classes(msgspec.Struct, frozen=True, tag_field="task", tag="classify"):
    classes: Annotated[list[int | str], msgspec.Meta(min_length=2)]

    output: ClassVar[str] = "softmax"

    def __post_init__(self) -> None:
        names = np.array(self.classes)
        if len(set(map(type, self.classes))) > 1 or names.dtype.kind not in "iU":
            raise ValueError("the classes are not all text or all 64-bit integers")
        if np.any(names[1:] < names[:-1]):
            raise ValueError("the classes are not in order")

    @classmethod
    def fit(cls, data: Dataset) -> "Classes":
        texts, rows = label_texts(data)
        names = [text for text in merge_spellings(texts, np.bincount(rows).tolist()) if text]
        if not 2 <= len(names) <= MOST_CLASSES:
            raise InputError(
                f"{data.name}: a classifier needs 2 to {MOST_CLASSES:,} classes, "
                f"and the labels have {len(names):,}."
            )
        if all(_INTEGER.fullmatch(name) for name in names):
            return cls([*sorted(map(int, names))])
        return cls([*sorted(names)])

    @property
    def outputs(self) -> int:
        return len(self.classes)

    @property
    def trivial_loss(self) -> float:
        """That of guessing."""
        return math.log(self.outputs)

    def targets(self, data: Dataset) -> Array:
        """Each row's class number, or UNSEEN, or UNLABELLED."""
        texts, rows = label_texts(data)
        places = places_among(texts, list(map(str, self.classes)))
        places[[not text for text in texts]] = UNLABELLED
        return np.asarray(places[rows])

    def labelled(self, targets: Array) -> Array:
        return np.asarray(targets != UNLABELLED)

    def scorable(self, targets: Array) -> Array:
        return np.asarray(targets >= 0)

    def like_a_class(self, text: str) -> int | str:
        return int(text) if isinstance(self.classes[0], int) and _INTEGER.fullmatch(text) else text

    def losses(self, output: Floats, targets: Array, smoothing: float) -> tuple[Array, Array]:
        """Each row's cross-entropy, and whether it is classified wrongly."""
        surprise = -np.log(output + 1e-37)
        of_label = surprise[np.arange(len(output)), targets]
        loss = (1 - smoothing) * of_label + smoothing * surprise.mean(axis=1)
        return loss, output.argmax(axis=1) != targets

    def validation_figure(self, mean_error: float) -> dict[str, float | None]:
        return {"validation_error_rate": mean_error}

    def predictions(self, output: Floats) -> dict[str, Array]:
        return {"prediction": np.array(self.classes)[output.argmax(axis=1)]}

    def describe(self) -> str:
        names = ", ".join([*(str(name)[:20] for name in self.classes[:5]), "..."][: self.outputs])
        return f"Classifying into {self.outputs:,} classes ({names})"


class Quantities(msgspec.Struct, frozen=True, tag_field="task", tag="regress"):
    """The network's outputs are the targets less `centre`, divided by `scale`."""

    names: Annotated[list[str], msgspec.Meta(min_length=1)]
    centre: list[float]
    scale: list[float]

    output: ClassVar[str] = "linear"

    def __post_init__(self) -> None:
        if not len(self.names) == len(self.centre) == len(self.scale) or min(self.scale) <= 0:
            raise ValueError("each target needs a centre and a positive scale")

    @classmethod
    def fit(cls, data: Dataset) -> "Quantities":
        values = label_numbers(data)
        values = values[~np.isnan(values).any(axis=1) & ~glitches(values)]
        names = list(target_columns(data))
        if not len(values) or np.any(constant := np.ptp(values, axis=0) <= LEAST_SPREAD):
            name = names[constant.argmax() if len(values) else 0]
            raise InputError(f"{data.name}: the target {name} needs at least two different values.")
        return cls(names, values.mean(axis=0).tolist(), values.std(axis=0).tolist())

    @property
    def outputs(self) -> int:
        return len(self.names)

    @property
    def trivial_loss(self) -> float:
        """That of answering with the mean."""
        return self.outputs / 2

    def values(self, data: Dataset) -> Array:
        """The targets in their own units and in the model's order; NaN where missing."""
        values, names = label_numbers(data), list(target_columns(data))
        if len(names) != self.outputs:
            raise InputError(
                f"The model predicts {self.outputs} targets, but {data.name} gives {len(names)}."
            )
        order = places_among(self.names, names)
        if UNSEEN in order and data.names and data.targets and np.any(order != UNSEEN):
            raise InputError(f"The model predicts {', '.join(self.names)}, not {', '.join(names)}.")
        return values if UNSEEN in order else values[:, order]

    def targets(self, data: Dataset) -> Floats:
        return np.asarray((self.values(data) - self.centre) / self.scale, np.float32)

    def labelled(self, targets: Array) -> Array:
        return np.asarray(~np.isnan(targets).any(axis=1))

    scorable = labelled

    def losses(self, output: Floats, targets: Array, smoothing: float) -> tuple[Array, Array]:
        """Each row's half squared error, and its mean squared error in the targets' own units."""
        squares = np.square(output - targets, dtype=np.float64)
        return squares.sum(axis=1) / 2, (squares * np.square(self.scale)).mean(axis=1)

    def validation_figure(self, mean_error: float) -> dict[str, float | None]:
        return {"validation_rmse": mean_error**0.5}

    def predictions(self, output: Floats) -> dict[str, Array]:
        """Rounded to the digits that float32 outputs can fill."""
        names = (
            [f"prediction_{name}" for name in self.names] if self.outputs > 1 else ["prediction"]
        )
        return {
            name: np.round(column * np.float64(scale) + centre, 7 - int(np.log10(scale)))
            for name, column, centre, scale in zip(
                names, output.T, self.centre, self.scale, strict=True
            )
        }

    def describe(self) -> str:
        return f"Regressing {', '.join(self.names)}"


class Reconstruction(msgspec.Struct, frozen=True, tag_field="task", tag="autoencode"):
    """The network gives back its input."""


Task = Classes | Quantities


def fit_task(data: Dataset, asked: str | None) -> Task:
    require_labels(data)
    classify = asked == "classify" if asked else has_classes(data)
    task = Classes.fit(data) if classify else Quantities.fit(data)
    if not asked and task.outputs > max(_MOST_PLAIN_CLASSES, len(data) / 2) and classify:
        raise InputError(
            f"The target has {task.outputs:,} different labels in {len(data):,} rows of "
            f"{data.name}. Check --target, or say what to do with --task."
        )
    return task


def glitches(values: Array) -> Array:
    """The few rows with a value that a wide gap parts from all others. It would swamp the loss."""
    marked = np.zeros(len(values), bool)
    for column in values.T:
        ordered = np.sort(column[~np.isnan(column)])
        few = max(2, len(ordered) // 100)
        if len(ordered) < 30 or not (span := ordered[-1 - few] - ordered[few]):
            continue
        gaps = np.flatnonzero(np.diff(ordered) > _GLITCH_GAP * span)
        marked |= column <= ordered[gaps[gaps < few]].max(initial=-np.inf)
        marked |= column >= ordered[gaps[gaps >= few] + 1].min(initial=np.inf)
    return marked


def require_labels(data: Dataset, option: str = "--labels") -> None:
    if not target_columns(data):
        raise InputError(
            f"{data.name} has no labels: give --target COLUMN, {option} FILE or --label-by-file."
        )


def has_classes(data: Dataset) -> bool:
    """Text, booleans, and integers that are few or are plainly class indices."""
    columns = list(target_columns(data).values())
    if len(columns) != 1:
        return False
    if not columns[0].is_numeric():
        return True
    numbers = columns[0].numbers
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    if np.any(values % 1):
        return False
    if len(values) <= _MOST_PLAIN_CLASSES:
        return True
    # Indices run from 0 or 1 with no gap, and none is a rarity as in the tail of a count.
    complete = values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1
    return bool(complete and counts.min() >= max(3, np.median(counts) / 4))


def classes_if_any(data: Dataset) -> Array | None:
    """A number for each row, by which to stratify."""
    return label_texts(data)[1] if has_classes(data) else None


def label_texts(data: Dataset) -> tuple[list[str], Array]:
    columns = list(target_columns(data).values())
    if len(columns) != 1:
        raise InputError(f"A classifier has one target, but {data.name} gives {len(columns)}.")
    return columns[0].texts()


def label_numbers(data: Dataset) -> Array:
    def checked(name: str, column: Column) -> Array:
        return column.checked_numbers(
            lambda row: f"{data.name}, {data.line_of(row)}, target {name}",
            "Mend or empty the cell, or use --task classify.",
        )

    return np.stack([checked(*pair) for pair in target_columns(data).items()], 1, dtype=np.float64)
