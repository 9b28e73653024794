"""A model's layers as a list of typed steps, from which every format is written."""

from dataclasses import dataclass

import numpy as np

from dbncli.architecture import Convolution
from dbncli.arrays import Floats
from dbncli.errors import InputError
from dbncli.hidden_types import HIDDEN_TYPES, Activation
from dbncli.model.model import Model
from dbncli.model.tasks import Classes


@dataclass(frozen=True)
class Linear:
    weight: Floats  # inputs by outputs
    bias: Floats


SOFTPLUS = Activation("Softplus", "Softplus")
SOFTMAX = Activation("Softmax", "Softmax")
Plain = Linear | Activation


@dataclass(frozen=True)
class LabelEnergies:
    """Minus the top RBM's free energy with each label on, less the terms that all labels share:
    the sum over hidden units of softplus(preactivation + weight[label]), plus bias[label]."""

    preactivation: Linear
    weight: Floats  # labels by hidden units
    bias: Floats

    def plain(self) -> list[Plain]:
        """The same function as ordinary layers, with a copy of each hidden unit for each label."""
        labels, hidden = self.weight.shape
        copies = Linear(
            np.repeat(self.preactivation.weight, labels, axis=1),
            (self.preactivation.bias + self.weight).T.ravel(),
        )
        # Measuring from the first label keeps the running sums small, and so their rounding.
        each = np.eye(labels, dtype=np.float32)
        return [copies, SOFTPLUS, Linear(np.tile(each - each[:, :1], (hidden, 1)), self.bias)]

    @property
    def plain_bytes(self) -> int:
        """The size of the ordinary layers, which may be too large to make."""
        return (
            self.weight.nbytes * (len(self.preactivation.weight) + 1 + len(self.bias))
            + self.bias.nbytes
        )


@dataclass(frozen=True)
class Convolve:
    """Filters, and then the soft maximum of each pool. Rows have their channels last."""

    weight: Floats  # taps by filters
    bias: Floats
    convolution: Convolution


Step = Plain | LabelEnergies | Convolve


@dataclass(frozen=True)
class Chain:
    """The steps from the visible units to the model's output: probabilities, standardised targets,
    the visible units' input (for an autoencoder), or the top layer's features."""

    steps: list[Step]
    feature_steps: list[int]  # how many steps lead to each hidden layer's features

    @classmethod
    def of(cls, model: Model) -> "Chain":
        layers = model.predictor.layers
        *hidden, last = layers
        steps: list[Step] = []
        ends = []
        for layer in layers if model.task is None else hidden:
            linear = layer.weight, layer.bias
            steps.append(
                Convolve(*linear, layer.convolution) if layer.convolution else Linear(*linear)
            )
            if activation := HIDDEN_TYPES[layer.activation].activation:
                steps.append(activation)
            ends.append(len(steps))
        output = Linear(last.weight, last.bias)
        if model.predictor.fine_tuned:
            steps.append(output)
        elif model.labels:
            top = model.stack[-1]
            labels = slice(top.spec.inputs, None)
            steps.append(LabelEnergies(output, top.weight[labels], top.visible_bias[labels]))
        if isinstance(model.task, Classes):
            steps.append(SOFTMAX)
        return cls(steps, ends[: len(model.stack)])

    def plain(self) -> list[Plain]:
        """The steps, for a format that has only linear layers and activations."""
        steps: list[Plain] = []
        for step in self.steps:
            if isinstance(step, Convolve):
                raise InputError(
                    "This format has no layer for probabilistic max-pooling or its convolution: "
                    "export the model as .onnx."
                )
            steps += step.plain() if isinstance(step, LabelEnergies) else [step]
        return steps

    @property
    def plain_bytes(self) -> int:
        return sum(
            step.plain_bytes
            if isinstance(step, LabelEnergies)
            else sum(each.nbytes for each in vars(step).values() if isinstance(each, np.ndarray))
            for step in self.steps
        )
