"""Greedy pretraining: each RBM learns to model the hidden activity of the one below it."""

import itertools
import tempfile
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from dbncli.arrays import Array, RowNumbers, Runs
from dbncli.data.dataset import Dataset
from dbncli.data.matrices import blocks
from dbncli.data.rows import MEMORY_BUDGET, RowStore, whole
from dbncli.encoding.fit import fit_encoding
from dbncli.errors import InputError
from dbncli.machine import require_memory
from dbncli.model import Figures, Layer, Model, units_of_type
from dbncli.native import core
from dbncli.settings import Architecture, EncodingSettings, LayerSettings, RunSettings
from dbncli.tasks import has_classes, label_texts
from dbncli.training import defaults
from dbncli.training.job import Job
from dbncli.training.loop import Observer, run_stage
from dbncli.training.plan import Plan
from dbncli.training.split import Validation, split_rows

_MONITORED_ROWS = 500


class Pretraining(Job):
    def __init__(
        self,
        data: Dataset,
        architecture: Architecture,
        columns: EncodingSettings,
        settings: Sequence[LayerSettings],
        validation: Validation,
        run: RunSettings,
    ) -> None:
        encoding = fit_encoding(data, columns)
        inputs = len(encoding.layout.inputs)
        if architecture.inputs not in (None, inputs, len(encoding.used_columns())):
            raise InputError(
                f"--layers starts with {architecture.inputs:,}, but {data.name} has {inputs:,} "
                f"columns of input. Start it with {inputs} or auto"
                + (", or add --transpose." if architecture.inputs == len(data) else ".")
            )
        classes = label_texts(data)[1] if has_classes(data) else None
        split = split_rows(data, np.arange(len(data)), classes, validation)
        super().__init__(data, encoding, split, run, fitted_here=True)
        self.hidden = architecture.hidden
        self.runs = [encoding.runs(), *([("binary", units)] for units in self.hidden[:-1])]
        self.settings = [
            defaults.for_layer(given, len(split.training), runs, units, encoding)
            for given, runs, units in zip(settings, self.runs, self.hidden, strict=True)
        ]
        self.plans = [self._plan(number, each) for number, each in enumerate(self.settings, 1)]
        sizes = [self.rows.units, *self.hidden]
        for (below, above), plan in zip(itertools.pairwise(sizes), self.plans, strict=True):
            needed = 20 * below * above + 16 * plan.batch_size * (below + above)
            require_memory(needed, f"A layer of {below:,} by {above:,} units")
        per_layer = [asdict(each) for each in self.settings]
        self.recipe = self._recipe(
            {"layers": [inputs, *self.hidden]}
            | {name: [each[name] for each in per_layer] for name in per_layer[0]}
        )

    def run(self, threads: int, observer: Observer) -> Model:
        observer.note(f"{self.encoding.describe()}; {self._describe_split()}.")
        for note in filter(None, [self.encoding.describe_left_out(), *self.rows.notes]):
            observer.note(note)
        rows = self.rows
        held_out = whole(self.validation_rows.values(_spread(self.split.validation)))
        stack: list[Layer] = []
        history: list[Figures] = []
        stages = zip(self.runs, self.hidden, self.settings, self.plans, strict=True)
        for runs, units, settings, plan in stages:
            layer = _initial_layer(rows, runs, units, settings, plan)
            rbm = layer.rbm()
            learner = _RbmLearner(rbm, rows, held_out, units, settings, plan)
            history += run_stage(learner, plan, threads, observer)
            log_variance = None if layer.log_variance is None else rbm.log_variance()
            stack.append(Layer(*rbm.parameters(), log_variance, runs))
            if len(stack) < len(self.hidden):
                rows = _activity(stack[-1], rows, threads)
                held_out = whole(rbm.hidden_means(held_out, threads))
        return Model(self.encoding, stack, self._record(history))


def _initial_layer(
    rows: RowStore, runs: Runs, units: int, settings: LayerSettings, plan: Plan
) -> Layer:
    """Small weights, and visible biases that already give each unit its mean in the data."""
    binary, gaussian = units_of_type(runs, "binary"), units_of_type(runs, "gaussian")
    mean = rows.mean(plan.rows)
    rate = (np.abs(mean) * len(plan.rows) + 0.5) / (len(plan.rows) + 1)  # never quite 0 or 1
    bias = np.where(gaussian, mean, np.log(rate) - np.log1p(-rate * binary))
    weight = plan.generator(0).standard_normal((rows.units, units), np.float32)
    weight *= settings.init_std
    log_variance = np.zeros(rows.units, np.float32) if gaussian.any() else None
    return Layer(weight, bias.astype(np.float32), np.zeros(units, np.float32), log_variance, runs)


def _activity(layer: Layer, rows: RowStore, threads: int) -> RowStore:
    """Every row's hidden means. They will only be sampled from, so a byte each is enough."""
    shape = (len(rows), len(layer.hidden_bias))
    stored: Array
    if shape[0] * shape[1] <= MEMORY_BUDGET:
        stored = np.empty(shape, np.uint8)
    else:
        with tempfile.TemporaryFile() as file:
            stored = np.memmap(file, np.uint8, "w+", shape=shape)
    network = core.Network([layer.upwards()], "sigmoid")
    for block in blocks(len(rows), max(layer.weight.shape), threads):
        means = network.predict(rows.take(block), threads)
        means *= 255
        stored[block] = np.rint(means, out=means)
    return RowStore(stored, *shape, scale=1 / 255)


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
            centering=settings.centering == "on",
            seed=plan.seed,
            layer=plan.layer or 0,
        )
        self.inputs, self._units = rows.units, units
        self._untrained = self._reconstruct(self._seen, 1)["reconstruction_cross_entropy"]
        products = 3 + 2 * settings.gibbs_steps
        # Stepping the weights costs about as much as 40 rows of one product.
        self.work_per_update = float(rows.units * units * (products * plan.batch_size + 40))

    def train(self, rows: RowNumbers, first_step: int, rates: Array, threads: int) -> None:
        self._rule.train(self._rows.take(rows), self._plan.batch_size, first_step, rates, threads)

    def healthy(self) -> bool:
        return self._rbm.finite()

    def wrecked(self, threads: int) -> bool:
        figures = self._reconstruct(self._seen, threads)
        worsening = figures["reconstruction_cross_entropy"] - self._untrained
        stuck = figures["dead_units"] + figures["saturated_units"] == self._units > 2
        return worsening > self.inputs / 20 + (0 if stuck else abs(self._untrained) + self.inputs)

    def measure(self, epoch: int, threads: int) -> Figures:
        if not len(self._held_out):
            return {**self._reconstruct(self._seen, threads), "free_energy_gap": None}
        # Held-out rows less likely than training rows, by a growing gap, mean overfitting.
        held_out, seen = (
            self._rbm.free_energy(rows, threads) for rows in (self._held_out, self._seen)
        )
        gap = float(held_out.mean() - seen.mean())
        return {**self._reconstruct(self._held_out, threads), "free_energy_gap": gap}

    def _reconstruct(self, rows: core.Rows, threads: int) -> dict[str, float]:
        hidden = self._rbm.hidden_means(rows, threads)
        cross_entropy, _ = self._rbm.reconstruction_errors(whole(hidden), rows, threads)
        return {
            "reconstruction_cross_entropy": float(cross_entropy.mean()),
            "hidden_activity": float(hidden.mean()),
            "dead_units": int((hidden.max(axis=0) < 0.01).sum()),
            "saturated_units": int((hidden.min(axis=0) > 0.99).sum()),
        }
