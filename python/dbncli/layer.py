"""One layer of a stack, and its readings as an RBM, upwards and downwards."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated

import msgspec
import numpy as np

from dbncli.arrays import Array, Floats, Runs
from dbncli.native import core

Dense = tuple[Floats, Floats]  # weight (inputs by outputs) and bias


class Form(msgspec.Struct, frozen=True):
    """How a layer differs from a plain RBM."""

    labels: Annotated[int, msgspec.Meta(ge=0)] = 0  # its last visible units, a softmax group
    linear: bool = False  # its hidden units are Gaussian, with a variance of 1
    autoencoder: bool = False  # it has no energy


@dataclass(frozen=True)
class Layer:
    """One RBM. With binary units its energy is -v.visible_bias - h.hidden_bias - v weight h."""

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
        return len(self.visible_bias) - self.form.labels

    def arrays(self) -> dict[str, Floats]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def rbm(self) -> core.Rbm:
        return core.Rbm(
            self.weight,
            self.visible_bias,
            self.hidden_bias,
            self.log_variance,
            self.runs,
            self.form.linear,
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
            weight = weight * np.exp(-layer.log_variance)[:, None]
        words = units_of_type(layer.runs, "counts")
        if words.any() and not self.form.autoencoder:  # each word brings the bias along
            weight, bias = np.where(words[:, None], weight + bias, weight), np.zeros_like(bias)
        return weight, bias

    def downwards(self) -> Dense:
        """The weight and bias that give the visible units' input."""
        layer = self.given_label(None).generator()
        return np.ascontiguousarray(layer.weight.T), layer.visible_bias


def base_bias(mean: Array, rows: int, runs: Runs) -> Floats:
    """The biases that give independent units these means, kept short of 0 and 1."""
    rate = (np.abs(mean) * rows + 0.5) / (rows + 1)
    logit = np.log(rate) - np.log1p(-rate * units_of_type(runs, "binary"))
    return np.where(units_of_type(runs, "gaussian"), mean, logit).astype(np.float32)


def units_of_type(runs: Runs, kind: str) -> Array:
    return np.repeat([each == kind for each, _ in runs], [size for _, size in runs]).astype(bool)
