"""Greedy pretraining: each RBM learns to model the hidden activity of the one below it."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import msgspec
import numpy as np

from dbncli.arrays import Floats
from dbncli.data import storage
from dbncli.data.dataset import Dataset
from dbncli.data.matrices import blocks
from dbncli.data.rows import RowStore, whole
from dbncli.encoding.fit import fit_encoding
from dbncli.errors import InputError
from dbncli.generative.streams import Stream
from dbncli.machine import require_memory
from dbncli.model import Layer, Model, base_bias, units_of_type
from dbncli.model_file import layer_arrays, read_stack
from dbncli.native import core
from dbncli.settings import Architecture, EncodingSettings, RunSettings, per_layer
from dbncli.tasks import has_classes, label_texts
from dbncli.training import continuation, defaults
from dbncli.training.checkpoint import Checkpoint
from dbncli.training.job import Job, stack_fingerprints
from dbncli.training.loop import Observer, run_stage
from dbncli.training.ranks import Ranks
from dbncli.training.rbm_learner import RbmLearner, monitored
from dbncli.training.split import Validation, split_rows


class Pretraining(Job):
    def __init__(
        self,
        data: Dataset,
        architecture: Architecture,
        start: EncodingSettings | Model,
        settings: Mapping[str, Sequence[Any]],
        validation: Validation,
        run: RunSettings,
        ranks: Ranks = Ranks(),  # noqa: B008
    ) -> None:
        """`start` is how to encode the data for a new model, or a model to train further.
        `settings` has the fields of LayerSettings, each with one value or one for each layer."""
        self.hidden, self.start = architecture.hidden, start if isinstance(start, Model) else None
        if isinstance(start, Model):
            data, encoding = start.with_targets(data), start.encoding
            given = continuation.layer_settings(start, self.hidden, settings)
        else:
            given, encoding = per_layer(settings, len(self.hidden)), fit_encoding(data, start)
        inputs = len(encoding.layout.inputs)
        self._one_column = inputs == 1 and len(data) >= 1000 and not encoding.preparation.windows
        if architecture.inputs not in (None, inputs, len(encoding.used_columns())):
            raise InputError(
                f"--layers starts with {architecture.inputs:,}, but {data.name} has {inputs:,} "
                f"columns of input. Start it with {inputs} or auto"
                + (", or add --transpose." if architecture.inputs == len(data) else ".")
            )
        classes = label_texts(data)[1] if has_classes(data) else None
        rows = encoding.apply(data, check_scale=self.start is not None)
        split = split_rows(data, rows, np.arange(len(data)), classes, validation)
        super().__init__(data, encoding, rows, split, run, ranks)
        self.runs = [encoding.runs(), *([("binary", units)] for units in self.hidden[:-1])]
        self.settings = defaults.for_stack(given, len(split.training), self.hidden, encoding)
        self.plans = [self._plan(number, each) for number, each in enumerate(self.settings, 1)]
        sizes = list(itertools.pairwise([self.rows.units, *self.hidden]))
        whole_stack = 8 * sum(below * above for below, above in sizes)
        layers = zip(sizes, self.settings, strict=True)
        for (below, above), each in sorted(layers, key=lambda layer: -math.prod(layer[0])):
            states = (each.batch_size or 0) + (each.chains or 0) * (each.temperatures or 1)
            needed = 24 * below * above + 16 * (ranks.part_of(states) + 500) * (below + above)
            require_memory(whole_stack + needed, f"A layer of {below:,} by {above:,} units")
        values = [asdict(each) for each in self.settings]
        self.recipe = self._recipe(
            {"layers": [inputs, *self.hidden]}
            | {name: [each[name] for each in values] for name in values[0]},
            **(stack_fingerprints(self.start) if self.start else {}),
        )

    def _train(self, threads: int, observer: Observer, checkpoint: Checkpoint) -> Model:
        observer.note(f"{self.encoding.describe()}; {self._describe_split()}.")
        for note in filter(None, [self.encoding.describe_left_out(), *self._notes()]):
            observer.note(note)
        if self._one_column:
            observer.note("If that one column is a recording, cut it into rows with --window.")
        if self.start and self.start.network:
            observer.note("The fine-tuned network is dropped: run `dbn finetune` again afterwards.")
        rows = self.share.hold(self.rows)
        held_out = whole(self.validation_rows.values(monitored(self.split.validation)))
        stack = read_stack(checkpoint.results, self.runs[0], str(checkpoint.path))
        for index, (settings, plan) in enumerate(zip(self.settings, self.plans, strict=True)):
            if index > 0:
                density = "cd" not in (settings.method, self.settings[index - 1].method)
                seed = self.share.ranks.own_seed(self.seed) + index if density else None
                rows = _activity(stack[index - 1], rows, seed, threads)
                held_out = whole(stack[index - 1].rbm().hidden_means(held_out, threads))
            if index < len(stack):
                continue
            layer = self._initial_layer(stack, rows)
            learner = RbmLearner(layer, rows, held_out, settings, plan, self.share)
            run_stage(learner, plan, threads, observer, checkpoint)
            stack.append(learner.result())
            del learner
            if len(stack) < len(self.hidden):
                checkpoint.end_stage(layer_arrays(stack))
        pretrained = replace(self.start, network=None).records if self.start else []
        earlier = [msgspec.structs.replace(record, earlier=[]) for record in pretrained]
        record = msgspec.structs.replace(self._record(checkpoint), earlier=earlier)
        return Model(self.encoding, stack, record)

    def _initial_layer(self, below: list[Layer], rows: RowStore) -> Layer:
        """Small weights, and visible biases that already give each unit its mean in the data."""
        index = len(below)
        plan, runs, units = self.plans[index], self.runs[index], self.hidden[index]
        generator = plan.generator(0)
        weight = generator.standard_normal((rows.units, units), np.float32)
        weight *= self.settings[index].init_std
        mean = self.share.mean(rows, plan.weighted_rows(generator))
        bias = base_bias(mean, len(self.split.training), runs)
        if self.start and index < len(self.start.stack):
            layer = self.start.stack[index]
            return (
                replace(layer, base_bias=bias) if plan.epochs or layer.base_bias is None else layer
            )
        if self.settings[index].init == "tied":
            return _mirror_image(below[-1], weight, bias)
        gaussian = units_of_type(runs, "gaussian").any()
        log_variance = np.zeros(rows.units, np.float32) if gaussian else None
        return Layer(weight, bias, np.zeros(units, np.float32), log_variance, bias, runs)


def _mirror_image(below: Layer, weight: Floats, base: Floats) -> Layer:
    """The same RBM upside down gives its hidden units the prior that they already had, so the stack
    starts out as likely as that layer alone (Hinton et al., 2006). Spare units start out off."""
    hidden_bias = np.full(weight.shape[1], -4, np.float32)
    mirrored = slice(len(below.visible_bias))
    weight[:, mirrored], hidden_bias[mirrored] = below.weight.T, below.visible_bias
    return Layer(weight, below.hidden_bias, hidden_bias, base_bias=base)


def _activity(layer: Layer, rows: RowStore, seed: int | None, threads: int) -> RowStore:
    """Every row's hidden means. They will only be sampled from, so a byte each is enough.
    With a seed, grey inputs are sampled first, as they are when the likelihood is measured."""
    stored = storage.empty((len(rows), len(layer.hidden_bias)), np.uint8)
    network, rbm = core.Network([layer.upwards()], "sigmoid"), layer.rbm()
    sampled = seed is not None
    for step, block in enumerate(
        blocks(len(rows), max(layer.weight.shape), 8 if sampled else threads)
    ):
        visible = rows.take(block)
        if seed is not None:
            visible = whole(
                core.observe(rbm, visible, (seed % 2**32, Stream.ACTIVITY, step), threads)
            )
        means = network.predict(visible, threads)
        means *= 255
        stored[block] = np.rint(means, out=means)
    return RowStore(stored, len(stored), len(layer.hidden_bias), scale=1 / 255)
