"""A model as a graph: its layers from the visible one up, and the connections between them."""

from dataclasses import dataclass

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.model.model import Model
from dbncli.model.tasks import Classes, Quantities

_UNIT_TYPES = {"gaussian": "Gaussian", "counts": "count"}


@dataclass(frozen=True)
class Node:
    name: str
    detail: str
    units: int


@dataclass(frozen=True)
class Connection:
    """Each mapping holds the versions of one parameter, the first being the one to speak of."""

    name: str
    weights: dict[str, Floats]
    visible_biases: dict[str, Floats]
    hidden_biases: dict[str, Floats]

    @property
    def weight(self) -> Floats:
        return next(iter(self.weights.values()))


def layer_label(model: Model, index: int) -> tuple[str, str]:
    """A layer's name and what it is made of. The visible layer is 0."""
    if index and (convolution := model.specs[index - 1].convolution):
        return (
            f"Hidden {index}",
            f"{convolution.output.channels} maps of {convolution.output.plane}",
        )
    if index:
        name, kind = f"Hidden {index}", model.specs[index - 1].hidden_type
    else:
        kinds = dict.fromkeys(
            _UNIT_TYPES.get(kind, kind) for kind, _ in model.encoding.unit_groups()
        )
        name, kind = "Visible", ", ".join(kinds)
    labels = model.stack[index].spec.labels if index < len(model.stack) else 0
    return name, f"{model.sizes[index]:,} {kind}" + f" + {labels:,} labels" * bool(labels)


def nodes(model: Model) -> list[Node]:
    layers = [Node(*layer_label(model, index), size) for index, size in enumerate(model.sizes)]
    if not (head := model.predictor.head):
        return layers
    task, units = model.task, len(head[-1].bias)
    kind = "classes" if isinstance(task, Classes) else "target" + "s" * (units > 1)
    kind = kind if isinstance(task, Classes | Quantities) else "reconstructed"
    return [*layers, Node("Output", f"{units:,} {kind}", units)]


def connections(model: Model) -> list[Connection]:
    """The connection above each node but the last. An autoencoder's whole decoder counts as one."""
    found, predictor = [], model.predictor
    for index, (layer, tuned) in enumerate(zip(model.stack, predictor.features, strict=True)):
        tuned_weight, tuned_bias = (tuned.weight, tuned.bias) if predictor.head else (None, None)
        found.append(
            Connection(
                f"{'Autoencoder' if layer.spec.autoencoder else 'RBM'} {index + 1}"
                + (f": {each.filters}" if (each := layer.spec.convolution) else ""),
                _versions(
                    layer.weight, layer.recognition_weight, layer.generative_weight, tuned_weight
                ),
                _versions(layer.visible_bias, None, layer.generative_bias, None),
                _versions(layer.hidden_bias, layer.recognition_bias, None, tuned_bias),
            )
        )
    if predictor.head:
        weight, bias = predictor.head[-1].weight, predictor.head[-1].bias
        name = "Output layer" if isinstance(model.task, Classes | Quantities) else "Decoder's end"
        found.append(Connection(name, {"fine-tuned": weight}, {}, {"fine-tuned": bias}))
    return found


def _versions(*arrays: Floats | None) -> dict[str, Floats]:
    named = zip(("pretrained", "recognition", "generative", "fine-tuned"), arrays, strict=True)
    return {name: values for name, values in named if values is not None}


def bin_counts(arrays: list[Floats], bins: int) -> tuple[list[Array], Array]:
    """Each array's counts, in bins that they share; and the edges."""
    low = np.float64(min(each.min() for each in arrays))
    high = np.float64(max(each.max() for each in arrays))
    if low == high:
        low, high = low - max(1, abs(low)), high + max(1, abs(high))
    counts = [np.histogram(each, bins, (low, high))[0] for each in arrays]
    return counts, np.linspace(low, high, bins + 1)
