"""Training and timing of any peer's sigmoid classifier."""

import argparse
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from timing import (
    Floats,
    Indices,
    load_labels,
    load_rows,
    print_report,
    stage,
    startup_seconds,
    steady_epoch,
    training_parser,
)

LEARNING_RATE = 1e-3
WEIGHT_DECAY = 1e-2
DROPOUT = 0.2  # on the inputs and on every hidden layer


class Network(Protocol):
    def step(self, batch: Indices) -> None:
        """One AdamW update from these rows of the training data."""

    def loss(self, batch: Indices) -> float:
        """The mean cross-entropy of these rows, without dropout."""


MakeNetwork = Callable[[Floats, Indices, argparse.Namespace], Network]


def network_parser(description: str | None) -> argparse.ArgumentParser:
    return training_parser(description, layers="784,500,500,2000,10", batch=128)


def dropout_mask(generator: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """Zero for a dropped unit; for the others, the factor that keeps the mean."""
    mask = generator.random(shape, dtype=np.float32)
    np.greater_equal(mask, DROPOUT, out=mask)
    mask *= 1 / (1 - DROPOUT)
    return mask


def time_network(make: MakeNetwork, options: argparse.Namespace, library: dict[str, Any]) -> None:
    """Train `make(rows, labels, options)` and print the report."""
    rows = load_rows(options.data)
    network = make(rows, load_labels(options.data), options)
    startup = startup_seconds(options)
    probe = np.arange(options.batch_size)
    loss_before = network.loss(probe)
    epoch = steady_epoch(network.step, len(rows), options)
    print_report(library, startup, [stage(epoch, loss_before, network.loss(probe))])
