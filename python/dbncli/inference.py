"""Running a model on rows. Results come block by block, so memory does not grow with the data."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.data.column import Column
from dbncli.data.matrices import blocks
from dbncli.data.rows import RowStore
from dbncli.errors import InputError
from dbncli.model import Dense, Model
from dbncli.native import core
from dbncli.tasks import Classes


@dataclass(frozen=True)
class Result:
    """Some rows of a result: columns of any type, then a matrix of numbers."""

    columns: dict[str, Array]
    matrix: Array | None = None
    matrix_names: list[str] = field(default_factory=list)
    kept: dict[str, Array] = field(default_factory=dict)  # copied from the input, to go first
    copied: dict[str, Column] = field(default_factory=dict)  # the sources of unchanged columns
    shape: tuple[
        int, ...
    ] = ()  # of a row of the matrix, where a format can hold more than one axis
    labels: list[Column] = field(default_factory=list)  # the input's

    @property
    def all_columns(self) -> dict[str, Array]:
        return self.kept | self.columns

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())) if self.matrix is None else self.matrix)

    def numbers(self) -> Array:
        """What a format with room for one array gets: the matrix, or else the columns."""
        if self.matrix is not None:
            return self.matrix.reshape(len(self), *self.shape or [-1])
        columns = list(self.columns.values())
        if len({column.dtype.kind for column in columns}) > 1 or columns[0].dtype == object:
            raise InputError("This table does not fit in one array: write .csv or .parquet.")
        return columns[0] if len(columns) == 1 else np.stack(columns, axis=1)


Answer = Callable[[RowStore], Iterator[Result]]


def transformer(model: Model, layer: int | None, threads: int) -> Answer:
    """Gives the mean activity of a hidden layer, counted from 1; by default the top one."""
    layers = model.feature_layers()
    if layer is not None and not 1 <= layer <= len(layers):
        raise InputError(f"--layer must be from 1 to {len(layers)} for this model, not {layer}.")
    layers = layers[:layer]
    names = [f"h{unit + 1}" for unit in range(len(layers[-1][1]))]
    forward = _forward(layers, "sigmoid", threads)
    return lambda rows: (Result({}, features, names) for features in forward(rows))


def predictor(model: Model, probabilities: bool, threads: int) -> Answer:
    """Gives predicted values, or the likeliest class and, if asked, every probability."""
    network = model.require_network()
    task = network.task
    if probabilities and not isinstance(task, Classes):
        raise InputError("--proba is for classifiers, but this model is a regression.")
    names = [f"p_{label}" for label in task.classes] if isinstance(task, Classes) else []

    def result(output: Floats) -> Result:
        columns = task.predictions(output)
        return Result(columns, output, names) if probabilities else Result(columns)

    forward = _forward(network.layers, task.output, threads)
    return lambda rows: map(result, forward(rows))


def _forward(
    layers: list[Dense], output: str, threads: int
) -> Callable[[RowStore], Iterator[Floats]]:
    network = core.Network(layers, output)
    widest = max(max(weight.shape) for weight, _ in layers)
    pool = ThreadPoolExecutor(
        1
    )  # the core computes the next block while the caller writes this one

    def forward(rows: RowStore) -> Iterator[Floats]:
        running = (
            pool.submit(network.predict, rows.take(block), threads)
            for block in blocks(len(rows), widest, threads)
        )
        current = next(running)
        for following in running:
            yield current.result()
            current = following
        yield current.result()

    return forward
