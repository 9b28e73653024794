"""The feed-forward network that a model computes with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from dbncli.architecture import Convolution
from dbncli.arrays import Floats
from dbncli.encoding.codes import View
from dbncli.model.ramps import Ramps
from dbncli.system.native import core

# To train on a code takes as long as on so many dense inputs: two rows of a table, in float32.
RAMP_COST = 6
# A weight takes three products for each row. They cost so many multiplications by a binary state.
TRAINING_COST = 7
ADVERSARY_COST = 1.7  # multiplies that, for one more pass forwards and back


@dataclass(frozen=True)
class NetworkLayer:
    """A layer that computes activation(inputs @ weight + bias)."""

    weight: Floats  # inputs by outputs, or a convolution's taps by its filters
    bias: Floats
    activation: str  # a key of HIDDEN_TYPES, whose mean it computes, or "softmax"
    convolution: Convolution | None = None
    ramps: Ramps | None = None  # of a first layer that takes a table's codes: they are its inputs

    @property
    def sites(self) -> int:
        """The number of places at which each weight is used."""
        return self.convolution.sites if self.convolution else 1

    def with_parameters(self, weight: Floats, bias: Floats) -> "NetworkLayer":
        return replace(self, weight=weight, bias=bias)


@dataclass(frozen=True)
class Predictor:
    """A model's network, as inference, the report and the exports see it.

    The layers are the fine-tuned ones if there are any, and otherwise the stack read upwards.
    `features` and `head` are those of an ensemble's first member.
    """

    features: list[NetworkLayer]  # one for each layer of the stack
    head: list[NetworkLayer]  # the output layer or the decoder; empty before fine-tuning
    others: list[list[NetworkLayer]]  # all the layers of each further member
    view: View  # of the rows that the first layer takes

    @property
    def fine_tuned(self) -> bool:
        return bool(self.head)

    @property
    def layers(self) -> list[NetworkLayer]:
        return [*self.features, *self.head]

    @property
    def members(self) -> list[list[NetworkLayer]]:
        return [self.layers, *self.others]


def native_network(layers: Sequence[NetworkLayer]) -> core.Network:
    """A copy of these layers in the core, which runs and trains them."""
    return core.Network(
        [
            (each.weight, each.bias, each.activation, native_geometry(each.convolution))
            for each in layers
        ],
        layers[0].ramps.native if layers[0].ramps else None,
    )


def native_geometry(convolution: Convolution | None) -> core.Geometry | None:
    if convolution is None:
        return None
    image = convolution.image
    return core.Geometry(
        (image.height, image.width, image.channels), convolution.patch, convolution.pool
    )
