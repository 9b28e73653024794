"""Defaults for pretraining a convolutional layer."""

import math
from dataclasses import replace

from dbncli.errors import InputError
from dbncli.settings import LayerSettings
from dbncli.training.blueprint import Blank
from dbncli.training.defaults.rules import epochs_for, filled


def for_convolution(given: LayerSettings, rows: int, blank: Blank) -> LayerSettings:
    """Each row shows a filter many patches, so small batches and few epochs are enough."""
    convolution = blank.form.convolution
    assert convolution is not None
    if given.method not in ("cd", "pcd") or given.centering == "on":
        raise InputError(
            f"{convolution.filters} takes --method cd or pcd, and no centering. "
            "Give a value for each layer."
        )
    if convolution.group * (given.sparsity_target or 0) > 1:
        raise InputError(
            f"In {convolution.filters}, at most one of {convolution.group} units is on, so "
            f"--sparsity-target can be at most {1 / convolution.group:.3g}."
        )
    batch_size, persistent = min(given.batch_size or 32, rows), given.method == "pcd"
    gaussian = blank.runs[0][0] == "gaussian"
    # Every filter at every tap pushes on a visible unit, and all of them step the same way.
    pushes = math.prod(convolution.patch) * blank.hidden
    rate = min(0.01, 2 / max(pushes, convolution.taps)) if gaussian else min(0.1, 40 / pushes)
    return filled(
        replace(
            given,
            batch_size=batch_size,
            dropout=None,
            temperatures=None,
            chains=(given.chains or batch_size) if persistent else None,
        ),
        epochs=epochs_for(max(2000, 15 * math.sqrt(rows)), rows, batch_size),
        learning_rate=rate,
        momentum=0.5 if persistent else 0.9,
        weight_decay=2e-4,
        gibbs_steps=1,
        centering="off",
        average=0.0,
        # There are more hidden units than inputs. Unless most are off, they just copy the image.
        sparsity_target=0.1 / convolution.group,
        sparsity_cost=0.0 if given.sparsity_target == 0 else 1.0,
    )
