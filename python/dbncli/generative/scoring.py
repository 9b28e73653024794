"""One number for each row, low for unusual ones."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from dbncli.arrays import Array
from dbncli.data.dataset import Dataset
from dbncli.data.matrices import computed_blocks
from dbncli.encoding.rows import RowStore
from dbncli.generative import partition
from dbncli.generative.stack import Stack
from dbncli.model.layer_spec import units_of_type
from dbncli.model.model import Model
from dbncli.results.result import Result

# A rough log Z will do, so annealing gets a small share of the work that trained the stack.
_SHARE_OF_TRAINING = 1 / 20
_FEWEST_TEMPERATURES, _MOST_TEMPERATURES = 50, 5000
# For a stack without an offset: the draws from q, which are most for the smallest stacks.
_FEWEST_DRAWS, _MOST_DRAWS = 16, 256
_WORK_PER_ROW = 2e5


def scorer(model: Model, threads: int) -> Callable[[Dataset, RowStore], Iterator[Result]]:
    """Gives each row's score, less what the columns that have no units take off it."""
    model.require_energy("score")
    of_block = score_of_block(model, threads)

    def score(data: Dataset, rows: RowStore) -> Iterator[Result]:
        unused = model.encoding.penalty_of_unused(data)

        def result(block: slice, threads: int) -> Result:
            return Result({"score": of_block(rows, block, threads, unused[block])})

        return computed_blocks(result, len(rows), max(model.sizes), threads)

    return score


def score_of_block(model: Model, threads: int) -> Callable[..., Array]:
    """Minus the free energy of a lone RBM, or for a stack the terms of the variational bound at its
    hidden units' means; per word for counts; less what the encoding hides."""
    stack, encoding = Stack.of(model), model.encoding
    words = units_of_type(encoding.unit_groups(), "counts") if encoding.counts else None
    offset, draws = model.score_offset or 0.0, 0
    if model.score_offset is None and stack.ups:
        offset, draws = _as_first_released(model, threads)

    def scores(rows: RowStore, block: slice, threads: int, unused: Array | float = 0.0) -> Array:
        v = rows.values(block)
        noises = [_Strata(draw, draws) if draws else None for draw in range(max(1, draws))]
        values = np.mean([stack.bound(v, noise, threads)[0] for noise in noises], axis=0)
        values -= offset + encoding.penalty(rows, block, v) + unused
        if words is not None:
            values /= np.maximum(1, v[:, words].sum(axis=1))
        return np.asarray(values)

    return scores


def with_score_offset(model: Model, rows_trained: int, threads: int) -> Model:
    """The newly trained stack with the constant that `score` subtracts. Most stacks need none,
    since it would shift all rows alike. But a document's score is divided by its length, so a stack
    over word counts needs log Z. `rows_trained` counts each row once for each epoch."""
    if not (model.encoding.counts and len(model.stack) > 1 and model.has_energy):
        return replace(model, score_offset=0.0)
    affordable = int(_SHARE_OF_TRAINING * rows_trained / partition.CHAINS)
    temperatures = min(max(affordable, _FEWEST_TEMPERATURES), _MOST_TEMPERATURES)
    found = partition.anneal(model.stack[-1], temperatures, 0, threads)
    return replace(model, score_offset=found.log_z)


def _as_first_released(model: Model, threads: int) -> tuple[float, int]:
    """The offset and the number of draws for a stack that release 0.1 or another program trained.
    Its rows keep the differences between their scores that they had in that release."""
    top, offset = model.stack[-1], 0.0
    if model.encoding.counts:
        exact = partition.exact(top, threads)
        offset = (exact or partition.anneal(top, _MOST_TEMPERATURES, 0, threads)).log_z
    weights = sum(layer.weight.size for layer in model.stack)
    return offset, int(np.clip(_WORK_PER_ROW / weights, _FEWEST_DRAWS, _MOST_DRAWS))


class _Strata:
    """Stratified noise: over the draws, each hidden unit gets one number from each equal part of
    0..1. Every row gets the same numbers, so that its score is deterministic."""

    def __init__(self, draw: int, draws: int) -> None:
        self._draw, self._draws, self._generator = draw, draws, np.random.default_rng(0)

    def __call__(self, shape: tuple[int, ...]) -> Array:
        ranks = self._generator.random((self._draws, shape[1])).argsort(axis=0)
        return np.asarray((ranks[self._draw] + self._generator.random(shape[1])) / self._draws)
