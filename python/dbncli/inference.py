"""Running a model on rows. Results come block by block, so memory does not grow with the data."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.data.dataset import Dataset
from dbncli.data.rows import RowStore, blocks
from dbncli.errors import InputError
from dbncli.model import Dense, Model
from dbncli.native import core


@dataclass(frozen=True)
class Result:
    """Some rows of a result: columns of any type, then a matrix of numbers."""

    columns: dict[str, Array]
    matrix: Floats | None = None
    matrix_names: list[str] = field(default_factory=list)


def transform(model: Model, data: Dataset, layer: int | None, threads: int) -> Iterator[Result]:
    """The mean activity of a hidden layer, counted from 1; by default the top one."""
    layers = model.feature_layers()
    if layer is not None and not 1 <= layer <= len(layers):
        raise InputError(f"--layer must be from 1 to {len(layers)} for this model, not {layer}.")
    layers = layers[:layer]
    names = [f"h{unit + 1}" for unit in range(len(layers[-1][1]))]
    outputs = _forward(layers, "sigmoid", model.encoding.apply(data), threads)
    return (Result({}, features, names) for features in outputs)


def predict(model: Model, data: Dataset, probabilities: bool, threads: int) -> Iterator[Result]:
    """Each row's most probable class and, if asked, the probability of every class."""
    network = model.require_network()
    classes = np.array(network.classes)
    names = [f"p_{label}" for label in network.classes]

    def result(output: Floats) -> Result:
        columns = {"prediction": classes[output.argmax(axis=1)]}
        return Result(columns, output, names) if probabilities else Result(columns)

    return map(result, _forward(network.layers, "softmax", model.encoding.apply(data), threads))


def _forward(layers: list[Dense], output: str, rows: RowStore, threads: int) -> Iterator[Floats]:
    network = core.Network(layers, output)
    widest = max(max(weight.shape) for weight, _ in layers)
    # The core computes the next block while the caller writes this one.
    with ThreadPoolExecutor(1) as pool:
        running = (
            pool.submit(network.predict, rows.take(block), threads)
            for block in blocks(len(rows), widest, threads)
        )
        current = next(running)
        for following in running:
            yield current.result()
            current = following
        yield current.result()
