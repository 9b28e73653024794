"""Greedy layer-wise training and timing of any peer's RBM."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np
from data_files import VISIBLE_TYPES, Encoded, Floats, Indices, load
from libraries import NumPy
from timing import print_report, time_training, training_parser
from units import visible_units

LEARNING_RATES = {"binary": 0.01, "softmax": 0.01, "gaussian": 0.001, "counts": 0.001}
MOMENTUM = 0.9
WEIGHT_DECAY = 2e-4
INIT_STD = 0.01


class Rbm(Protocol):
    def step(self, batch: Indices) -> None:
        """One update from these rows of the training data."""

    def parameters(self) -> tuple[Floats, Floats, Floats]:
        """The weights (visible by hidden), the visible bias and the hidden bias."""


MakeRbm = Callable[[NumPy, Encoded, int, argparse.Namespace], Rbm]


def stack_parser(description: str | None) -> argparse.ArgumentParser:
    parser = training_parser(description)
    parser.add_argument("--gibbs-steps", type=int, default=1)
    parser.add_argument("--visible", choices=VISIBLE_TYPES, default="binary")
    return parser


def time_stack(make_rbm: MakeRbm, library: NumPy, options: argparse.Namespace) -> None:
    """Train `make_rbm(library, data, hidden_units, options)` for each layer; print the report."""
    data, stages = load(options.data, options.visible), []
    for layer, hidden_units in enumerate(options.layers[1:], start=2):
        rbm = make_rbm(library, data, hidden_units, options)
        error = partial(_reconstruction_error, rbm, data)
        stages.append(time_training(rbm.step, error, len(data.rows), library, options))
        if layer < len(options.layers):
            weight, _, hidden_bias = rbm.parameters()
            data = Encoded(NumPy().sigmoid(_product(data.rows, weight) + hidden_bias))
    print_report(library, stages)


def _reconstruction_error(rbm: Rbm, data: Encoded) -> float:
    weight, visible_bias, hidden_bias = rbm.parameters()
    plain, rows = NumPy(), data.rows[:200]
    units = visible_units(plain, data.kind, data.group_size)
    units.observe(rows)
    hidden = plain.sigmoid(_product(rows, weight) + units.hidden_bias(hidden_bias))
    visible = _product(hidden, weight.T) + visible_bias
    units.reconstruct(visible)
    return float(np.square(rows - visible).sum(axis=1).mean())


def _product(rows: Floats, weight: Floats) -> Floats:
    # On one thread: OpenBLAS's workers would go on spinning against PyTorch's afterwards.
    with NumPy().threads(1):
        return rows @ weight
