"""One layer of a stack, and its readings as an RBM, upwards and downwards."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated

import msgspec
import numpy as np

from dbncli.architecture import Convolution
from dbncli.arrays import Array, Floats, Runs
from dbncli.system.native import core

Dense = tuple[Floats, Floats]  # weight (inputs by outputs) and bias


class Form(msgspec.Struct, frozen=True):
    """How a layer differs from a plain RBM."""

    labels: Annotated[int, msgspec.Meta(ge=0)] = 0  # its last visible units, a softmax group
    linear: bool = False  # its hidden units are Gaussian, with a variance of 1
    autoencoder: bool = False  # it has no energy
    convolution: Convolution | None = None

    @property
    def sites(self) -> int:
        """How often each weight is used."""
        return self.convolution.sites if self.convolution else 1

    def by_channel(self, values: Array) -> Array:
        """From a value for each visible unit, the mean of those that share a bias."""
        channels = self.convolution.image.channels if self.convolution else len(values)
        return np.asarray(values.reshape(-1, channels).mean(axis=0))


@dataclass(frozen=True)
class Layer:
    """One RBM. With binary units its energy is -v.visible_bias - h.hidden_bias - v weight h.

    A convolution's weight is taps by filters, and it has a bias for each channel and each filter.
    """

    weight: Floats
    visible_bias: Floats
    hidden_bias: Floats
    log_variance: Floats | None = None  # if any unit is Gaussian; 0 for the others
    base_bias: Floats | None = None  # the visible biases of independent units fitted to its data
    runs: Runs = ()  # the types of the visible units; () for all binary
    form: Form = field(default_factory=Form)
    # Once untied, these lead up and down in place of the weight and biases. Both are shaped as it.
    recognition_weight: Floats | None = None
    recognition_bias: Floats | None = None
    generative_weight: Floats | None = None
    generative_bias: Floats | None = None

    @property
    def inputs(self) -> int:
        """The visible units that are not labels."""
        convolution = self.form.convolution
        return convolution.image.size if convolution else len(self.visible_bias) - self.form.labels

    @property
    def outputs(self) -> int:
        """The units that the next layer sees."""
        convolution = self.form.convolution
        return convolution.output.size if convolution else len(self.hidden_bias)

    def arrays(self) -> dict[str, Floats]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def rbm(self) -> core.Rbm:
        convolution, visible = self.form.convolution, self.inputs + self.form.labels
        return core.Rbm(
            self.weight,
            _repeated(self.visible_bias, visible),
            self.hidden_bias,
            None if self.log_variance is None else _repeated(self.log_variance, visible),
            self.runs,
            self.form.linear,
            _geometry(convolution) if convolution else None,
        )

    def recogniser(self) -> "Layer":
        """With the parameters of p(h | v) in their usual place."""
        if self.recognition_weight is None or self.recognition_bias is None:
            return self
        return replace(self, weight=self.recognition_weight, hidden_bias=self.recognition_bias)

    def generator(self) -> "Layer":
        """With the parameters of p(v | h) in their usual place."""
        if self.generative_weight is None or self.generative_bias is None:
            return self
        return replace(self, weight=self.generative_weight, visible_bias=self.generative_bias)

    def with_parameters(self, parameters: Sequence[Floats]) -> "Layer":
        weight, visible_bias, hidden_bias, log_variance = parameters
        visible_bias, log_variance = (
            x[: len(self.visible_bias)] for x in (visible_bias, log_variance)
        )
        layer = replace(self, weight=weight, visible_bias=visible_bias, hidden_bias=hidden_bias)
        return layer if self.log_variance is None else replace(layer, log_variance=log_variance)

    def given_label(self, label: int | None) -> "Layer":
        """The RBM that is left when the label units are held at one class, or all at 0."""
        if not self.form.labels:
            return self
        inputs = self.inputs
        return Layer(
            self.weight[:inputs],
            self.visible_bias[:inputs],
            self.hidden_bias + (0 if label is None else self.weight[inputs + label]),
            None if self.log_variance is None else self.log_variance[:inputs],
            self.base()[:inputs],
            self.runs[:-1],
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
        layer = self.given_label(None).recogniser()
        weight, bias = layer.weight, layer.hidden_bias
        if layer.log_variance is not None:
            weight = weight * _repeated(np.exp(-layer.log_variance), len(weight))[:, None]
        words = units_of_type(layer.runs, "counts")
        if words.any() and not self.form.autoencoder:  # each word brings the bias along
            weight, bias = np.where(words[:, None], weight + bias, weight), np.zeros_like(bias)
        return weight, bias

    def network(self) -> core.Network:
        """That gives the binary hidden units' means, pooled."""
        return network_of([self.upwards()], "sigmoid", [self.form])

    def downwards(self) -> Dense:
        """The weight and bias that give the visible units' input."""
        layer = self.given_label(None).generator()
        return np.ascontiguousarray(layer.weight.T), layer.visible_bias


def network_of(
    layers: Sequence[Dense],
    output: str,
    forms: Sequence[Form],
) -> core.Network:
    """`forms` are those of the stack that the first layers come from."""
    convolutions = [form.convolution for form in forms[: len(layers)] if form.convolution]
    linear = next((index for index, form in enumerate(forms) if form.linear), None)
    return core.Network(layers, output, linear, list(map(_geometry, convolutions)))


def _geometry(convolution: Convolution) -> core.Geometry:
    image = convolution.image
    return core.Geometry(
        (image.height, image.width, image.channels), convolution.patch, convolution.pool
    )


def _repeated(by_channel: Floats, units: int) -> Floats:
    return np.tile(by_channel, units // len(by_channel))


def stuck_units(means: Floats) -> tuple[int, int]:
    """How many units are off in every row, and how many on."""
    return int((means.max(axis=0) < 0.01).sum()), int((means.min(axis=0) > 0.99).sum())


def base_bias(mean: Array, rows: int, runs: Runs) -> Floats:
    """The biases that give independent units these means, kept short of 0 and 1."""
    rate = (np.abs(mean) * rows + 0.5) / (rows + 1)
    logit = np.log(rate) - np.log1p(-rate * units_of_type(runs, "binary"))
    return np.where(units_of_type(runs, "gaussian"), mean, logit).astype(np.float32)


def units_of_type(runs: Runs, kind: str) -> Array:
    return np.repeat([each == kind for each, _ in runs], [size for _, size in runs]).astype(bool)
