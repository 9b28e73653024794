"""The shape of each layer of a stack: everything about a layer but its parameters."""

import math
from typing import Annotated

import msgspec
import numpy as np

from dbncli.architecture import Architecture, Convolution, Image
from dbncli.arrays import Array, UnitGroups
from dbncli.encoding.encoding import Encoding
from dbncli.hidden_types import HIDDEN_TYPES


class LayerSpec(msgspec.Struct, frozen=True):
    """One RBM's visible units, its hidden units, and the way they are connected."""

    visible: UnitGroups  # the labels, if there are any, are the last group
    hidden: Annotated[int, msgspec.Meta(ge=1)]  # units, or a convolution's filters
    hidden_type: str = "binary"  # a key of HIDDEN_TYPES
    labels: int = 0
    autoencoder: bool = False  # it is a denoising autoencoder, which has no energy
    convolution: Convolution | None = None

    @classmethod
    def binary(cls, visible: int, hidden: int) -> "LayerSpec":
        """The textbook RBM."""
        return cls([("binary", visible)], hidden)

    @property
    def visible_units(self) -> int:
        return sum(size for _, size in self.visible)

    @property
    def inputs(self) -> int:
        """The number of visible units that are not labels."""
        return self.visible_units - self.labels

    @property
    def outputs(self) -> int:
        """The number of units that the next layer sees, after any pooling."""
        return self.convolution.output.size if self.convolution else self.hidden

    @property
    def visible_biases(self) -> int:
        """The number of visible biases. In a convolution, each channel's units share one."""
        return self.convolution.image.channels if self.convolution else self.visible_units

    @property
    def weight_shape(self) -> tuple[int, int]:
        return self.convolution.taps if self.convolution else self.visible_units, self.hidden

    @property
    def sites(self) -> int:
        """The number of places at which each weight is used."""
        return self.convolution.sites if self.convolution else 1

    @property
    def connections(self) -> int:
        return math.prod(self.weight_shape) * self.sites

    @property
    def binary_states(self) -> bool:
        """Whether the hidden units are each on or off, so that their means are probabilities."""
        return HIDDEN_TYPES[self.hidden_type].binary_states

    def is_of_type(self, unit_type: str) -> Array:
        """Whether each visible unit is of this type."""
        return units_of_type(self.visible, unit_type)

    def by_channel(self, values: Array) -> Array:
        """From a value for each visible unit, the mean over the units that share each bias."""
        channels = self.convolution.image.channels if self.convolution else len(values)
        return np.asarray(values.reshape(-1, channels).mean(axis=0))

    def with_labels(self, classes: int) -> "LayerSpec":
        visible = [*self.visible, ("softmax", classes)]
        return msgspec.structs.replace(self, visible=visible, labels=classes)

    def without_labels(self) -> "LayerSpec":
        visible = self.visible[:-1] if self.labels else self.visible
        return msgspec.structs.replace(self, visible=visible, labels=0)

    def as_autoencoder(self, autoencoder: bool) -> "LayerSpec":
        return msgspec.structs.replace(self, autoencoder=autoencoder)


def layer_specs(architecture: Architecture, encoding: Encoding) -> list[LayerSpec]:
    """The RBMs that --layers and --code ask for over this encoding's units, without labels."""
    visible, specs = encoding.unit_groups(), []
    if architecture.filters:
        for each in architecture.convolutions(Image.of(encoding.shape or (1,))):
            specs.append(LayerSpec(visible, each.filters.count, convolution=each))
            visible = [("binary", each.output.size)]
    for number, units in enumerate(architecture.dense, 1):
        is_top = number == len(architecture.dense)
        specs.append(LayerSpec(visible, units, architecture.code if is_top else "binary"))
        visible = [("binary", units)]
    return specs


def architecture_of(specs: list[LayerSpec]) -> Architecture:
    """The --layers and --code that give these layers."""
    filters = tuple(spec.convolution.filters for spec in specs if spec.convolution)
    dense = tuple(spec.hidden for spec in specs[len(filters) :])
    return Architecture(None, dense, filters, specs[-1].hidden_type, bool(specs[-1].labels))


def units_of_type(groups: UnitGroups, unit_type: str) -> Array:
    """Whether each unit of these groups is of this type."""
    matches = [each == unit_type for each, _ in groups]
    return np.repeat(matches, [size for _, size in groups]).astype(bool)
