"""What pretraining and fine-tuning share: checked, split and encoded data, and a recipe."""

from abc import ABC, abstractmethod
from typing import Any

import msgspec
import numpy as np

from dbncli import __version__
from dbncli.data.dataset import Dataset
from dbncli.encoding.encoding import Encoding
from dbncli.encoding.fingerprint import fingerprint
from dbncli.encoding.rows import RowStore
from dbncli.model.model import Model, Recipe, Record
from dbncli.settings.training import RunSettings
from dbncli.system.machine import require_memory
from dbncli.training.defaults.resolved import Resolved
from dbncli.training.run.checkpoint import Checkpoint
from dbncli.training.run.loop import Observer
from dbncli.training.run.plan import Plan
from dbncli.training.run.ranks import Ranks
from dbncli.training.run.share import Share
from dbncli.training.splits.split import Split


def json_fingerprint(value: Any) -> str:
    return fingerprint(np.frombuffer(msgspec.json.encode(value), np.uint8))


class Job(ABC):
    """A training run. Making one checks everything that can be checked; `run` then trains."""

    recipe: Recipe

    def __init__(
        self,
        data: Dataset,
        encoding: Encoding,
        rows: RowStore,
        split: Split,
        run: RunSettings,
        ranks: Ranks,
    ) -> None:
        self.data, self.encoding, self.seed = data, encoding, run.seed
        self.split, self.share = split, Share.of(split.training, data.choices.weights, ranks)
        self.rows = rows
        self._encoding_json = np.frombuffer(msgspec.json.encode(encoding), np.uint8)
        held_out = self.split.validation_data
        self.validation_rows = self.rows if held_out is data else encoding.apply(held_out)
        # What the user should know of the data, and how its files were read.
        self.remarks = [*rows.notes]
        if held_out is not data:
            self.remarks += [f"In {held_out.name}: {note}" for note in self.validation_rows.notes]
        self.account: list[str] = []
        self._datasets = [data, held_out]  # whose files must not change while the job runs

    def run(self, threads: int, observer: Observer, checkpoint: Checkpoint | None = None) -> Model:
        observer.note(self.describe())
        for remark in self.remarks:
            observer.warn(remark)
        checkpoint = checkpoint or Checkpoint(self.recipe, self.share.ranks)
        model = self._train(threads, observer, checkpoint)
        for data in self._datasets:
            for file in data.origin.in_use:
                file.check()
        return model

    @abstractmethod
    def describe(self) -> str:
        """Say in one sentence what is trained, and on how many rows."""

    @abstractmethod
    def _train(self, threads: int, observer: Observer, checkpoint: Checkpoint) -> Model: ...

    def _require_memory_of(self, training: int, purpose: str) -> None:
        """Refuse a job that cannot have so many bytes, beside those for writing its model. That
        takes three copies of the encoding as text, with four bytes for each character."""
        require_memory(training + 12 * len(self._encoding_json), purpose)

    def _recipe(self, settings: dict[str, Any], **inputs: str) -> Recipe:
        inputs |= {
            "data": self.rows.fingerprint,
            "validation_data": self.validation_rows.fingerprint,
            "encoding": fingerprint(self._encoding_json),
            "split": fingerprint(self.split.validation, self.split.training),
        }
        if self.data.choices.weights is not None:
            inputs["weights"] = fingerprint(self.data.choices.weights)
        return Recipe(__version__, inputs, {**settings, "seed": self.seed})

    def _plan(self, layer: int | None, settings: Resolved) -> Plan:
        weights = self.data.choices.weights
        return Plan(
            layer,
            self.share.rows,
            settings.epochs,
            self.share.ranks.part_of(settings.batch_size),
            settings.learning_rate,
            settings.schedule,
            self.seed,
            None if weights is None else self.share.pick(weights),
            self.share.ranks.count,
        )

    def _record(self, checkpoint: Checkpoint, best_epoch: int | None = None) -> Record:
        rows, held_out = len(self.split.training), len(self.split.validation)
        return Record(self.recipe, rows, held_out, checkpoint.position.history, best_epoch)

    def _describe_split(self) -> str:
        rows, held_out = len(self.split.training), len(self.split.validation)
        return f"{rows:,} rows to train on, {held_out:,} held out"


def stack_fingerprints(model: Model) -> dict[str, str]:
    """Fingerprint a model's stack and its history, for the recipe of a run that starts from it."""
    parameters = [array for layer in model.stack for array in layer.arrays().values()]
    return {
        "model": fingerprint(*parameters),
        "pretraining": json_fingerprint([model.record, model.up_down]),
    }
