"""Which columns drive a model's answer.

A row is blended with a typical row: some columns keep their own cells, and the others take the
typical ones. A column's share is its Shapley value, where a set of columns is worth the model's
answer for the blend that keeps just those.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from dbncli.arrays import Array
from dbncli.data.dataset import Dataset
from dbncli.data.matrices import blocks, computed_blocks, dense
from dbncli.encoding.binary import Pixels
from dbncli.encoding.encoding import Encoding
from dbncli.encoding.rows import RowStore
from dbncli.errors import InputError
from dbncli.generative.scoring import score_of_block
from dbncli.inference.prediction import raw_outputs
from dbncli.inference.shapley import Coalitions
from dbncli.inference.streaming import Accepted
from dbncli.model.model import Model
from dbncli.model.tasks import Classes, Quantities, Task
from dbncli.results.result import Result

_MOST_COLUMNS = 2000  # a row's work grows with their square
_SUMMARISED_ROWS = 2000


@dataclass(frozen=True)
class _Cells:
    """What is needed to explain some rows."""

    sources: list[Array]  # for each part of the encoding, rows by its columns
    penalties: Array  # rows by the result's columns: what a changed constant takes off the score

    def __len__(self) -> int:
        return len(self.penalties)

    def __getitem__(self, rows: Array | slice) -> "_Cells":
        return _Cells([source[rows] for source in self.sources], self.penalties[rows])

    def followed_by(self, others: "_Cells") -> "_Cells":
        sources = map(np.vstack, zip(self.sources, others.sources, strict=True))
        return _Cells(list(sources), np.vstack([self.penalties, others.penalties]))


class Explainer:
    """Explains a model's predictions or scores, as `of` says; by default predictions if it makes
    any. With its `leniency`, `Model.accept` takes the rows that `predict` or `score` would."""

    def __init__(self, model: Model, of: str | None, threads: int) -> None:
        self._task = task = _task_to_explain(model, of)
        self._names, self._places = _result_columns(model.encoding)
        if not task:  # times are never scored
            model = replace(model, encoding=model.encoding.without_times)
        self._encoding, self._threads = model.encoding, threads
        self._answer = raw_outputs(model) if task else _scores(model, threads)
        self.leniency = (
            {} if task else {"check_scale": False, "any_size": True, "times_needed": False}
        )
        self._scales = np.array(task.scale if isinstance(task, Quantities) else [1.0])
        self._widest = max(*model.sizes, task.outputs if task else 1)
        self._typical = _typical_row(model)

        # Constants play no part in the blends.
        places = [[self._places[c] for c in part.columns] for part in model.encoding.parts]
        self._players = np.unique(np.concatenate(places))
        if len(self._players) > _MOST_COLUMNS:
            raise InputError(
                f"This model has {len(self._players):,} input columns, and explain takes at most "
                f"{_MOST_COLUMNS:,}. `dbn inspect --html` shows what its units respond to."
            )
        self._coalitions = Coalitions.of(len(self._players))
        # For each part, coalitions by its columns: whether the blend keeps the row's own cell.
        members = self._coalitions.members
        self._kept = [members[:, np.searchsorted(self._players, each)] for each in places]

    def __call__(self, data: Dataset, rows: RowStore) -> Iterator[Result]:
        """Each row's shares. Several targets have a set of columns each."""
        names, task = self._names, self._task
        if isinstance(task, Quantities) and task.outputs > 1:
            names = [f"{name}_{target}" for target in task.names for name in names]
        for cells in self._cells_of(data, rows):
            shares = (self._shares(cells) * self._scales[:, None]).reshape(len(cells), -1)
            yield Result({}, shares.astype(np.float32) if task else shares, names)

    def summary(self, accepted: Iterable[Accepted]) -> Result:
        """Each column's mean absolute share over a sample of the rows, greatest first. With several
        targets it is the mean over those, each in its standard deviations."""
        sample = _sample(cells for block in accepted for cells in self._cells_of(*block))
        cuts = self._blocks(len(sample))
        total = sum(np.abs(self._shares(sample[block])).sum(axis=0) for block in cuts)
        unit = self._scales[0] if len(self._scales) == 1 else 1
        importances = np.mean(total, axis=0) * unit / len(sample)
        order = np.argsort(-importances, kind="stable")
        return Result({"column": np.array(self._names)[order], "importance": importances[order]})

    def _blocks(self, rows: int) -> Iterator[slice]:
        steps = len(self._scales) * self._coalitions.weights.size
        return blocks(rows, max(steps, len(self._places)))

    def _cells_of(self, data: Dataset, rows: RowStore) -> Iterator[_Cells]:
        changed = {} if self._task else self._encoding.penalties_of_constants(data)
        for block in self._blocks(len(rows)):
            penalties = np.zeros((block.stop - block.start, len(self._names)))
            for column, penalty in changed.items():
                penalties[:, self._places[column]] += penalty[block]
            yield _Cells([dense(source[block]) for source in rows.sources], penalties)

    def _shares(self, cells: _Cells) -> Array:
        """Rows by targets by the result's columns. Quantities are in standard deviations."""
        shares = np.zeros((len(cells), len(self._scales), len(self._names)))
        shares[:, :, self._players] = self._coalitions.shapley_values(self._values(cells))
        return np.asarray(shares - cells.penalties[:, None])

    def _values(self, cells: _Cells) -> Array:
        """The model's answer for every blend: rows by targets by coalitions."""
        count, classes = len(self._coalitions.members), None
        if isinstance(self._task, Classes):
            classes = self._outputs(cells.sources, self._threads).argmax(axis=1)

        def values_of(block: slice, threads: int) -> Array:
            rows, coalitions = np.divmod(np.arange(block.start, block.stop), count)
            parts = zip(self._kept, cells.sources, self._typical, strict=True)
            blends = [np.where(kept[coalitions], own[rows], usual) for kept, own, usual in parts]
            outputs = self._outputs(blends, threads)
            return outputs if classes is None else _log_odds(outputs, classes[rows])

        found = computed_blocks(values_of, len(cells) * count, self._widest, self._threads)
        return np.concatenate(list(found)).reshape(len(cells), count, -1).swapaxes(1, 2)

    def _outputs(self, sources: list[Array], threads: int) -> Array:
        return self._answer(self._encoding.rows_of(sources), slice(None), threads)


def _task_to_explain(model: Model, of: str | None) -> Task | None:
    """None stands for the score."""
    task = model.task if isinstance(model.task, Task) else None
    if of == "prediction" and task is None:
        raise InputError(
            "This model predicts no class or quantity: run `dbn finetune` with labels first, "
            "or explain --of score."
        )
    return None if of == "score" else task


def _scores(model: Model, threads: int) -> Callable[[RowStore, slice, int], Array]:
    model.require_energy("Explaining scores")
    if model.encoding.counts:
        raise InputError(
            "A document's score is a mean over its words, so it cannot be divided among them. "
            "Predictions from word counts can be explained."
        )
    return score_of_block(model, threads)


def _typical_row(model: Model) -> list[Array]:
    """For each part, a typical cell of each column. Pixels share one range and keep no statistics
    of their own, but the first RBM knows which of them are usually on."""
    encoding, typical = model.encoding, [part.typical() for part in model.encoding.parts]
    usually_on = np.resize(model.stack[0].base() > 0, encoding.units).astype(np.float32)
    for part, span in encoding.spans():
        if isinstance(part, Pixels):
            typical[encoding.parts.index(part)] = part.decode(usually_on[span], False)
    return typical


def _result_columns(encoding: Encoding) -> tuple[list[str], dict[int, int]]:
    """Their names, and for each of the schema's columns the place of the one that answers for it.
    A recording is explained by its channels, each with all of its samples."""
    columns = sorted({*encoding.schema.constants, *(c for p in encoding.parts for c in p.columns)})
    if windows := encoding.preparation.windows:
        names = list(map(windows.recording.header, windows.recording.used))
        return names, {column: column % len(names) for column in columns}
    places = {column: place for place, column in enumerate(columns)}
    return list(map(encoding.schema.header, columns)), places


def _log_odds(logits: Array, classes: Array) -> Array:
    """log(p / (1 - p)) of one class in each row. It stays exact where p would round to 1."""
    rows, others = np.arange(len(logits)), logits.astype(float)
    others[rows, classes] = -np.inf
    top = others.max(axis=1)
    log_sum = top + np.log(np.exp(others - top[:, None]).sum(axis=1))
    return np.asarray(logits[rows, classes] - log_sum)


def _sample(stream: Iterable[_Cells]) -> _Cells:
    """Each row draws a lot, and those with the lowest stay. The lots are the same every time."""
    generator, sample, lots = np.random.default_rng(0), None, np.empty(0)
    for cells in stream:
        sample = cells if sample is None else sample.followed_by(cells)
        lots = np.append(lots, generator.random(len(cells)))
        lowest = np.argsort(lots)[:_SUMMARISED_ROWS]
        sample, lots = sample[lowest], lots[lowest]
    if sample is None:
        raise InputError("No row could be used.")
    return sample
