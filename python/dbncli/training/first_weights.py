"""Where a layer starts."""

from dataclasses import replace

import numpy as np

from dbncli.arrays import Floats, Runs
from dbncli.layer import Form, Layer, units_of_type


def random_layer(
    base: Floats,
    units: int,
    runs: Runs,
    form: Form,
    deviation: float,
    generator: np.random.Generator,
) -> Layer:
    """Small weights, and visible biases that already give each unit its mean in the data."""
    weight = generator.standard_normal((len(base), units), np.float32)
    weight *= deviation
    log_variance = np.zeros_like(base) if units_of_type(runs, "gaussian").any() else None
    return Layer(weight, base, np.zeros(units, np.float32), log_variance, base, runs, form)


def mirror_image(below: Layer, fresh: Layer) -> Layer:
    """The same RBM upside down gives its hidden units the prior that they already had, so the stack
    starts out as likely as that layer alone (Hinton et al., 2006). Spare units start out off."""
    weight, visible_bias = fresh.weight.copy(), fresh.visible_bias.copy()
    hidden_bias = np.full_like(fresh.hidden_bias, -4)
    mirrored, inputs = slice(below.inputs), slice(fresh.inputs)
    weight[inputs, mirrored] = below.weight.T
    visible_bias[inputs], hidden_bias[mirrored] = below.hidden_bias, below.visible_bias
    return replace(fresh, weight=weight, visible_bias=visible_bias, hidden_bias=hidden_bias)
