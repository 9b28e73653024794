"""Running a model on rows. Results come block by block, so memory does not grow with the data."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from dbncli.arrays import Floats
from dbncli.data.matrices import Outcome, computed_blocks
from dbncli.encoding.codes import View
from dbncli.encoding.rows import RowStore
from dbncli.errors import InputError
from dbncli.generative.stack import Stack
from dbncli.inference.reconstruction import Reconstructor
from dbncli.model.model import Model
from dbncli.model.network import NetworkLayer, native_network
from dbncli.model.tasks import Classes, Reconstruction
from dbncli.results.result import Result, as_table
from dbncli.system.native import core

Answer = Callable[[RowStore], Iterator[Result]]
_Compute = Callable[[RowStore, slice, int], Floats]  # of a block of the rows, with so many threads


def transformer(model: Model, layer: int | None, threads: int) -> Answer:
    """Gives the mean activity of a hidden layer, counted from 1; by default the top one."""
    layers = model.predictor.features
    if layer is not None and not 1 <= layer <= len(layers):
        raise InputError(f"--layer must be from 1 to {len(layers)} for this model, not {layer}.")
    layers = layers[:layer]
    names = [f"h{unit + 1}" for unit in range(model.sizes[len(layers)])]
    forward = in_blocks(_through([layers], model.predictor.view), model, threads)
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
            return as_table(model.encoding.unbinned, output, mean=True)
        columns = task.predictions(output)
        return Result(columns, output, names) if probabilities else Result(columns)

    forward = in_blocks(_outputs(model), model, threads)
    return lambda rows: map(result, forward(rows))


def raw_outputs(model: Model) -> _Compute:
    """A classifier's logits, or a regressor's standardised predictions: rows by outputs."""
    if not model.predictor.fine_tuned:
        return _on_values(Stack.of(model).class_logits, "interpolated")
    members = [
        [*below, replace(top, activation="linear")] for *below, top in model.predictor.members
    ]
    return _through(members, model.predictor.view)


def _outputs(model: Model) -> _Compute:
    if not model.predictor.fine_tuned:  # the labels are units of the top RBM
        stack = Stack.of(model)
        return _on_values(stack.class_probabilities, "interpolated")
    if isinstance(model.task, Reconstruction):
        return _on_values(Reconstructor.of(model).means, "unbinned")
    return _through(model.predictor.members, model.predictor.view)


def _on_values(compute: Callable[[Floats, int], Floats], view: View) -> _Compute:
    return lambda rows, block, threads: compute(rows.seen_as(view).values(block), threads)


def _through(members: list[list[NetworkLayer]], view: View) -> _Compute:
    networks = list(map(native_network, members))
    return lambda rows, block, threads: core.predict_together(
        networks, rows.seen_as(view).take(block), threads
    )


def in_blocks(
    compute: Callable[[RowStore, slice, int], Outcome], model: Model, threads: int
) -> Callable[[RowStore], Iterator[Outcome]]:
    inputs = (
        len(model.encoding.codes)
        if model.network and model.predictor.view == "codes"
        else model.sizes[0]
    )
    widest = max(
        inputs, *model.sizes[1:], model.task.outputs if isinstance(model.task, Classes) else 1
    )
    return lambda rows: computed_blocks(partial(compute, rows), len(rows), widest, threads)
