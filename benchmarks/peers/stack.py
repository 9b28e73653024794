"""Greedy layer-wise training and timing of any peer's RBM."""

import argparse
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from threadpoolctl import threadpool_limits
from timing import (
    Floats,
    Indices,
    load_rows,
    print_report,
    stage,
    startup_seconds,
    steady_epoch,
    training_parser,
)

LEARNING_RATE = 0.01
MOMENTUM = 0.9
WEIGHT_DECAY = 2e-4
INIT_STD = 0.01


class Rbm(Protocol):
    def step(self, batch: Indices) -> None:
        """One update from these rows of the training data."""

    def parameters(self) -> tuple[Floats, Floats, Floats]:
        """The weights (visible by hidden), the visible bias and the hidden bias."""


MakeRbm = Callable[[Floats, int, argparse.Namespace], Rbm]


def stack_parser(description: str | None) -> argparse.ArgumentParser:
    parser = training_parser(description, layers="784,500", batch=100)
    parser.add_argument("--gibbs-steps", type=int, default=1)
    parser.add_argument("--visible", choices=["gaussian"], help="unit variance, for one layer")
    return parser


def time_stack(make_rbm: MakeRbm, options: argparse.Namespace, library: dict[str, Any]) -> None:
    """Train `make_rbm(rows, hidden_units, options)` for each layer and print the report."""
    rows = load_rows(options.data)
    if options.visible:
        rows = (rows - rows.mean(axis=0)) / (rows.std(axis=0) + 0.01)
    startup = startup_seconds(options)
    stages = []
    for layer, hidden_units in enumerate(options.layers[1:], start=2):
        rbm = make_rbm(rows, hidden_units, options)
        error_before = _reconstruction_error(rbm, rows[:200], options)
        epoch = steady_epoch(rbm.step, len(rows), options)
        stages.append(stage(epoch, error_before, _reconstruction_error(rbm, rows[:200], options)))
        if layer < len(options.layers):
            weight, _, hidden_bias = rbm.parameters()
            rows = _mean(rows, weight, hidden_bias)
    print_report(library, startup, stages)


def learning_rate(options: argparse.Namespace) -> float:
    return LEARNING_RATE / 10 if options.visible else LEARNING_RATE


def _reconstruction_error(rbm: Rbm, rows: Floats, options: argparse.Namespace) -> float:
    weight, visible_bias, hidden_bias = rbm.parameters()
    hidden = _mean(rows, weight, hidden_bias)
    if options.visible:
        reconstruction = np.einsum("rh,vh->rv", hidden, weight) + visible_bias
    else:
        reconstruction = _mean(hidden, weight.T, visible_bias)
    return float(np.square(rows - reconstruction).sum(axis=1).mean())


def _mean(rows: Floats, weight: Floats, bias: Floats) -> Floats:
    # On one thread: OpenBLAS's workers would go on spinning against PyTorch's afterwards.
    with threadpool_limits(1, user_api="blas"):
        return 0.5 + 0.5 * np.tanh(0.5 * (rows @ weight + bias))
