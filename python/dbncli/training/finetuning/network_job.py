"""What supervised fine-tuning and autoencoding share: training a network by backpropagation."""

import math
from collections.abc import Sequence

import numpy as np

from dbncli.arrays import Array
from dbncli.encoding.codes import View
from dbncli.model.model import Record
from dbncli.model.network import NetworkLayer
from dbncli.training.learners.network import NetworkLearner, Objective
from dbncli.training.run.checkpoint import Checkpoint
from dbncli.training.run.examples import Examples
from dbncli.training.run.job import Job
from dbncli.training.run.loop import Observer, run_stage
from dbncli.training.run.plan import Plan


def random_layers(
    like: Sequence[NetworkLayer], means: Array, generator: np.random.Generator
) -> list[NetworkLayer]:
    """Draw layers of the same shapes as `like`, at Glorot's scale times 4 for the sigmoid's slope.
    Each bias centres its unit's input. `means` is the data's mean for each input, or channel."""
    layers = []
    for layer in like:
        inputs, outputs = layer.weight.shape
        weight = generator.standard_normal((inputs, outputs), np.float32)
        weight *= 4 * math.sqrt(2 / (inputs + outputs))
        bias = -(np.resize(means, inputs)[:, None] * weight).sum(axis=0).astype(np.float32)
        layers.append(layer.with_parameters(weight, bias))
        means = np.full(outputs, 0.5)
    return layers


class NetworkJob(Job):
    plan: Plan

    def _require_memory(
        self,
        layers: Sequence[NetworkLayer],
        more_weights: int = 0,
        members: int = 1,
        more_rows: int = 0,
    ) -> None:
        weights = more_weights + sum(each.weight.size for each in layers)
        states = sum(
            (len(each.ramps.columns) if each.ramps else len(each.weight))
            + len(each.bias)
            + each.sites * (len(each.bias) + 16)
            for each in layers
        )
        self._require_memory_of(
            members * (44 * weights + 10 * (self.plan.batch_size + more_rows) * states),
            "Fine-tuning",
        )

    def _held_out(self, view: View, targets: Array | None = None) -> Examples:
        rows, weights = self.split.validation, self.split.validation_data.choices.weights
        return Examples(
            self.validation_rows.held(rows).seen_as(view),
            None if targets is None else targets[rows],
            None if weights is None else weights[rows],
        )

    def _backpropagate(
        self,
        members: list[list[NetworkLayer]],
        objective: Objective,
        examples: tuple[Examples, Examples],
        threads: int,
        observer: Observer,
        checkpoint: Checkpoint,
    ) -> tuple[list[list[NetworkLayer]], Record]:
        """Train the members on the first `examples`, and validate them on the second."""
        learner = NetworkLearner(members, objective, *examples, self.plan, self.share)
        run_stage(learner, self.plan, threads, observer, checkpoint)
        if learner.best_epoch is not None:
            observer.note(f"Keeping epoch {learner.best_epoch}, the best on the held-out rows.")
        return learner.result(), self._record(checkpoint, learner.best_epoch)
