"""What the two uses of backpropagation share: the way from first weights to a finished network."""

import math
from collections.abc import Sequence

import numpy as np

from dbncli.arrays import Array
from dbncli.model.layer import Dense, Form
from dbncli.model.model import Record
from dbncli.system.machine import require_memory
from dbncli.training.learners.network import NetworkLearner, Objective
from dbncli.training.run.checkpoint import Checkpoint
from dbncli.training.run.examples import Examples
from dbncli.training.run.job import Job
from dbncli.training.run.loop import Observer, run_stage
from dbncli.training.run.plan import Plan


def random_layers(
    like: Sequence[Dense], means: Array, generator: np.random.Generator
) -> list[Dense]:
    """Glorot's scale, times 4 for the sigmoid's slope. The bias centres each unit, given the
    means of the inputs, or of their channels."""
    layers = []
    for inputs, outputs in (weight.shape for weight, _ in like):
        weight = generator.standard_normal((inputs, outputs), np.float32)
        weight *= 4 * math.sqrt(2 / (inputs + outputs))
        layers.append(
            (weight, -(np.resize(means, inputs)[:, None] * weight).sum(axis=0).astype(np.float32))
        )
        means = np.full(outputs, 0.5)
    return layers


class NetworkJob(Job):
    plan: Plan

    def _require_memory(
        self, layers: Sequence[Dense], forms: Sequence[Form], more: int = 0
    ) -> None:
        """For these layers, and so many weights more."""
        weights = more + sum(weight.size for weight, _ in layers)
        states = sum(sum(weight.shape) for weight, _ in layers)
        states += sum(
            form.sites * (len(bias) + 80) for form, (_, bias) in zip(forms, layers, strict=False)
        )
        require_memory(40 * weights + 6 * self.plan.batch_size * states, "Fine-tuning")

    def _held_out(self, targets: Array | None = None) -> Examples:
        rows, weights = self.split.validation, self.split.validation_data.choices.weights
        return Examples(
            self.validation_rows.held(rows),
            None if targets is None else targets[rows],
            None if weights is None else weights[rows],
        )

    def _backpropagate(
        self,
        layers: list[Dense],
        objective: Objective,
        examples: tuple[Examples, Examples],
        threads: int,
        observer: Observer,
        checkpoint: Checkpoint,
    ) -> tuple[list[Dense], Record]:
        """`examples` are those to train on, and those held out."""
        learner = NetworkLearner(layers, objective, *examples, self.plan, self.share)
        run_stage(learner, self.plan, threads, observer, checkpoint)
        if learner.best_epoch is not None:
            observer.note(f"Keeping epoch {learner.best_epoch}, the best on the held-out rows.")
        return learner.result(), self._record(checkpoint, learner.best_epoch)
