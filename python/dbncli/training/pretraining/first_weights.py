"""The parameters that a layer has before it is trained."""

from dataclasses import replace

import numpy as np

from dbncli.arrays import Floats
from dbncli.model.layer import Layer
from dbncli.model.layer_spec import LayerSpec
from dbncli.training.defaults.resolved import ResolvedLayer


def random_layer(
    spec: LayerSpec, base: Floats, settings: ResolvedLayer, generator: np.random.Generator
) -> Layer:
    """Draw small weights. `base` has the visible biases that give units their means in the data."""
    weight = generator.standard_normal(spec.weight_shape, np.float32)
    weight *= settings.init_std
    log_variance = np.zeros_like(base) if spec.is_of_type("gaussian").any() else None
    hidden_bias = np.zeros(spec.hidden, np.float32)
    if (convolution := spec.convolution) and (target := settings.sparsity_target):
        hidden_bias += np.log(target / max(target, 1 - convolution.group * target))
    return Layer(spec, weight, base, hidden_bias, log_variance, base)


def mirror_image(below: Layer, fresh: Layer) -> Layer:
    """Copy the transposed RBM below into a fresh layer, whose spare hidden units start out off.
    The lower RBM's hidden units then keep the prior that they had, so the stack starts out as
    likely as that RBM alone (Hinton et al., 2006)."""
    weight, visible_bias = fresh.weight.copy(), fresh.visible_bias.copy()
    hidden_bias = np.full_like(fresh.hidden_bias, -4)
    mirrored, inputs = slice(below.spec.inputs), slice(fresh.spec.inputs)
    weight[inputs, mirrored] = below.weight.T
    visible_bias[inputs], hidden_bias[mirrored] = below.hidden_bias, below.visible_bias
    return replace(fresh, weight=weight, visible_bias=visible_bias, hidden_bias=hidden_bias)
