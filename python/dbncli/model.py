"""A trained model: the stack of RBMs, the fine-tuned network beside it, and how each was made."""

from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from dbncli.arrays import Array, Floats, Runs
from dbncli.data.dataset import Dataset
from dbncli.data.layout import Targets
from dbncli.data.rows import RowStore
from dbncli.encoding.encoding import Encoding
from dbncli.errors import InputError
from dbncli.native import core
from dbncli.tasks import Task

Figures = dict[str, float | int | None]
Dense = tuple[Floats, Floats]  # weight (inputs by outputs) and bias


class Recipe(msgspec.Struct, frozen=True):
    """Everything that decides a training run's result. Inputs are named by their fingerprints."""

    version: str
    inputs: dict[str, str]
    settings: dict[str, Any]


class Record(msgspec.Struct, frozen=True):
    """A finished training run."""

    recipe: Recipe
    rows: int
    validation_rows: int
    history: list[Figures]
    best_epoch: int | None = None
    earlier: "list[Record]" = []  # the runs that this one continued, oldest first


@dataclass(frozen=True)
class Layer:
    """One RBM. With binary units its energy is -v.visible_bias - h.hidden_bias - v weight h."""

    weight: Floats
    visible_bias: Floats
    hidden_bias: Floats
    log_variance: Floats | None = None  # if any unit is Gaussian; 0 for the others
    base_bias: Floats | None = None  # the visible biases of independent units fitted to its data
    runs: Runs = ()  # the types of the visible units; () for all binary

    def arrays(self) -> dict[str, Floats]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def rbm(self) -> core.Rbm:
        return core.Rbm(
            self.weight, self.visible_bias, self.hidden_bias, self.log_variance, self.runs
        )

    def base(self) -> Floats:
        """Where annealing starts."""
        return self.visible_bias if self.base_bias is None else self.base_bias

    def with_base_from(self, rows: Floats) -> "Layer":
        """For weights trained elsewhere, which do not record their data's rates."""
        if self.base_bias is not None:
            return self
        runs = self.runs or [("binary", rows.shape[1])]
        return replace(self, base_bias=base_bias(rows.mean(axis=0), len(rows), runs))

    def upwards(self) -> Dense:
        """The weight and bias with which sigmoid(v weight + bias) is the hidden units' mean."""
        weight, bias = self.weight, self.hidden_bias
        if self.log_variance is not None:
            weight = weight * np.exp(-self.log_variance)[:, None]
        if (words := units_of_type(self.runs, "counts")).any():  # each word brings the bias along
            weight, bias = np.where(words[:, None], weight + bias, weight), np.zeros_like(bias)
        return weight, bias


def base_bias(mean: Array, rows: int, runs: Runs) -> Floats:
    """The biases that give independent units these means, kept short of 0 and 1."""
    rate = (np.abs(mean) * rows + 0.5) / (rows + 1)
    logit = np.log(rate) - np.log1p(-rate * units_of_type(runs, "binary"))
    return np.where(units_of_type(runs, "gaussian"), mean, logit).astype(np.float32)


def units_of_type(runs: Runs, kind: str) -> Array:
    return np.repeat([each == kind for each, _ in runs], [size for _, size in runs]).astype(bool)


@dataclass(frozen=True)
class Predictor:
    """The stack's layers after backpropagation, then an output layer."""

    layers: list[Dense]
    task: Task
    targets: Targets
    record: Record


@dataclass(frozen=True)
class Model:
    encoding: Encoding
    stack: list[Layer]
    record: Record | None = None  # None for weights trained elsewhere
    network: Predictor | None = None

    @property
    def sizes(self) -> list[int]:
        """The number of units in each layer, from the visible one up."""
        return [len(self.stack[0].visible_bias), *(len(layer.hidden_bias) for layer in self.stack)]

    @property
    def recipe(self) -> Recipe | None:
        """That of the last training run."""
        return self.records[-1].recipe if self.records else None

    @property
    def records(self) -> list[Record]:
        """Of every training run, oldest first."""
        pretraining = [*self.record.earlier, self.record] if self.record else []
        return pretraining + ([self.network.record] if self.network else [])

    def with_targets(self, data: Dataset) -> Dataset:
        """The data with the model's target columns marked, if it has them."""
        tuned = self.network.targets if self.network else Targets()
        return (tuned if tuned.positions else self.encoding.layout.targets).mark(
            self.encoding.layout.conform(data)
        )

    def accept(
        self, data: Dataset, any_size: bool = False, **leniency: bool
    ) -> tuple[Dataset, RowStore]:
        """The data with its targets marked, and its rows as Encoding.apply gives them."""
        data = self.with_targets(data.clamped() if any_size else data)
        return data, self.encoding.apply(data, **leniency)

    def stack_upwards(self) -> list[Dense]:
        """The pretrained stack read as a feed-forward network of sigmoid layers."""
        return [layer.upwards() for layer in self.stack]

    def feature_layers(self) -> list[Dense]:
        """The layers that make features: the fine-tuned ones if there are any."""
        return self.network.layers[:-1] if self.network else self.stack_upwards()

    def require_network(self) -> Predictor:
        if self.network is None:
            raise InputError("This model is only pretrained: run `dbn finetune` on it first.")
        return self.network
