"""One trained layer of a stack, as an RBM and as a layer of a feed-forward network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dbncli.arrays import Array, Floats, UnitGroups
from dbncli.model.layer_spec import LayerSpec, units_of_type
from dbncli.model.network import NetworkLayer, native_geometry
from dbncli.system.native import core


@dataclass(frozen=True)
class Layer:
    """One RBM. With binary units its energy is -v.visible_bias - h.hidden_bias - v weight h.

    A convolution's weight is taps by filters, and it has a bias for each channel and each filter.
    """

    spec: LayerSpec
    weight: Floats  # visible by hidden
    visible_bias: Floats
    hidden_bias: Floats
    log_variance: Floats | None = None  # if any visible unit is Gaussian; 0 for the others
    base_bias: Floats | None = None  # the visible biases of independent units fitted to its data
    # Up-down unties a layer: these then lead up and down. Both weights are visible by hidden.
    recognition_weight: Floats | None = None
    recognition_bias: Floats | None = None
    generative_weight: Floats | None = None
    generative_bias: Floats | None = None

    def arrays(self) -> dict[str, Floats]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def rbm(self) -> core.Rbm:
        """A copy of this RBM in the core."""
        spec, visible = self.spec, self.spec.visible_units
        return core.Rbm(
            self.weight,
            _repeated(self.visible_bias, visible),
            self.hidden_bias,
            None if self.log_variance is None else _repeated(self.log_variance, visible),
            spec.visible,
            spec.hidden_type,
            native_geometry(spec.convolution),
        )

    def recogniser(self) -> "Layer":
        """This layer with the parameters of p(h | v) as its weight and hidden bias."""
        if self.recognition_weight is None or self.recognition_bias is None:
            return self
        return replace(self, weight=self.recognition_weight, hidden_bias=self.recognition_bias)

    def generator(self) -> "Layer":
        """This layer with the parameters of p(v | h) as its weight and visible bias."""
        if self.generative_weight is None or self.generative_bias is None:
            return self
        return replace(self, weight=self.generative_weight, visible_bias=self.generative_bias)

    def with_parameters(self, parameters: Sequence[Floats]) -> "Layer":
        """This layer with the four arrays that `core.Rbm.parameters` gives."""
        weight, visible_bias, hidden_bias, log_variance = parameters
        visible_bias, log_variance = (
            x[: len(self.visible_bias)] for x in (visible_bias, log_variance)
        )
        layer = replace(self, weight=weight, visible_bias=visible_bias, hidden_bias=hidden_bias)
        return layer if self.log_variance is None else replace(layer, log_variance=log_variance)

    def given_label(self, label: int | None) -> "Layer":
        """The RBM that is left when the label units are held at one class, or all at 0."""
        if not self.spec.labels:
            return self
        inputs = self.spec.inputs
        return Layer(
            self.spec.without_labels(),
            self.weight[:inputs],
            self.visible_bias[:inputs],
            self.hidden_bias + (0 if label is None else self.weight[inputs + label]),
            None if self.log_variance is None else self.log_variance[:inputs],
            self.base()[:inputs],
        )

    def base(self) -> Floats:
        """The visible biases of the independent units from which annealing starts."""
        return self.visible_bias if self.base_bias is None else self.base_bias

    def with_base_from(self, rows: Floats) -> "Layer":
        """This layer with a base bias. Weights trained elsewhere get theirs from these rows."""
        if self.base_bias is not None:
            return self
        return replace(self, base_bias=base_bias(rows.mean(axis=0), len(rows), self.spec.visible))

    def upwards(self) -> NetworkLayer:
        """The network layer that gives the hidden units' means, pooled, with no label on."""
        layer = self.given_label(None).recogniser()
        spec, weight, bias = layer.spec, layer.weight, layer.hidden_bias
        if layer.log_variance is not None:
            weight = weight * _repeated(np.exp(-layer.log_variance), len(weight))[:, None]
        words = spec.is_of_type("counts")
        if words.any() and not spec.autoencoder:  # the hidden bias is added once for each word
            weight, bias = np.where(words[:, None], weight + bias, weight), np.zeros_like(bias)
        return NetworkLayer(weight, bias, spec.hidden_type, spec.convolution)

    def downwards(self, activation: str) -> NetworkLayer:
        """The network layer that leads from the hidden units to the visible ones."""
        layer = self.given_label(None).generator()
        return NetworkLayer(np.ascontiguousarray(layer.weight.T), layer.visible_bias, activation)


def _repeated(by_channel: Floats, units: int) -> Floats:
    return np.tile(by_channel, units // len(by_channel))


def stuck_units(means: Floats, spec: LayerSpec) -> tuple[int, int]:
    """From means (rows by units), the numbers of units that are always off and always on.
    Only a unit with binary states has an "on" at which it can stick."""
    dead, saturated = np.abs(means).max(axis=0) < 0.01, means.min(axis=0) > 0.99
    return int(dead.sum()), int(saturated.sum()) if spec.binary_states else 0


def base_bias(mean: Array, rows: int, groups: UnitGroups) -> Floats:
    """The biases that give independent units these means, kept short of 0 and 1."""
    rate = (np.abs(mean) * rows + 0.5) / (rows + 1)
    logit = np.log(rate) - np.log1p(-rate * units_of_type(groups, "binary"))
    return np.where(units_of_type(groups, "gaussian"), mean, logit).astype(np.float32)
