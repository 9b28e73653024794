"""Running a model on rows. Results come block by block, so memory does not grow with the data."""

from collections.abc import Callable, Iterator
from functools import partial

from dbncli.arrays import Floats
from dbncli.data.matrices import computed_blocks
from dbncli.encoding.rows import RowStore
from dbncli.errors import InputError
from dbncli.generative.stack import Stack
from dbncli.inference.reconstruction import Reconstructor
from dbncli.model.model import Model
from dbncli.model.network import NetworkLayer, native_network
from dbncli.model.tasks import Classes, Reconstruction
from dbncli.results.result import Result, as_table

Answer = Callable[[RowStore], Iterator[Result]]
_Compute = Callable[[RowStore, slice, int], Floats]  # of a block of the rows, with so many threads


def transformer(model: Model, layer: int | None, threads: int) -> Answer:
    """Gives the mean activity of a hidden layer, counted from 1; by default the top one."""
    layers = model.predictor.features
    if layer is not None and not 1 <= layer <= len(layers):
        raise InputError(f"--layer must be from 1 to {len(layers)} for this model, not {layer}.")
    layers = layers[:layer]
    names = [f"h{unit + 1}" for unit in range(model.sizes[len(layers)])]
    forward = _in_blocks(_through(layers), model, threads)
    return lambda rows: (Result({}, features, names) for features in forward(rows))


def predictor(model: Model, probabilities: bool, threads: int) -> Answer:
    """Gives predicted values; or the likeliest class and, if asked, every probability; or an
    autoencoder's reconstruction."""
    if (task := model.task) is None:
        raise InputError("This model is only pretrained: run `dbn finetune` on it first.")
    if probabilities and not isinstance(task, Classes):
        kind = "an autoencoder" if isinstance(task, Reconstruction) else "a regression"
        raise InputError(f"--proba is for classifiers, but this model is {kind}.")
    names = [f"p_{label}" for label in task.classes] if isinstance(task, Classes) else []

    def result(output: Floats) -> Result:
        if isinstance(task, Reconstruction):
            return as_table(model.encoding, output, mean=True)
        columns = task.predictions(output)
        return Result(columns, output, names) if probabilities else Result(columns)

    forward = _in_blocks(_outputs(model), model, threads)
    return lambda rows: map(result, forward(rows))


def _outputs(model: Model) -> _Compute:
    if not model.predictor.fine_tuned:  # the labels are units of the top RBM
        stack = Stack.of(model)
        return lambda rows, block, threads: stack.class_probabilities(rows.values(block), threads)
    if isinstance(model.task, Reconstruction):
        autoencoder = Reconstructor.of(model)
        return lambda rows, block, threads: autoencoder.means(rows.values(block), threads)
    return _through(model.predictor.layers)


def _through(layers: list[NetworkLayer]) -> _Compute:
    network = native_network(layers)
    return lambda rows, block, threads: network.predict(rows.take(block), threads)


def _in_blocks(
    compute: _Compute, model: Model, threads: int
) -> Callable[[RowStore], Iterator[Floats]]:
    widest = max(*model.sizes, model.task.outputs if isinstance(model.task, Classes) else 1)
    return lambda rows: computed_blocks(partial(compute, rows), len(rows), widest, threads)
