"""What a network learns: classes or quantities, with the way from labels to targets and back."""

import math
import re
from typing import Annotated, ClassVar

import msgspec
import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.data.dataset import Dataset
from dbncli.data.fields.targets import (
    class_places,
    label_numbers,
    settle_classes,
    settle_quantities,
)
from dbncli.data.fields.values import MISSING
from dbncli.data.schema import Field
from dbncli.data.spelling import UNSEEN, places_among
from dbncli.encoding.real import LEAST_SPREAD
from dbncli.errors import InputError
from dbncli.phrases import Tell, counted, keep_quiet
from dbncli.system.native import core

MOST_CLASSES = 10_000
_FAR_GAP = 5  # times the range of the other values
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}")


class Classes(msgspec.Struct, frozen=True, tag_field="task", tag="classify"):
    classes: Annotated[list[int | str], msgspec.Meta(min_length=2)]
    missing: list[str] = []  # the spellings that mean a missing label

    activation: ClassVar[str] = "softmax"

    def __post_init__(self) -> None:
        names = np.array(self.classes)
        if len(set(map(type, self.classes))) > 1 or names.dtype.kind not in "iU":
            raise ValueError("the classes are not all text or all 64-bit integers")
        if np.any(names[1:] < names[:-1]):
            raise ValueError("the classes are not in order")

    @classmethod
    def fit(cls, data: Dataset, note: Tell = keep_quiet) -> "Classes":
        field = settle_classes(data, note)
        names = field.categories
        if not 2 <= len(names) <= MOST_CLASSES:
            raise InputError(
                f"{data.name}: a classifier needs 2 to {MOST_CLASSES:,} classes, "
                f"and the labels have {len(names):,}."
            )
        if all(_INTEGER.fullmatch(name) for name in names):
            return cls([*sorted(map(int, names))], field.missing)
        return cls([*sorted(names)], field.missing)

    @property
    def outputs(self) -> int:
        return len(self.classes)

    @property
    def trivial_loss(self) -> float:
        """The loss of giving every class the same probability."""
        return math.log(self.outputs)

    def targets(self, data: Dataset) -> Array:
        """Each row's class number, or UNSEEN, or MISSING."""
        return class_places(
            data, Field(None, "category", self.missing, list(map(str, self.classes)))
        )

    def labelled(self, targets: Array) -> Array:
        return np.asarray(targets != MISSING)

    def scorable(self, targets: Array) -> Array:
        return np.asarray(targets >= 0)

    def as_numbers(self, targets: Array, most: int) -> Array:
        """Classes by rows: for each of the `most` commonest, 1 in its rows and 0 in the others."""
        counts = np.bincount(targets[self.labelled(targets)])
        return np.asarray(targets == np.argsort(-counts, kind="stable")[:most, None], float)

    def like_a_class(self, text: str) -> int | str:
        return int(text) if isinstance(self.classes[0], int) and _INTEGER.fullmatch(text) else text

    def losses(self, output: Floats, targets: Array, smoothing: float) -> tuple[Array, Array]:
        """Each row's cross-entropy, and whether it is classified wrongly."""
        losses = core.cross_entropies(output, targets.astype(np.int32), smoothing)
        return losses, output.argmax(axis=1) != targets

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
    missing: list[list[str]]  # for each target, the numbers that mean a missing one

    activation: ClassVar[str] = "linear"

    def __post_init__(self) -> None:
        sizes = {len(each) for each in (self.names, self.centre, self.scale, self.missing)}
        if len(sizes) > 1 or min(self.scale) <= 0:
            raise ValueError("each target needs a centre and a positive scale")

    @classmethod
    def fit(cls, data: Dataset, note: Tell = keep_quiet) -> "Quantities":
        names, missing = list(data.target_columns()), settle_quantities(data, note)
        values = label_numbers(data, missing)
        for name, column in zip(names, values.T, strict=True):
            if len(far := _far_rows(column)):
                note(
                    f"The target {name}: {column[far[0]]:.10g} in {data.origin.line_of(far[0])} is "
                    f"far from the other values, and is kept ({counted(len(far), 'such row')}). "
                    "If it is a fault, empty its cell or name it in --missing."
                )
        values = values[~np.isnan(values).any(axis=1)]
        if not len(values) or np.any(constant := np.ptp(values, axis=0) <= LEAST_SPREAD):
            name = names[constant.argmax() if len(values) else 0]
            raise InputError(f"{data.name}: the target {name} needs at least two different values.")
        return cls(names, values.mean(axis=0).tolist(), values.std(axis=0).tolist(), missing)

    @property
    def outputs(self) -> int:
        return len(self.names)

    @property
    def trivial_loss(self) -> float:
        """The loss of always answering with the mean."""
        return self.outputs / 2

    def values(self, data: Dataset) -> Array:
        """The targets in their own units and in the model's order; NaN where missing."""
        names = list(data.target_columns())
        if len(names) != self.outputs:
            raise InputError(
                f"The model predicts {self.outputs} targets, but {data.name} gives {len(names)}."
            )
        order = places_among(self.names, names)
        if UNSEEN in order and data.names and data.choices.targets and np.any(order != UNSEEN):
            raise InputError(f"The model predicts {', '.join(self.names)}, not {', '.join(names)}.")
        order = np.arange(len(names)) if UNSEEN in order else order
        return label_numbers(data, [self.missing[i] for i in np.argsort(order)])[:, order]

    def targets(self, data: Dataset) -> Floats:
        return np.asarray((self.values(data) - self.centre) / self.scale, np.float32)

    def labelled(self, targets: Array) -> Array:
        return np.asarray(~np.isnan(targets).any(axis=1))

    scorable = labelled

    def as_numbers(self, targets: Array, most: int) -> Array:
        """The first `most` targets, by rows."""
        return np.asarray(targets.T[:most], float)

    def losses(self, output: Floats, targets: Array, smoothing: float) -> tuple[Array, Array]:
        """Each row's half squared error, and its mean squared error in the targets' own units."""
        squares = np.square(output - targets, dtype=np.float64)
        return core.half_squared_errors(output, targets), (squares * np.square(self.scale)).mean(
            axis=1
        )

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


def _far_rows(values: Array) -> Array:
    """The few rows, if any, with a value that a wide gap parts from all the others."""
    ordered = np.sort(values[~np.isnan(values)])
    few = max(2, len(ordered) // 100)
    if len(ordered) < 30 or not (span := ordered[-1 - few] - ordered[few]):
        return np.empty(0, int)
    gaps = np.flatnonzero(np.diff(ordered) > _FAR_GAP * span)
    low = values <= ordered[gaps[gaps < few]].max(initial=-np.inf)
    return np.flatnonzero(low | (values >= ordered[gaps[gaps >= few] + 1].min(initial=np.inf)))
