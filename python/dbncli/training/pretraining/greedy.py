"""Greedy pretraining: each RBM learns to model the hidden activity of the one below it."""

import math
from dataclasses import replace

import msgspec
import numpy as np

from dbncli.architecture import Architecture
from dbncli.data.dataset import Dataset
from dbncli.data.fields.matching import with_targets
from dbncli.data.matrices import blocks
from dbncli.data.reading.read import LONG_RECORDING
from dbncli.encoding.fit import fit_encoding
from dbncli.encoding.rows import RowStore, whole
from dbncli.errors import InputError
from dbncli.generative.scoring import with_score_offset
from dbncli.generative.streams import Stream
from dbncli.model.file import layer_arrays, read_stack
from dbncli.model.layer import Layer, base_bias
from dbncli.model.layer_spec import layer_specs
from dbncli.model.model import Model
from dbncli.model.network import native_network
from dbncli.model.task_choice import classes_if_any
from dbncli.settings.training import EncodingSettings, PerLayer, RunSettings
from dbncli.system import storage
from dbncli.system.native import core
from dbncli.training.defaults.layers import for_stack
from dbncli.training.learners.denoising import DenoisingLearner
from dbncli.training.learners.rbm import RbmLearner
from dbncli.training.pretraining import continuation
from dbncli.training.pretraining.first_weights import mirror_image, random_layer
from dbncli.training.pretraining.joint_labels import JointLabels
from dbncli.training.run.checkpoint import Checkpoint
from dbncli.training.run.examples import MONITORED_ROWS, monitored
from dbncli.training.run.job import Job, stack_fingerprints
from dbncli.training.run.loop import Observer, run_stage
from dbncli.training.run.ranks import Ranks
from dbncli.training.splits.holdout import Validation
from dbncli.training.splits.split import split_rows


class Pretraining(Job):
    def __init__(
        self,
        data: Dataset,
        architecture: Architecture,
        start: EncodingSettings | Model,
        settings: PerLayer,
        validation: Validation,
        run: RunSettings,
        ranks: Ranks = Ranks(),  # noqa: B008
    ) -> None:
        """`start` is how to encode the data for a new model, or a model to train further."""
        notes: list[str] = []
        hidden, self.start = architecture.hidden, start if isinstance(start, Model) else None
        if isinstance(start, Model):
            data, encoding = start.with_targets(data), start.encoding
            architecture = continuation.checked(start, architecture)
            given = continuation.layer_settings(start, hidden, settings)
        else:
            given = settings.layer_settings(len(hidden))
            # A real-valued code gives numbers back to more digits than a bin has. And without
            # backpropagation, labels are learnt more surely from Gaussian units.
            may_bin = architecture.code == "binary" and not architecture.joint_labels
            convolved = bool(architecture.filters)
            encoding = fit_encoding(data, start, convolved, notes.append, may_bin)
            data = with_targets(data, encoding.schema.targets)
        inputs = len(encoding.schema.inputs)
        self._opening_notes = (
            list(continuation.dropped_parts(start)) if isinstance(start, Model) else []
        )
        if inputs == 1 and len(data) >= LONG_RECORDING and not encoding.preparation.windows:
            self._opening_notes.append(
                "If that one column is a recording, cut it into rows with --window."
            )
        if architecture.inputs not in (None, inputs, len(encoding.schema.used)):
            raise InputError(
                f"--layers starts with {architecture.inputs:,}, but {data.name} has {inputs:,} "
                f"columns of input. Start it with {inputs} or auto"
                + (", or add --transpose." if architecture.inputs == len(data) else ".")
            )
        self.specs = specs = layer_specs(architecture, encoding)
        self._opening_notes += [
            f"Layer {number} ({each.filters}) turns {each.image} into {each.output}."
            for number, spec in enumerate(specs, 1)
            if (each := spec.convolution)
        ]
        rows = encoding.apply(data, check_scale=self.start is not None)
        split = split_rows(data, rows, np.arange(len(data)), classes_if_any(data, rows), validation)
        super().__init__(data, encoding, rows, split, run, ranks)
        self.remarks[:0] = filter(None, [encoding.describe_left_out(), *notes])
        self.settings = for_stack(given, len(split.training), specs, architecture, encoding)
        self.plans = [self._plan(number, each) for number, each in enumerate(self.settings, 1)]
        for index, chosen in enumerate(self.settings):
            specs[index] = specs[index].as_autoencoder(chosen.method == "autoencoder")
        self._joint: JointLabels | None = None
        sources = stack_fingerprints(self.start) if self.start else {}
        if architecture.joint_labels:
            self._joint = joint = JointLabels(
                data,
                rows,
                self.start.labels if self.start else None,
                self.share,
                self.remarks.append,
            )
            specs[-1] = specs[-1].with_labels(joint.count)
            self.plans[-1] = joint.labelled_only(self.plans[-1])
            self._opening_notes.append(joint.describe())
            sources["labels"] = joint.fingerprint()
        self._require_memory(ranks)
        values = [each.recorded() for each in self.settings]
        self.recipe = self._recipe(
            {"layers": [inputs, *map(str, architecture.filters), *architecture.dense]}
            | {"code": architecture.code}
            | {"joint_labels": architecture.joint_labels}
            | {name: [each[name] for each in values] for name in values[0]},
            **sources,
        )

    def describe(self) -> str:
        return f"{self.encoding.describe()}; {self._describe_split()}."

    def _train(self, threads: int, observer: Observer, checkpoint: Checkpoint) -> Model:
        for note in self._opening_notes:
            observer.note(note)
        rows = self.share.hold(self.rows)
        specs = self.specs
        held_out = self.validation_rows.values(watched := monitored(self.split.validation, specs))
        stack = read_stack(checkpoint.results, specs, str(checkpoint.path))
        for index, (settings, plan) in enumerate(zip(self.settings, self.plans, strict=True)):
            if index > 0:
                density = settings.chains and self.settings[index - 1].chains
                seed = self.share.ranks.own_seed(self.seed) + index if density else None
                rows = _activity(stack[index - 1], rows, seed, threads)
                below = native_network([stack[index - 1].upwards()])
                held_out = below.predict(whole(held_out), threads)
            if index < len(stack):
                continue
            if self._joint and specs[index].labels:
                rows = self._joint.beside(rows)
                held_out = self._joint.beside_held_out(
                    held_out, self.split.validation_data, watched
                )
            layer = self._initial_layer(stack, rows)
            kind = DenoisingLearner if layer.spec.autoencoder else RbmLearner
            learner = kind(layer, rows, held_out, settings, plan, self.share)
            run_stage(learner, plan, threads, observer, checkpoint)
            stack.append(learner.layer())
            del learner
            if len(stack) < len(specs):
                checkpoint.end_stage(layer_arrays(stack))
        pretrained = replace(self.start, network=None).records if self.start else []
        earlier = [msgspec.structs.replace(record, earlier=[]) for record in pretrained]
        record = msgspec.structs.replace(self._record(checkpoint), earlier=earlier)
        labels = self._joint.labels if self._joint else None
        model = Model(self.encoding, stack, record, labels=labels)
        epochs = sum(plan.epochs for plan in self.plans)
        return with_score_offset(model, epochs * record.rows, threads)

    def _require_memory(self, ranks: Ranks) -> None:
        whole_stack = 8 * sum(math.prod(spec.weight_shape) for spec in self.specs)
        watched = min(MONITORED_ROWS, max(len(self.split.training), len(self.split.validation)))
        layers = zip(self.specs, self.settings, strict=True)
        for spec, each in sorted(layers, key=lambda layer: -layer[0].connections):
            states = ranks.part_of(each.batch_size + each.chains * each.temperatures)
            below, above = spec.weight_shape
            needed, name = 24 * below * above, f"A layer of {below:,} by {above:,} units"
            if convolution := spec.convolution:
                needed += 8 * (states + 4) * convolution.sites * max(64, above)
                needed += 32 * (states + 16) * spec.visible_units
                name = f"With this --shape and --batch-size, {convolution.filters}"
            else:
                needed += 16 * (states + watched) * (below + above)
            self._require_memory_of(whole_stack + needed, name)

    def _initial_layer(self, below: list[Layer], rows: RowStore) -> Layer:
        index = len(below)
        plan, spec, settings = self.plans[index], self.specs[index], self.settings[index]
        mean = self.share.mean(rows, plan.weighted_rows(plan.generator(0)))
        tied = np.resize(by_channel := spec.by_channel(mean), len(mean))
        base = base_bias(tied, len(self.split.training), spec.visible)[: len(by_channel)]
        if self.start and index < len(self.start.stack):
            layer = continuation.retied(self.start.stack[index], spec)
            return (
                replace(layer, base_bias=base) if plan.epochs or layer.base_bias is None else layer
            )
        layer = random_layer(spec, base, settings, plan.generator(0))
        return mirror_image(below[-1], layer) if settings.init == "tied" else layer


def _activity(layer: Layer, rows: RowStore, seed: int | None, threads: int) -> RowStore:
    """Compute the next layer's data: this layer's hidden means, rows by hidden units.
    They will only be sampled from, so a byte each is enough.
    With a seed, grey inputs are sampled first, as they are when the likelihood is measured."""
    stored = storage.empty((len(rows), layer.spec.outputs), np.uint8)
    network, rbm = native_network([layer.upwards()]), layer.rbm()
    cuts = blocks(len(rows), max(layer.spec.inputs, layer.spec.outputs))
    for step, block in enumerate(cuts):
        visible = rows.take(block)
        if seed is not None:
            key = (seed % 2**32, Stream.ACTIVITY, step)
            visible = whole(core.observe(rbm, visible, key, threads))
        means = network.predict(visible, threads)
        means *= 255
        stored[block] = np.rint(means, out=means)
    return RowStore(stored, len(stored), layer.spec.outputs, scale=1 / 255)
