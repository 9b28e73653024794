"""A trained model, as a Python program sees it."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, TypeVar, cast

import numpy as np

from dbncli.api.arguments import Data, Path, log, request_of, sources_of, warn
from dbncli.arrays import Array
from dbncli.data.column import Column
from dbncli.data.dataset import Dataset
from dbncli.data.fields.kinds import has_leading_zeros
from dbncli.data.missing import AMONG_NUMBERS
from dbncli.encoding.rows import RowStore
from dbncli.generative.imputation import Imputer
from dbncli.generative.scoring import scorer
from dbncli.inference.explanation import Explainer
from dbncli.inference.intervals import interval_predictor
from dbncli.inference.prediction import predictor, transformer
from dbncli.inference.reading import rows_for
from dbncli.inference.sampling import sample_tables, write_samples
from dbncli.inference.streaming import Accepted
from dbncli.model.file import model_bytes, model_from_bytes, save_model
from dbncli.model.model import Model
from dbncli.model.tasks import Classes, Reconstruction
from dbncli.report.summary import summarise
from dbncli.report.trial import trial_on
from dbncli.results.result import Result
from dbncli.settings.requests import (
    ExplainRequest,
    ImputeRequest,
    PredictRequest,
    RowsRequest,
    SampleRequest,
    TransformRequest,
)
from dbncli.settings.training import RunSettings
from dbncli.system.machine import thread_count
from dbncli.system.outputs import open_output

Table = Array | dict[str, Array]  # columns by name if the training data had names or text
Prepared = TypeVar("Prepared")


class DBN:
    """What `pretrain`, `finetune` and `load` return. It never changes.

    Methods take raw data, as training did, and the options of the command that they stand for.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._prepared: dict[tuple[object, ...], object] = {}

    def __repr__(self) -> str:
        task = type(self._model.task).__struct_config__.tag if self._model.task else None
        return f"<DBN {self._model.architecture}{f', to {task}' if task else ''}>"

    def __getstate__(self) -> bytes:
        return bytes(model_bytes(self._model))

    def __setstate__(self, content: bytes) -> None:
        self._model, self._prepared = model_from_bytes(content), {}

    @property
    def classes(self) -> list[int | str] | None:
        """A classifier's labels, in the order of `predict_proba`'s columns."""
        task = self._model.task
        return self._labels(np.array(task.classes)).tolist() if isinstance(task, Classes) else None

    def summary(self, data: Data = None, y: Any = None, **options: Any) -> dict[str, Any]:
        """Return the layers, encoding, settings, history and diagnoses of `dbn inspect --json`.
        With `data`, the model is also tried on it."""
        request = request_of(RowsRequest, options, labels=y)
        sources = [] if data is None else sources_of(data)
        return summarise(self._model, trial_on(self._model, sources, request, warn))

    def save_report(self, path: Path, data: Data = None, y: Any = None, **options: Any) -> None:
        """Write the page of `dbn inspect --html`. With `data`, the model is also tried on it."""
        from dbncli.report.page import write_page

        request = request_of(RowsRequest, options, labels=y)
        sources = [] if data is None else sources_of(data)
        names = ["model", *(each if isinstance(each, str) else each.name for each in sources)]
        trial = trial_on(self._model, sources, request, warn)
        write_page(os.fspath(path), self._model, trial, names, thread_count(request.threads))

    def predict(self, data: Data, *, interval: float | None = None, **options: Any) -> Table:
        """Return a label or a value for each row, a column for each of several targets, or an
        autoencoder's reconstruction. With an `interval` such as 0.9, return the command's columns
        by name: `prediction`, `lower` and `upper`."""
        request = request_of(PredictRequest, options, interval=interval)
        threads = thread_count(request.threads)
        if request.interval is None:
            predict = self._prepare(predictor, False, threads)
        else:
            predict = self._prepare(interval_predictor, request.interval, threads)
        results = self._answers(data, request, lambda _, rows: predict(rows))
        if request.interval is not None or isinstance(self._model.task, Reconstruction):
            return _table(results)
        return self._labels(_array(results))

    def predict_proba(self, data: Data, **options: Any) -> Array:
        """Return each class's probability for each row."""
        request = request_of(RowsRequest, options)
        predict = self._prepare(predictor, True, thread_count(request.threads))
        return _array(self._answers(data, request, lambda _, rows: predict(rows)))

    def explain(
        self, data: Data, *, of: str | None = None, summary: bool = False, **options: Any
    ) -> dict[str, Array]:
        """Return, by the name of each input column, its share in each row's prediction or score.
        With `summary=True`, return `column` and `importance`, greatest first."""
        request = request_of(ExplainRequest, options, of=of, summary=summary)
        explainer = self._prepare(Explainer, request.of, thread_count(request.threads))
        if request.summary:
            return explainer.summary(self._blocks(data, request, **explainer.leniency)).columns
        results = list(self._answers(data, request, explainer, **explainer.leniency))
        return dict(zip(results[0].matrix_names, _array(results).T, strict=True))

    def transform(self, data: Data, *, layer: int | None = None, **options: Any) -> Array:
        """Return the features of the top layer, or of this one, counted from 1."""
        request = request_of(TransformRequest, options, layer=layer)
        transform = self._prepare(transformer, request.layer, thread_count(request.threads))
        return _array(self._answers(data, request, lambda _, rows: transform(rows)))

    def score(self, data: Data, **options: Any) -> Array:
        """Return a number for each row: the lower, the more unusual."""
        request = request_of(RowsRequest, options)
        score = self._prepare(scorer, thread_count(request.threads))
        return _array(
            self._answers(
                data, request, score, check_scale=False, any_size=True, times_needed=False
            )
        )

    def impute(
        self, data: Data, *, draw: bool = False, seed: int = RunSettings.seed, **options: Any
    ) -> Table:
        """Return the data with its empty cells filled: an array for an array, else columns by name.
        A cell gets its mean or mode, or with `draw=True` a sample that depends on `seed`."""
        request = request_of(ImputeRequest, options, draw=draw, seed=seed)
        imputer = Imputer(
            self._model, request.draw, request.run.seed, thread_count(request.threads)
        )

        def fill(block: Dataset, rows: RowStore) -> Iterator[Result]:
            for result in imputer(block, rows):
                filled = enumerate(result.copied.items())
                columns = {name: _typed_cells(block.column(i), c) for i, (name, c) in filled}
                yield replace(result, columns=columns)

        table = _table(self._answers(data, request, fill, gaps_expected=True, times_needed=False))
        log.info(f"Filled {imputer.filled:,} cells.")
        if isinstance(table, dict) and isinstance(data, np.ndarray) and data.ndim == 2:
            return np.stack(list(table.values()), axis=1, dtype=object)  # text beside numbers
        return table

    def sample(self, n: int = SampleRequest.n, **options: Any) -> Table:
        """Return `n` new rows in the data's own columns and units. The options
        are `label`, `mean`, `gibbs_steps`, `seed` and `threads`."""
        return _table(sample_tables(self._model, request_of(SampleRequest, options, n=n)))

    def save_samples(self, path: Path, n: int = SampleRequest.n, **options: Any) -> None:
        """Write new rows as `dbn sample -o` does: a table, a .png of pictures, or a .fasta file."""
        write_samples(self._model, request_of(SampleRequest, options, n=n), os.fspath(path))

    def save(self, path: Path) -> None:
        """Write the model file. An earlier one is replaced only once the new one is whole."""
        save_model(self._model, os.fspath(path))

    def export(self, path: Path) -> None:
        """Write a .onnx, .safetensors or .mat file, as `dbn export` does."""
        from dbncli.export.formats import export_format, exported

        content = exported(self._model, export_format(os.fspath(path)))
        with open_output(os.fspath(path)) as file:
            file.write(content)

    def _prepare(self, make: Callable[..., Prepared], *arguments: object) -> Prepared:
        """What `make` gives for this model. It holds a copy of the weights in the core, which takes
        longer to make than a few rows take to answer, so it is kept."""
        if (key := (make, *arguments)) not in self._prepared:
            self._prepared[key] = make(self._model, *arguments)
        return cast(Prepared, self._prepared[key])

    def _labels(self, values: Array) -> Array:
        """Turn the classes "true" and "false", which a model holds as text, back into booleans."""
        task = self._model.task
        pair = task.classes if isinstance(task, Classes) and task.outputs == 2 else ()
        if {str(label).lower() for label in pair} == {"false", "true"}:
            return np.asarray(np.strings.lower(values) == "true")
        return values

    def _answers(
        self,
        data: Data,
        request: RowsRequest,
        answer: Callable[[Dataset, RowStore], Iterator[Result]],
        **leniency: bool,
    ) -> Iterator[Result]:
        for block in self._blocks(data, request, **leniency):
            yield from answer(*block)

    def _blocks(self, data: Data, request: RowsRequest, **leniency: bool) -> Iterator[Accepted]:
        sources, threads = sources_of(data), thread_count(request.threads)
        for block in rows_for(self._model, sources, request.reading, warn, threads, **leniency):
            assert isinstance(block, tuple)
            yield block


def _typed_cells(given: Column, filled: Column) -> Array:
    """Return a column as imputation filled it: as numbers if it was given so, even where the model
    takes them as categories. Codes that a float would change, such as 007, are left as they are."""
    numbers = given.numbers[~np.isnan(given.numbers)]
    exact = len(numbers) and abs(numbers).max() < 2**53 and not has_leading_zeros(given)
    if filled.codes is None and filled.written is None:  # numbers alone, with no spelling to keep
        return filled.numbers
    if exact and given.declared in (None, "number"):
        if filled is given and not len(given.rows_with_words_besides(AMONG_NUMBERS)):
            return given.numbers
        with contextlib.suppress(ValueError):
            return filled.cells().astype(float)
    return filled.cells()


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
