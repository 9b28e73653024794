"""A trained model: the stack of RBMs, the fine-tuned network beside it, and how each was made."""

from dataclasses import dataclass
from typing import Any

import msgspec

from dbncli.arrays import Floats
from dbncli.data.encoding import Encoding
from dbncli.errors import InputError
from dbncli.native import core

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


@dataclass(frozen=True)
class Layer:
    """One RBM, with the energy -v.visible_bias - h.hidden_bias - v weight h."""

    weight: Floats
    visible_bias: Floats
    hidden_bias: Floats

    def rbm(self) -> core.Rbm:
        return core.Rbm(self.weight, self.visible_bias, self.hidden_bias)


@dataclass(frozen=True)
class Classifier:
    """The stack's layers after backpropagation, then a softmax layer."""

    layers: list[Dense]
    classes: list[int | str]
    record: Record


@dataclass(frozen=True)
class Model:
    encoding: Encoding
    stack: list[Layer]
    record: Record | None = None  # None for weights trained elsewhere
    network: Classifier | None = None

    @property
    def sizes(self) -> list[int]:
        """The number of units in each layer, from the visible one up."""
        return [len(self.stack[0].visible_bias), *(len(layer.hidden_bias) for layer in self.stack)]

    @property
    def recipe(self) -> Recipe | None:
        """That of the last training run."""
        record = self.network.record if self.network else self.record
        return record.recipe if record else None

    def stack_upwards(self) -> list[Dense]:
        """The pretrained stack read as a feed-forward network of sigmoid layers."""
        return [(layer.weight, layer.hidden_bias) for layer in self.stack]

    def feature_layers(self) -> list[Dense]:
        """The layers that make features: the fine-tuned ones if there are any."""
        return self.network.layers[:-1] if self.network else self.stack_upwards()

    def require_network(self) -> Classifier:
        if self.network is None:
            raise InputError("This model is only pretrained: run `dbn finetune` on it first.")
        return self.network
