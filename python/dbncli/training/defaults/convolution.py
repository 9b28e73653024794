"""Defaults for pretraining a convolutional layer."""

import math
from dataclasses import replace

from dbncli.errors import InputError
from dbncli.model.layer_spec import LayerSpec
from dbncli.settings.training import LayerSettings
from dbncli.training.defaults.regimes import CONVOLUTION
from dbncli.training.defaults.resolved import ResolvedLayer
from dbncli.training.defaults.rules import epochs_for, filled, momentum_for


def for_convolution(given: LayerSettings, rows: int, spec: LayerSpec) -> ResolvedLayer:
    convolution = spec.convolution
    assert convolution is not None
    if given.method not in ("cd", "pcd"):
        raise InputError(
            f"{convolution.filters} takes --method cd or pcd. Give a value for each layer."
        )
    if convolution.group * (given.sparsity_target or 0) > 1:
        raise InputError(
            f"In {convolution.filters}, at most one of {convolution.group} units is on, so "
            f"--sparsity-target can be at most {1 / convolution.group:.3g}."
        )
    batch_size = min(given.batch_size or CONVOLUTION.batch_size, rows)
    # There are more hidden units than inputs. Unless most are off, they just copy the image.
    target = 0.25 / convolution.group if given.sparsity_target is None else given.sparsity_target
    gaussian = spec.visible[0][0] == "gaussian"
    # The gradient is a mean over sites, most of which have little to say, so rates can be high.
    # But all the units that are on above a pixel push it the same way.
    pushes = math.prod(convolution.patch) * spec.hidden * (target or 1 / (1 + convolution.group))
    rate = min(1, 8 / math.sqrt(convolution.taps), 100 / pushes) / (10 if gaussian else 1)
    return filled(
        ResolvedLayer,
        replace(given, batch_size=batch_size),
        regime=CONVOLUTION.name,
        chains=batch_size,
        epochs=epochs_for(CONVOLUTION.updates(rows), rows, batch_size),
        learning_rate=rate,
        momentum=momentum_for(given.method),
        weight_decay=CONVOLUTION.weight_decay[0],
        gibbs_steps=1,
        centering="on",
        # Filters that start out near 0 all learn the same blur.
        init_std=convolution.taps**-0.5,
        average=0.0,
        sparsity_target=target,
        sparsity_cost=1.0 if target else 0.0,
    )
