"""One number for each row, low for unusual ones."""

from collections.abc import Callable, Iterator

import numpy as np

from dbncli.arrays import Array
from dbncli.data.dataset import Dataset
from dbncli.data.matrices import blocks
from dbncli.encoding.rows import RowStore
from dbncli.generative import partition
from dbncli.generative.stack import Stack
from dbncli.model.layer_spec import units_of_type
from dbncli.model.model import Model
from dbncli.results.result import Result

_DRAWS = (16, 256)  # from q: the most for the smallest stacks
_WORK_PER_ROW = 2e5
_TEMPERATURES = 5000  # log Z shifts all rows alike, so a rough one will do


def scorer(model: Model, threads: int) -> Callable[[Dataset, RowStore], Iterator[Result]]:
    """Minus the free energy of a lone RBM, or the variational bound of a stack; per word for
    counts; less what the encoding hides. Every row gets the same draws, so it is deterministic."""
    model.require_energy("score")
    stack, top = Stack.of(model), model.stack[-1]
    log_z, draws = 0.0, 1
    if stack.ups:
        found = partition.exact(top, threads) or partition.anneal(top, _TEMPERATURES, 0, threads)
        log_z, draws = (
            found.log_z,
            int(np.clip(_WORK_PER_ROW / sum(each.weight.size for each in model.stack), *_DRAWS)),
        )
    words = units_of_type(model.encoding.unit_groups(), "counts")

    def score(data: Dataset, rows: RowStore) -> Iterator[Result]:
        unused = model.encoding.penalty_of_unused(data)
        for block in blocks(len(rows), max(model.sizes)):
            v = rows.values(block)
            values = np.mean(
                [stack.bound(v, _Strata(draw, draws), threads)[0] for draw in range(draws)],
                axis=0,
            )
            values -= log_z + model.encoding.outlier_penalty(rows, block) + unused[block]
            if words.any():
                values /= np.maximum(1, v[:, words].sum(axis=1))
            yield Result({"score": values})

    return score


class _Strata:
    """Stratified noise: over the draws, each hidden unit gets one number from each equal part of
    0..1."""

    def __init__(self, draw: int, draws: int) -> None:
        self._draw, self._draws, self._generator = draw, draws, np.random.default_rng(0)

    def __call__(self, shape: tuple[int, ...]) -> Array:
        ranks = self._generator.random((self._draws, shape[1])).argsort(axis=0)
        return np.asarray((ranks[self._draw] + self._generator.random(shape[1])) / self._draws)
