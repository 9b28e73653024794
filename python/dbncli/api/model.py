"""A trained model, as a Python program sees it."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from dbncli.api import arguments
from dbncli.api.arguments import Data, Path, checked_options, sources_of, threads_of, typed
from dbncli.arrays import Array
from dbncli.data.dataset import Dataset
from dbncli.encoding.rows import RowStore
from dbncli.generative.sampling import class_number, sample_units
from dbncli.generative.scoring import scorer
from dbncli.inference.prediction import predictor, transformer
from dbncli.inference.reading import rows_for
from dbncli.model.file import model_bytes, model_from_bytes, save_model
from dbncli.model.model import Model
from dbncli.model.tasks import Classes, Reconstruction
from dbncli.report.summary import summarise
from dbncli.results.result import Result
from dbncli.results.samples import sample_table
from dbncli.settings import MOST_SAMPLES, MOST_SWEEPS, RunSettings, Spec
from dbncli.system.outputs import open_output

Table = Array | dict[str, Array]  # columns by name if the training data had names or text


class DBN:
    """What `pretrain`, `finetune` and `load` return. It never changes.

    Methods take raw data, as training did, and the command's options for reading a file.
    """

    def __init__(self, model: Model) -> None:
        self._model = model

    def __repr__(self) -> str:
        task = type(self._model.task).__struct_config__.tag if self._model.task else None
        return f"<DBN {self._model.architecture}{f', to {task}' if task else ''}>"

    def __getstate__(self) -> bytes:
        return bytes(model_bytes(self._model))

    def __setstate__(self, content: bytes) -> None:
        self._model = model_from_bytes(content)

    @property
    def classes(self) -> list[int | str] | None:
        """A classifier's labels, in the order of `predict_proba`'s columns."""
        task = self._model.task
        return self._labels(np.array(task.classes)).tolist() if isinstance(task, Classes) else None

    def summary(self) -> dict[str, Any]:
        """Layers, encoding, settings and history, as `dbn inspect --json` has them."""
        return summarise(self._model)

    def predict(self, data: Data, *, threads: int | None = None, **options: Any) -> Table:
        """A label or a value for each row, a column for each of several targets, or an
        autoencoder's reconstruction."""
        predict = predictor(self._model, False, threads_of(threads))
        results = self._answers(data, options, lambda _, rows: predict(rows))
        if isinstance(self._model.task, Reconstruction):
            return _table(results)
        return self._labels(_array(results))

    def predict_proba(self, data: Data, *, threads: int | None = None, **options: Any) -> Array:
        """Each class's probability for each row."""
        predict = predictor(self._model, True, threads_of(threads))
        return _array(self._answers(data, options, lambda _, rows: predict(rows)))

    def transform(
        self, data: Data, *, layer: int | None = None, threads: int | None = None, **options: Any
    ) -> Array:
        """The features of the top layer, or of this one, counted from 1."""
        layer = None if layer is None else typed("layer", Spec(int, "", -(2**31), 2**31), layer)
        transform = transformer(self._model, layer, threads_of(threads))
        return _array(self._answers(data, options, lambda _, rows: transform(rows)))

    def score(self, data: Data, *, threads: int | None = None, **options: Any) -> Array:
        """A number for each row: the lower, the more unusual."""
        score = scorer(self._model, threads_of(threads))
        return _array(self._answers(data, options, score, check_scale=False, any_size=True))

    def sample(
        self,
        n: int = 100,
        *,
        label: int | str | None = None,
        mean: bool = False,
        gibbs_steps: int | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> Table:
        """New rows in the data's own columns and units."""
        model = self._model
        model.require_energy("sample")
        if gibbs_steps is not None:
            gibbs_steps = typed("gibbs_steps", Spec(int, "", 2, MOST_SWEEPS), gibbs_steps)
        blocks = sample_units(
            model,
            typed("n", Spec(int, "", 1, MOST_SAMPLES), n),
            gibbs_steps,
            mean,
            RunSettings(seed).seed,
            threads_of(threads),
            None if label is None else class_number(model, str(label)),
        )
        return _table(sample_table(model, units, mean) for units in blocks)

    def save(self, path: Path) -> None:
        """Write the model file. An earlier one is replaced only once the new one is whole."""
        save_model(self._model, os.fspath(path))

    def export(self, path: Path) -> None:
        """Write a .onnx, .safetensors or .mat file, as `dbn export` does."""
        from dbncli.export.formats import export_format, exported

        content = exported(self._model, export_format(os.fspath(path)))
        with open_output(os.fspath(path)) as file:
            file.write(content)

    def _labels(self, values: Array) -> Array:
        """Booleans, which a model holds as text, as booleans."""
        task = self._model.task
        if isinstance(task, Classes) and {str(c).lower() for c in task.classes} == {
            "false",
            "true",
        }:
            return np.asarray(np.strings.lower(values) == "true")
        return values

    def _answers(
        self,
        data: Data,
        options: dict[str, Any],
        answer: Callable[[Dataset, RowStore], Iterator[Result]],
        **leniency: bool,
    ) -> Iterator[Result]:
        given = checked_options(options, arguments.READING)
        for block in rows_for(self._model, sources_of(data), given, arguments.warn, **leniency):
            assert isinstance(block, tuple)
            yield from answer(*block)


def _array(results: Iterable[Result]) -> Array:
    return np.concatenate([result.numbers() for result in results])


def _table(results: Iterable[Result]) -> Table:
    parts = list(results)
    if parts[0].matrix is not None:
        return _array(parts)
    return {
        name: np.concatenate([part.all_columns[name] for part in parts])
        for name in parts[0].all_columns
    }
