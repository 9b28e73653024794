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
from dbncli.settings.training import LayerSettings, PerLayer

NETWORK_DROPPED = "The fine-tuned network is dropped: run `dbn finetune` again afterwards."


def checked(model: Model, sizes: Architecture) -> Architecture:
    """Return `sizes` with the labels or linear units of the model's top layer. Such a layer must
    stay at the top, and an existing layer cannot gain either."""
    top = model.stack[-1].spec
    if len(sizes.hidden) > len(model.stack):
        if top.labels or not top.binary_states:
            raise InputError(
                "No layer can go above one with labels or with a --code that is not binary."
            )
        return sizes
    if (sizes.joint_labels and not top.labels) or sizes.code not in ("binary", top.hidden_type):
        raise InputError("With --from, --joint-labels and --code need a new layer in --layers.")
    return replace(sizes, code=top.hidden_type, joint_labels=bool(top.labels))


def dropped_parts(model: Model) -> Iterator[str]:
    """Yield a note on each part of the model that further pretraining discards."""
    if model.up_down:
        yield "The weights that up-down untied are dropped."
    if model.network:
        yield NETWORK_DROPPED


def retied(layer: Layer, spec: LayerSpec) -> Layer:
    """Return the layer without the generative weights that up-down untied from it."""
    if spec.autoencoder != layer.spec.autoencoder:
        raise InputError("--method cannot turn an RBM into an autoencoder, nor the reverse.")
    if spec.autoencoder:
        return layer
    tied = layer.weight, layer.visible_bias, layer.hidden_bias, layer.log_variance, layer.base_bias
    return Layer(spec, *tied)


def layer_settings(
    model: Model, hidden: Sequence[Filters | int], given: PerLayer
) -> list[LayerSettings]:
    """Return the settings of each layer, old and new. When layers are added, an option applies to
    the new ones alone unless it has a value for every layer, and the old ones are not trained.
    An old layer inherits its recorded settings, except its epochs, unless its method changes."""
    old, depth = len(model.stack), len(hidden)
    if tuple(hidden[:old]) != (own := model.architecture).hidden:
        raise InputError(f"--layers must begin with the --from model's own layers: {own}.")
    for_all = {name: v for name, v in given.values.items() if len(v) == depth or depth == old}
    for_new = {name: v for name, v in given.values.items() if name not in for_all}
    of_all, of_new = PerLayer(for_all).by_layer(depth), PerLayer(for_new).by_layer(depth - old)
    recorded = model.record.recipe.settings if model.record else {}
    settings = []
    for layer, values in enumerate(of_all):
        if layer >= old:
            values |= of_new[layer - old]
        else:
            values = _inherited(recorded, layer, values) | values
            values["init"] = "random"  # it starts from its own weights
            values.setdefault("epochs", 0 if depth > old else None)
        settings.append(LayerSettings(**values))
    return settings


def _inherited(recorded: Mapping[str, Any], layer: int, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of an old layer's recorded settings that still hold beside the given ones."""
    names = {field.name for field in fields(LayerSettings)} - {"epochs", "init"}
    if "sparsity_target" in given:
        names.remove("sparsity_cost")
    try:
        values = {name: recorded[name][layer] for name in names & recorded.keys()}
        msgspec.convert(values, LayerSettings)
    except (LookupError, TypeError, msgspec.ValidationError) as error:
        raise InputError(f"The --from model's settings are damaged ({error}).") from error
    return values if given.get("method") in (None, values.get("method")) else {}
