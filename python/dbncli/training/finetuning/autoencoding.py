"""A deep autoencoder: the stack is unrolled, and learns to give back its input."""

from dataclasses import replace

import numpy as np

from dbncli.data.dataset import Dataset
from dbncli.data.schema import Targets
from dbncli.inference.reconstruction import fit_pca
from dbncli.model.layer import base_bias
from dbncli.model.model import Model, Network
from dbncli.model.task_choice import classes_if_any
from dbncli.model.tasks import Reconstruction
from dbncli.settings.training import FinetuneSettings, RunSettings
from dbncli.training.defaults import finetuning as defaults
from dbncli.training.finetuning.network_job import NetworkJob, random_layers
from dbncli.training.learners.network import Objective
from dbncli.training.run.checkpoint import Checkpoint
from dbncli.training.run.examples import Examples
from dbncli.training.run.job import stack_fingerprints
from dbncli.training.run.loop import Observer
from dbncli.training.run.ranks import Ranks
from dbncli.training.splits.holdout import Validation
from dbncli.training.splits.split import split_rows


class Autoencoding(NetworkJob):
    def __init__(
        self,
        model: Model,
        data: Dataset,
        settings: FinetuneSettings,
        validation: Validation,
        run: RunSettings,
        ranks: Ranks = Ranks(),  # noqa: B008
    ) -> None:
        model.require_dense("--task autoencode")
        self.model, (data, rows) = model, model.accept(data)
        split = split_rows(data, rows, np.arange(len(data)), classes_if_any(data, rows), validation)
        super().__init__(data, model.encoding, rows, split, run, ranks)
        self.settings = defaults.for_autoencoding(settings, len(split.training), model.unbinned)
        self.plan = self._plan(None, self.settings)
        self._require_memory(model.unbinned.unrolled())
        self.recipe = self._recipe(self.settings.recorded(settings), **stack_fingerprints(model))

    def describe(self) -> str:
        return f"Reconstructing through {self.model.sizes[-1]:,} units; {self._describe_split()}."

    def _train(self, threads: int, observer: Observer, checkpoint: Checkpoint) -> Model:
        model, unbinned = self.model, self.model.unbinned
        visible, all_rows = unbinned.encoding.unit_groups(), self.rows.seen_as("unbinned")
        pca = fit_pca(all_rows, self.split.training, model.sizes[-1])
        rows, layers = self.share.hold(all_rows), unbinned.unrolled()
        if self.settings.from_scratch:
            means = self.share.mean(rows, self.share.rows)
            *layers, last = random_layers(layers, means, self.plan.generator(0))
            bias = base_bias(means, len(self.split.training), visible)
            layers.append(last.with_parameters(np.float32(0.01) * last.weight, bias))
        settings = self.settings
        objective = Objective(
            visible, settings.weight_decay, settings.input_dropout, settings.dropout
        )
        examples = Examples(rows), self._held_out("unbinned")
        members, record = self._backpropagate(
            [layers], objective, examples, threads, observer, checkpoint
        )
        return replace(model, network=Network(members, Reconstruction(), Targets(), record, pca))
