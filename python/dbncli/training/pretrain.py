"""Greedy pretraining: each RBM learns to model the hidden activity of the one below it."""

import itertools
import tempfile
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from dbncli.arrays import Array, Runs
from dbncli.data.dataset import Dataset
from dbncli.data.matrices import blocks
from dbncli.data.rows import MEMORY_BUDGET, RowStore, whole
from dbncli.encoding.fit import fit_encoding
from dbncli.errors import InputError
from dbncli.machine import require_memory
from dbncli.model import Figures, Layer, Model, base_bias, units_of_type
from dbncli.native import core
from dbncli.settings import Architecture, EncodingSettings, LayerSettings, RunSettings
from dbncli.tasks import has_classes, label_texts
from dbncli.training import defaults
from dbncli.training.job import Job
from dbncli.training.loop import Observer, run_stage
from dbncli.training.plan import Plan
from dbncli.training.rbm_learner import RbmLearner, monitored
from dbncli.training.split import Validation, split_rows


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
        self.settings = defaults.for_stack(settings, len(split.training), self.hidden, encoding)
        self.plans = [self._plan(number, each) for number, each in enumerate(self.settings, 1)]
        sizes = [self.rows.units, *self.hidden]
        for (below, above), each in zip(itertools.pairwise(sizes), self.settings, strict=True):
            states = (each.batch_size or 0) + (each.chains or 0) * (each.temperatures or 1)
            needed = 20 * below * above + 16 * states * (below + above)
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
        held_out = whole(self.validation_rows.values(monitored(self.split.validation)))
        stack: list[Layer] = []
        history: list[Figures] = []
        stages = zip(self.runs, self.hidden, self.settings, self.plans, strict=True)
        for runs, units, settings, plan in stages:
            learner = RbmLearner(
                _initial_layer(rows, runs, units, settings, plan), rows, held_out, settings, plan
            )
            history += run_stage(learner, plan, threads, observer)
            stack.append(learner.result())
            if len(stack) < len(self.hidden):
                rows = _activity(stack[-1], rows, threads)
                held_out = whole(stack[-1].rbm().hidden_means(held_out, threads))
        return Model(self.encoding, stack, self._record(history))


def _initial_layer(
    rows: RowStore, runs: Runs, units: int, settings: LayerSettings, plan: Plan
) -> Layer:
    """Small weights, and visible biases that already give each unit its mean in the data."""
    generator = plan.generator(0)
    weight = generator.standard_normal((rows.units, units), np.float32)
    weight *= settings.init_std
    bias = base_bias(rows.mean(plan.weighted_rows(generator)), len(plan.rows), runs)
    gaussian = units_of_type(runs, "gaussian").any()
    log_variance = np.zeros(rows.units, np.float32) if gaussian else None
    return Layer(weight, bias, np.zeros(units, np.float32), log_variance, bias, runs)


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
