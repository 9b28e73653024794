"""A model's layers as a list of typed steps, from which every format is written."""

import itertools
from dataclasses import dataclass

import numpy as np

from dbncli.architecture import Convolution
from dbncli.arrays import Floats
from dbncli.errors import InputError
from dbncli.hidden_types import HIDDEN_TYPES, Activation
from dbncli.model.model import Model
from dbncli.model.network import NetworkLayer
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
    """The steps from the first layer's inputs to the model's output: probabilities, standardised
    targets, the visible units' input (for an autoencoder), or the top layer's features."""

    members: list[list[Step]]  # whose results are averaged; only an ensemble has several
    ending: list[Plain]  # the steps after that
    feature_steps: list[int]  # how many steps lead to each hidden layer's features

    @classmethod
    def of(cls, model: Model) -> "Chain":
        members = [_layers_as_steps(model, layers) for layers in model.predictor.members]
        ends = list(
            itertools.accumulate(map(len, members[0][: None if model.task is None else -1]))
        )
        return cls(
            [list(itertools.chain(*layers)) for layers in members],
            [SOFTMAX] if isinstance(model.task, Classes) else [],
            ends[: len(model.stack)],
        )

    def plain(self) -> list[Plain]:
        """The steps, for a format that has only a sequence of linear layers and activations. The
        members stand side by side in each layer, the first member's units first."""
        members = [_plain(steps) for steps in self.members]
        merged: list[Plain] = []
        for index, steps in enumerate(zip(*members, strict=True)):
            linears = [step for step in steps if isinstance(step, Linear)]
            is_first, is_last = index == 0, index == len(members[0]) - 1
            merged.append(
                _side_by_side(linears, is_first, is_last) if len(linears) > 1 else steps[0]
            )
        return merged + self.ending

    @property
    def plain_bytes(self) -> int:
        """The size of those steps, which may be too large to make."""
        sizes = [
            step.plain_bytes
            if isinstance(step, LabelEnergies)
            else sum(each.nbytes for each in vars(step).values() if isinstance(each, np.ndarray))
            for step in self.members[0]
        ]
        return len(self.members) * (sum(sizes) + (len(self.members) - 1) * sum(sizes[1:-1]))


def _layers_as_steps(model: Model, layers: list[NetworkLayer]) -> list[list[Step]]:
    """The steps of each of one member's layers, short of any softmax."""
    found: list[list[Step]] = []
    for layer in layers:
        weight, bias = layer.weight, layer.bias
        if layer.ramps:  # an export's inputs are not centred
            bias = (bias - np.einsum("u,uh->h", layer.ramps.means, weight)).astype(np.float32)
        linear = Linear(weight, bias)
        found.append([Convolve(weight, bias, layer.convolution) if layer.convolution else linear])
        is_output = layer is layers[-1] and model.task is not None
        if not is_output and (activation := HIDDEN_TYPES[layer.activation].activation):
            found[-1].append(activation)
    if model.labels and not model.predictor.fine_tuned:
        top = model.stack[-1]
        labels = slice(top.spec.inputs, None)
        found[-1] = [LabelEnergies(linear, top.weight[labels], top.visible_bias[labels])]
    return found


def _plain(steps: list[Step]) -> list[Plain]:
    plain: list[Plain] = []
    for step in steps:
        if isinstance(step, Convolve):
            raise InputError(
                "This format has no layer for probabilistic max-pooling or its convolution: "
                "export the model as .onnx."
            )
        plain += step.plain() if isinstance(step, LabelEnergies) else [step]
    return plain


def _side_by_side(members: list[Linear], is_first: bool, is_last: bool) -> Linear:
    """First layers share their inputs, last layers are averaged, and the others keep apart."""
    import scipy.linalg

    weights, biases = [each.weight for each in members], [each.bias for each in members]
    if is_last:
        return Linear(np.vstack(weights) / np.float32(len(members)), np.mean(biases, axis=0))
    weight = np.hstack(weights) if is_first else scipy.linalg.block_diag(*weights)
    return Linear(np.asarray(weight, np.float32), np.concatenate(biases))
