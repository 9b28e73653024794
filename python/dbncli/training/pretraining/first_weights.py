"""Where a layer starts."""

from dataclasses import replace

import numpy as np

from dbncli.arrays import Floats
from dbncli.model.layer import Layer, units_of_type
from dbncli.settings import LayerSettings
from dbncli.training.pretraining.blueprint import Blank


def random_layer(
    blank: Blank, base: Floats, settings: LayerSettings, generator: np.random.Generator
) -> Layer:
    """Small weights, and visible biases that already give each unit its mean in the data."""
    weight = generator.standard_normal(blank.weights, np.float32)
    weight *= settings.init_std or 0
    log_variance = np.zeros_like(base) if units_of_type(blank.runs, "gaussian").any() else None
    hidden_bias = np.zeros(blank.hidden, np.float32)
    if (convolution := blank.form.convolution) and (target := settings.sparsity_target):
        hidden_bias += np.log(target / max(target, 1 - convolution.group * target))
    return Layer(weight, base, hidden_bias, log_variance, base, blank.runs, blank.form)


def mirror_image(below: Layer, fresh: Layer) -> Layer:
    """The same RBM upside down gives its hidden units the prior that they already had, so the stack
    starts out as likely as that layer alone (Hinton et al., 2006). Spare units start out off."""
    weight, visible_bias = fresh.weight.copy(), fresh.visible_bias.copy()
    hidden_bias = np.full_like(fresh.hidden_bias, -4)
    mirrored, inputs = slice(below.inputs), slice(fresh.inputs)
    weight[inputs, mirrored] = below.weight.T
    visible_bias[inputs], hidden_bias[mirrored] = below.hidden_bias, below.visible_bias
    return replace(fresh, weight=weight, visible_bias=visible_bias, hidden_bias=hidden_bias)
