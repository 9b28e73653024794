"""An autoencoder gives back numbers, not bins. So it starts from the Gaussian RBM that is nearest
to the one on bins."""

import msgspec
import numpy as np

from dbncli.arrays import Array
from dbncli.encoding.encoding import Encoding
from dbncli.model.layer import Layer


def unbinned_layer(layer: Layer, encoding: Encoding) -> Layer:
    """Replace each number's bins by one unit, whose weights are the slope of a line through the
    bins' weights."""
    layer = layer.given_label(None).recogniser()
    weights, visible_biases, hidden_bias, start = [], [], layer.hidden_bias.astype(float), 0
    for code in encoding.codes:
        span = slice(start, start := start + code.visible_units)
        weight: Array = layer.weight[span]
        visible_bias: Array = layer.visible_bias[span]
        if code.edges:
            moments = np.multiply(code.shares, code.knots)
            slope = moments / np.sum(moments * code.knots)
            hidden_bias += np.einsum("v,vh->h", code.shares, weight)
            weight = np.einsum("v,vh->h", slope, weight)[None]
            visible_bias = np.sum(slope * (visible_bias - np.log(code.shares)), keepdims=True)
        weights.append(weight)
        visible_biases.append(visible_bias)
    return Layer(
        msgspec.structs.replace(layer.spec, visible=encoding.unbinned.unit_groups()),
        np.vstack(weights, dtype=np.float32),
        np.concatenate(visible_biases, dtype=np.float32),
        hidden_bias.astype(np.float32),
    )
