"""A model's layers as a list of typed steps, from which every format is written."""

from dataclasses import dataclass

import numpy as np

from dbncli.architecture import Convolution
from dbncli.arrays import Floats
from dbncli.errors import InputError
from dbncli.model.model import Model
from dbncli.model.tasks import Classes


@dataclass(frozen=True)
class Linear:
    weight: Floats  # inputs by outputs
    bias: Floats


@dataclass(frozen=True)
class Sigmoid:
    pass


@dataclass(frozen=True)
class Softplus:
    pass


@dataclass(frozen=True)
class Softmax:
    pass


Plain = Linear | Sigmoid | Softplus | Softmax


@dataclass(frozen=True)
class LabelEnergies:
    """Minus the top RBM's free energy with each label on, less the terms that all labels share:
    the sum over hidden units of softplus(drive + weight[label]), plus bias[label]."""

    drive: Linear
    weight: Floats  # labels by hidden units
    bias: Floats

    def plain(self) -> list[Plain]:
        """With a copy of each hidden unit for each label."""
        labels, hidden = self.weight.shape
        copies = Linear(
            np.repeat(self.drive.weight, labels, axis=1),
            (self.drive.bias + self.weight).T.ravel(),
        )
        # Measuring from the first label keeps the running sums small, and so their rounding.
        each = np.eye(labels, dtype=np.float32)
        return [copies, Softplus(), Linear(np.tile(each - each[:, :1], (hidden, 1)), self.bias)]

    @property
    def plain_bytes(self) -> int:
        """Known before the copies are made, for they may not fit in memory."""
        return self.weight.nbytes * (len(self.drive.weight) + 1 + len(self.bias)) + self.bias.nbytes


@dataclass(frozen=True)
class Convolve:
    """Filters, and then the soft maximum of each pool. Rows have their channels last."""

    weight: Floats  # taps by filters
    bias: Floats
    convolution: Convolution


Step = Plain | LabelEnergies | Convolve


@dataclass(frozen=True)
class Chain:
    """From visible units to probabilities, standardised targets, the visible units' input (for an
    autoencoder), or the top layer's features."""

    steps: list[Step]
    feature_steps: list[int]  # how many steps lead to each hidden layer's features

    @classmethod
    def of(cls, model: Model) -> "Chain":
        layers = model.network.layers if model.network else model.feature_layers()
        hidden = layers if model.task is None else layers[:-1]
        steps: list[Step] = []
        ends = []
        for index, layer in enumerate(hidden):
            convolution = model.forms[index].convolution if index < len(model.stack) else None
            steps.append(Convolve(*layer, convolution) if convolution else Linear(*layer))
            if index != model.linear_layer:
                steps.append(Sigmoid())
            ends.append(len(steps))
        if model.network:
            steps.append(Linear(*layers[-1]))
        elif model.labels:
            top = model.stack[-1]
            labels = slice(top.inputs, None)
            steps.append(
                LabelEnergies(Linear(*layers[-1]), top.weight[labels], top.visible_bias[labels])
            )
        if isinstance(model.task, Classes):
            steps.append(Softmax())
        return cls(steps, ends[: len(model.stack)])

    def plain(self) -> list[Plain]:
        """For formats that have only ordinary layers."""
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
