"""The settings for training a finished stack further, or adding layers to it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import msgspec

from dbncli.architecture import Architecture, Filters
from dbncli.errors import InputError
from dbncli.model.layer import Layer
from dbncli.model.layer_spec import LayerSpec
from dbncli.model.model import Model
from dbncli.settings import LayerSettings, check_counts

NETWORK_DROPPED = "The fine-tuned network is dropped: run `dbn finetune` again afterwards."


def checked(model: Model, sizes: Architecture) -> Architecture:
    """A top layer keeps its labels or linear units, and so must stay at the top."""
    top = model.stack[-1].spec
    if len(sizes.hidden) > len(model.stack):
        if top.labels or not top.binary_states:
            raise InputError("No layer can go above one with labels or linear units.")
        return sizes
    if (sizes.joint_labels and not top.labels) or sizes.code not in ("binary", top.hidden_type):
        raise InputError("With --from, --joint-labels and --code need a new layer in --layers.")
    return replace(sizes, code=top.hidden_type, joint_labels=bool(top.labels))


def losses(model: Model) -> Iterator[str]:
    if model.up_down:
        yield "The weights that up-down untied are dropped."
    if model.network:
        yield NETWORK_DROPPED


def retied(layer: Layer, spec: LayerSpec) -> Layer:
    """As pretraining left it."""
    if spec.autoencoder != layer.spec.autoencoder:
        raise InputError("--method cannot turn an RBM into an autoencoder, nor the reverse.")
    if spec.autoencoder:
        return layer
    tied = layer.weight, layer.visible_bias, layer.hidden_bias, layer.log_variance, layer.base_bias
    return Layer(spec, *tied)


def layer_settings(
    model: Model, hidden: Sequence[Filters | int], given: Mapping[str, Sequence[Any]]
) -> list[LayerSettings]:
    """If layers are added, options are for them alone, unless they have a value for every layer.
    An old layer keeps its settings, save for its epochs, and unless its method changes."""
    old, depth = len(model.stack), len(hidden)
    if tuple(hidden[:old]) != (own := model.architecture).hidden:
        raise InputError(f"--layers must begin with the --from model's own layers: {own}.")
    for_all = {name: v for name, v in given.items() if len(v) == depth or depth == old}
    for_new = {name: v for name, v in given.items() if name not in for_all}
    check_counts(for_all, depth)
    check_counts(for_new, depth - old)
    recorded = model.record.recipe.settings if model.record else {}
    settings = []
    for layer in range(depth):
        values = {name: v[layer % len(v)] for name, v in for_all.items()}
        if layer >= old:
            values |= {name: v[(layer - old) % len(v)] for name, v in for_new.items()}
        else:
            values = _inherited(recorded, layer, values) | values
            values["init"] = "random"  # it starts from its own weights
            values.setdefault("epochs", 0 if depth > old else None)
        settings.append(LayerSettings(**values))
    return settings


def _inherited(recorded: Mapping[str, Any], layer: int, given: Mapping[str, Any]) -> dict[str, Any]:
    names = {field.name for field in fields(LayerSettings)} - {"epochs", "init"}
    if "sparsity_target" in given:
        names.remove("sparsity_cost")
    try:
        values = {name: recorded[name][layer] for name in names & recorded.keys()}
        msgspec.convert(values, LayerSettings)
    except (LookupError, TypeError, msgspec.ValidationError) as error:
        raise InputError(f"The --from model's settings are damaged ({error}).") from error
    return values if given.get("method") in (None, values.get("method")) else {}
