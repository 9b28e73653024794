"""Greedy pretraining: each RBM learns to model the hidden activity of the one below it."""

import itertools
import tempfile
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.data.dataset import Dataset
from dbncli.data.encoding import Encoding
from dbncli.data.rows import RowStore, blocks, whole
from dbncli.errors import InputError
from dbncli.machine import require_memory
from dbncli.model import Figures, Layer, Model
from dbncli.native import core
from dbncli.settings import Architecture, LayerSettings, RunSettings
from dbncli.training import defaults
from dbncli.training.job import Job
from dbncli.training.loop import Observer, run_stage
from dbncli.training.plan import Plan
from dbncli.training.split import Validation

_MONITORED_ROWS = 500
_ACTIVITY_BUDGET = 256 << 20  # bytes; a layer's activity beyond it goes to a temporary file


class Pretraining(Job):
    def __init__(
        self,
        data: Dataset,
        architecture: Architecture,
        settings: Sequence[LayerSettings],
        validation: Validation,
        run: RunSettings,
    ) -> None:
        if architecture.inputs not in (None, data.columns):
            raise InputError(
                f"--layers starts with {architecture.inputs:,}, but {data.name} has "
                f"{data.columns:,} columns. Start it with {data.columns} or auto."
            )
        super().__init__(data, Encoding.fit(data), validation, run)
        self.hidden = architecture.hidden
        self.settings = [defaults.for_layer(given, len(self.split.training)) for given in settings]
        self.plans = [self._plan(number, each) for number, each in enumerate(self.settings, 1)]
        sizes = [self.rows.units, *self.hidden]
        for (below, above), plan in zip(itertools.pairwise(sizes), self.plans, strict=True):
            needed = 20 * below * above + 16 * plan.batch_size * (below + above)
            require_memory(needed, f"A layer of {below:,} by {above:,} units")
        per_layer = [asdict(each) for each in self.settings]
        self.recipe = self._recipe(
            {"layers": [data.columns, *self.hidden]}
            | {name: [each[name] for each in per_layer] for name in per_layer[0]}
        )

    def run(self, threads: int, observer: Observer) -> Model:
        observer.note(f"{self.encoding.describe()}; {self._describe_split()}.")
        rows = self.rows
        held_out = whole(self.validation_rows.values(_spread(self.split.validation)))
        stack: list[Layer] = []
        history: list[Figures] = []
        for units, settings, plan in zip(self.hidden, self.settings, self.plans, strict=True):
            rbm = _initial_layer(rows, units, settings, plan).rbm()
            learner = _RbmLearner(rbm, rows, held_out, units, settings, plan)
            history += run_stage(learner, plan, threads, observer)
            stack.append(Layer(*rbm.parameters()))
            if len(stack) < len(self.hidden):
                rows = _activity(stack[-1], rows, threads)
                held_out = whole(rbm.hidden_means(held_out, threads))
        return Model(self.encoding, stack, self._record(history))


def _initial_layer(rows: RowStore, units: int, settings: LayerSettings, plan: Plan) -> Layer:
    """Small weights, and visible biases that already give each unit its rate in the data."""
    count = len(plan.rows)
    rate = (rows.mean(plan.rows) * count + 0.5) / (count + 1)
    weight = plan.generator(0).standard_normal((rows.units, units), np.float32)
    weight *= settings.init_std
    return Layer(weight, np.log(rate / (1 - rate)).astype(np.float32), np.zeros(units, np.float32))


def _activity(layer: Layer, rows: RowStore, threads: int) -> RowStore:
    """Every row's hidden means. They will only be sampled from, so a byte each is enough."""
    shape = (len(rows), len(layer.hidden_bias))
    stored: Array
    if shape[0] * shape[1] <= _ACTIVITY_BUDGET:
        stored = np.empty(shape, np.uint8)
    else:
        with tempfile.TemporaryFile() as file:
            stored = np.memmap(file, np.uint8, "w+", shape=shape)
    network = core.Network([(layer.weight, layer.hidden_bias)], "sigmoid")
    for block in blocks(*shape, threads):
        means = network.predict(rows.take(block), threads)
        means *= 255
        stored[block] = np.rint(means, out=means)
    return RowStore(stored, 1 / 255)


def _spread(rows: RowNumbers) -> RowNumbers:
    """The rows to monitor: a fixed sample from all over the file."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:_MONITORED_ROWS])


class _RbmLearner:
    def __init__(
        self,
        rbm: core.Rbm,
        rows: RowStore,
        held_out: core.Rows,
        units: int,
        settings: LayerSettings,
        plan: Plan,
    ) -> None:
        self._rbm, self._rows, self._plan = rbm, rows, plan
        self._seen, self._held_out = rows.take(_spread(plan.rows)), held_out
        self._rule = core.ContrastiveDivergence(
            rbm,
            gibbs_steps=settings.gibbs_steps,
            momentum=settings.momentum,
            weight_decay=settings.weight_decay,
            sparsity_target=settings.sparsity_target,
            sparsity_cost=settings.sparsity_cost or 0,
            seed=plan.seed,
            layer=plan.layer or 0,
        )
        products = 3 + 2 * settings.gibbs_steps
        # Stepping the weights costs about as much as 40 rows of one product.
        self.work_per_update = float(rows.units * units * (products * plan.batch_size + 40))

    def train(self, rows: RowNumbers, first_step: int, rates: Array, threads: int) -> None:
        self._rule.train(self._rows.take(rows), self._plan.batch_size, first_step, rates, threads)

    def healthy(self) -> bool:
        return self._rbm.finite()

    def measure(self, epoch: int, threads: int) -> Figures:
        rbm = self._rbm
        rows = self._held_out if len(self._held_out) else self._seen
        hidden = rbm.hidden_means(rows, threads)
        cross_entropy, _ = rbm.reconstruction_errors(whole(hidden), rows, threads)
        # Held-out rows less likely than training rows, by a growing gap, mean overfitting.
        gap = None
        if len(self._held_out):
            energies = [rbm.free_energy(each, threads).mean() for each in (rows, self._seen)]
            gap = float(energies[0] - energies[1])
        return {
            "reconstruction_cross_entropy": float(cross_entropy.mean()),
            "free_energy_gap": gap,
            "hidden_activity": float(hidden.mean()),
            "dead_units": int((hidden.max(axis=0) < 0.01).sum()),
            "saturated_units": int((hidden.min(axis=0) > 0.99).sum()),
        }
