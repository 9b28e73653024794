"""The probability of rows under a stack."""

from typing import Any

import numpy as np

from dbncli.data.dataset import Dataset
from dbncli.data.matrices import blocks
from dbncli.encoding.rows import RowStore
from dbncli.errors import InputError
from dbncli.generative import partition
from dbncli.generative.stack import Stack
from dbncli.generative.streams import Stream
from dbncli.model.model import Model
from dbncli.phrases import Tell
from dbncli.system.native import core

_FEWEST_DRAWS = 50_000  # from q, over all rows


class Likelihood:
    """The mean log-likelihood of the complete rows, in nats and in the data's own units."""

    def __init__(
        self, model: Model, seed: int, threads: int, note: Tell, ais_steps: int | None = None
    ) -> None:
        self._ais_steps = ais_steps
        self._model, self._seed, self._threads, self._note = model, seed, threads, note
        model.require_energy("--likelihood")
        self._lone = len(model.stack) == 1
        if self._lone and model.encoding.counts:
            raise InputError(
                "A lone layer of word counts has another log Z for each length of document, so "
                "--likelihood needs a second layer above it. `dbn score` works on either."
            )
        self._stack, self._bottom = Stack.of(model), model.stack[0].given_label(None).rbm()
        self._generator = np.random.default_rng(seed)
        self._total, self._rows, self._step, self._binarised = 0.0, 0, 0, False
        # Reverse AIS starts from the top RBM's input on the rows with the least random keys.
        self._keys, self._starts = (
            np.empty(0),
            np.empty((0, len(model.stack[-1].weight)), np.float32),
        )

    def add(self, data: Dataset, rows: RowStore) -> None:
        encoding, generator, threads = self._model.encoding, self._generator, self._threads
        complete = np.flatnonzero(~encoding.incomplete(rows))
        self._rows += len(complete)
        repeats = 1 if self._lone else min(100, -(-_FEWEST_DRAWS // max(1, self._rows)))
        for block in blocks(len(complete), max(self._model.sizes)):
            numbers, key = complete[block], (self._seed, Stream.BINARISE, self._step)
            v = core.observe(self._bottom, rows.take(numbers), key, threads)
            self._step += 1
            self._binarised |= bool(np.abs(v - rows.values(numbers)).max() > 1e-5)
            for _ in range(repeats):
                values, top = self._stack.bound(
                    v, lambda shape: generator.random(shape, np.float32), threads
                )
                self._total += values.sum() / repeats
            self._total += encoding.log_density(rows, numbers, v).sum()
            keys = np.concatenate([self._keys, generator.random(len(top))])
            least = keys.argsort()[: partition.CHAINS]
            self._keys, self._starts = keys[least], np.concatenate([self._starts, top])[least]

    def report(self) -> dict[str, Any]:
        if not self._rows:
            raise InputError("--likelihood needs rows with no missing cell, and there are none.")
        mean = float(self._total / self._rows)
        start = np.resize(self._starts, (partition.CHAINS, self._starts.shape[1]))
        top_layer = self._model.stack[-1].with_base_from(start)
        found = partition.estimate_log_z(
            top_layer, start, self._seed, self._threads, self._note, self._ais_steps
        )
        way = "exact" if found.temperatures is None else "AIS"
        report = {
            "log_likelihood": mean - found.log_z,
            "log_likelihood_interval": [mean - end for end in reversed(found.interval)],
            "log_z": found.log_z,
            "log_z_interval": list(found.interval),
            "likelihood_method": way
            if self._lone
            else f"variational lower bound, log Z by {'enumeration' if way == 'exact' else way}",
            "likelihood_reliable": found.reliable,
            "likelihood_rows": self._rows,
            "binarised_by_sampling": self._binarised,
        }
        if found.reverse_log_z is None:
            return report
        return report | {
            "reverse_log_z": found.reverse_log_z,
            "reverse_log_likelihood": mean - found.reverse_log_z,
            "effective_sample_size": found.effective_chains,
            "temperatures": found.temperatures,
        }
