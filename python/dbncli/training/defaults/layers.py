"""Defaults for pretraining."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dbncli.architecture import Architecture
from dbncli.arrays import UnitGroups
from dbncli.encoding.encoding import Encoding
from dbncli.errors import InputError
from dbncli.model.layer_spec import LayerSpec
from dbncli.settings.training import LayerSettings
from dbncli.training.defaults import regimes
from dbncli.training.defaults.convolution import for_convolution
from dbncli.training.defaults.regimes import RbmRegime
from dbncli.training.defaults.resolved import RBM_ONLY, ResolvedLayer
from dbncli.training.defaults.rules import (
    batch_size_for,
    between,
    columns_by_type,
    epochs_for,
    filled,
    filled_for_adam,
    momentum_for,
    needs_centering,
    refuse,
    wideness,
)

_INIT_STD = 0.01
_RATE_OF_BINS = 0.05
_MOST_SLOWDOWN_PER_COLUMN = 1.4


def for_stack(
    given: Sequence[LayerSettings],
    rows: int,
    specs: Sequence[LayerSpec],
    sizes: Architecture,
    encoding: Encoding,
) -> list[ResolvedLayer]:
    """Resolve each layer's settings. Lower layers learn features by CD, and the top RBM, which is
    the density, by persistent chains."""
    top = given[-1].method or ("cd" if sizes.code != "binary" or sizes.filters else "pcd")
    methods = [each.method or "cd" for each in given[:-1]] + [top]
    _check(given, methods, sizes, encoding)
    groups, hidden = [spec.visible for spec in specs], [spec.hidden for spec in specs]
    settings = []
    for index, (each, method) in enumerate(zip(given, methods, strict=True)):
        is_top, nearby = index == len(hidden) - 1, methods[max(0, index - 1) : index + 2]
        binary = specs[index].binary_states
        if method == "cd":
            regime = regimes.FEATURES if binary else regimes.LINEAR_CODE
        else:
            regime = regimes.DENSITY if set(nearby) <= {"pcd", "pt"} else regimes.PERSISTENT
        follows_dense_rbm = index > len(sizes.filters) and "autoencoder" not in nearby[:2]
        below = groups[index - 1] if follows_dense_rbm and binary else None
        init, tied = _tying(each.init, regime, below, hidden[index], index + 1)
        each = replace(each, method=method, init=init)
        if index < len(sizes.filters):
            settings.append(for_convolution(each, rows, specs[index]))
        elif method == "autoencoder":
            settings.append(_for_autoencoder(each, rows, groups[index], hidden[index]))
        else:
            has_labels = is_top and sizes.joint_labels and regime is not regimes.DENSITY
            labelled = wideness(encoding) if has_labels else 0
            settings.append(
                for_rbm(each, rows, groups[index], hidden[index], encoding, regime, tied, labelled)
            )
        if each.sparsity_cost and not settings[-1].sparsity_target:
            raise InputError("--sparsity-cost does nothing without --sparsity-target.")
    return settings


def _check(
    given: Sequence[LayerSettings], methods: list[str], sizes: Architecture, encoding: Encoding
) -> None:
    """Refuse options that clash, or that no layer would use."""
    top, persistent = methods[-1], [method in ("pcd", "pt") for method in methods]
    if sizes.filters and (sizes.joint_labels or sizes.code != "binary"):
        raise InputError("--joint-labels and --code are not for a stack with convolutions.")
    if sizes.code != "binary" and (
        persistent[-1] or sizes.joint_labels or given[-1].sparsity_target
    ):
        raise InputError(
            f"A --code {sizes.code} layer takes no persistent chains, labels or sparsity target."
        )
    if sizes.joint_labels and (top == "autoencoder" or (len(methods) == 1 and encoding.counts)):
        raise InputError(
            "--joint-labels needs an RBM at the top, and a layer between it and counts."
        )
    if any(each.dropout for each in given) and "autoencoder" not in methods:
        raise InputError("In pretraining, --dropout does nothing without --method autoencoder.")
    if any(each.chains for each in given) and not any(persistent):
        raise InputError("--chains does nothing without --method pcd or pt.")
    if any(each.temperatures for each in given) and "pt" not in methods:
        raise InputError("--temperatures does nothing without --method pt.")
    for each in given if set(methods) == {"autoencoder"} else ():
        refuse(each, "autoencoders", "sparsity_target", *RBM_ONLY)


def _tying(
    init: str | None, regime: RbmRegime, below: UnitGroups | None, hidden: int, number: int
) -> tuple[str, float]:
    """Return a layer's --init, and how far the regime TIED applies to it, from 0 to 1. `below` has
    the visible units of the RBM below, if that is of a kind that this layer could mirror."""
    columns = columns_by_type(below or ())
    inputs, not_binary = sum(size for _, size in below or ()), columns.total() - columns["binary"]
    has_room = below is not None and inputs <= hidden
    if init == "tied" and (not has_room or not_binary):
        raise InputError(
            f"--init tied does not fit layer {number}: it needs a layer below with binary "
            "inputs, and at least as many units as those. Give a value for each layer."
        )
    if init or not has_room or regime is not regimes.DENSITY:
        return init or "random", float(init == "tied")
    # The default rate has no cliff where tying becomes possible: it falls as spare hidden units
    # are added, and rises again over the first few columns that are not binary.
    spare = min(1, (hidden - inputs) / max(inputs, 10))
    return "random" if not_binary else "tied", spare * max(0, 1 - not_binary / 4)


def for_rbm(
    given: LayerSettings,
    rows: int,
    groups: UnitGroups,
    hidden: int,
    encoding: Encoding,
    regime: RbmRegime,
    tied: float = 0,
    labelled: float = 0,
) -> ResolvedLayer:
    """Resolve one dense RBM's settings. `tied` and `labelled` say how far the regime TIED and
    the variant LABELLED apply, from 0 to 1."""
    batch_size = batch_size_for(given.batch_size, rows, regime.batch_size)
    if given.method == "cd":
        blend, share = regimes.WIDE, wideness(encoding)
    else:
        blend, share = regimes.SMALL, regimes.SMALL.share(hidden * sum(n for _, n in groups))
    gibbs_steps = round(between(1, 3, share)) if given.method == "pcd" else 1
    if labelled > 0 and labelled >= share:
        blend, share = regimes.LABELLED, labelled
    counts = encoding.counts if "counts" in dict(groups) else None
    words = max(1, statistics.mean(counts.lengths)) if counts else 1.0
    unit_rate = _visible_rate(
        groups, hidden, between(0.05, 0.1, share), words, given.centering != "off"
    )
    updates, rate = regime.updates(rows), unit_rate / regime.slowdown
    crowding = hidden / rows  # each hidden unit can learn some rows by heart
    if regime is regimes.DENSITY:
        caution = min(1, math.sqrt(0.02 / crowding))
        updates, rate = updates * max(1 / 8, caution), rate * max(0.3, caution)
    updates = between(updates, regimes.TIED.updates(rows), tied * (given.init == "tied"))
    rate = between(rate, unit_rate / regimes.TIED.slowdown, tied)
    decay = regime.bounded_decay(crowding**2 / 3)
    decay = between(decay, 5e-5, labelled * float(np.interp(crowding, (0.05, 0.2), (1, 0))))
    # Smaller batches are noisier, and more of them fit in an epoch.
    rate *= min(1, math.sqrt(batch_size / 100))
    if encoding.has_bins and groups == encoding.unit_groups() and regime.slowdown == 1:
        rate = _with_bins(rate, encoding.binned_columns, columns_by_type(groups).total())
    return filled(
        ResolvedLayer,
        replace(given, batch_size=batch_size),
        regime=blend.title(regimes.TIED if given.init == "tied" and tied >= 0.5 else regime, share),
        chains=batch_size,
        temperatures=8,
        epochs=epochs_for(updates, rows, batch_size),
        learning_rate=rate,
        momentum=momentum_for(given.method),
        weight_decay=decay,
        gibbs_steps=gibbs_steps,
        centering="on" if needs_centering(encoding, given.method) else "off",
        average=regime.average,
        init_std=_INIT_STD,
        sparsity_target=0.0,
        sparsity_cost=1 / words if given.sparsity_target else 0.0,
    )


def _with_bins(rate: float, binned: int, columns: int) -> float:
    """Move the rate to that of bins, in full once half of the columns are binned. A bin is on in
    few rows, so its weights learn too little at a small table's usual rate. At a large table's,
    persistent chains lose whole clusters."""
    wanted, most = (
        between(rate, _RATE_OF_BINS, min(1, 2 * binned / columns)),
        _MOST_SLOWDOWN_PER_COLUMN ** min(binned, 100),
    )
    return min(max(wanted, rate / most), rate * most)


def _visible_rate(
    groups: UnitGroups, hidden: int, binary_rate: float, words: float, centred: bool
) -> float:
    """Return the geometric mean of the unit types' rates, weighted by their shares of the columns.
    `words` is a row's mean total of word counts. In a table of very few columns, a column's share
    is so large that its effect is capped. Without centering, an unbounded unit diverges above its
    own rate, so the least of the types' rates holds."""
    columns = columns_by_type(groups)
    own_rates = {
        # Unbounded units overshoot when many units push them at once.
        "gaussian": min(0.01, 2 / max(columns["gaussian"], hidden)),
        # Each word of a document adds to the gradient.
        "counts": min(0.03, 2 / words, 8 / hidden),
    }
    if not centred:
        return min([binary_rate, *(rate for kind, rate in own_rates.items() if columns[kind])])
    rate = binary_rate  # which softmax groups have too
    for kind, own_rate in own_rates.items():
        by_share = between(rate, rate / binary_rate * own_rate, columns[kind] / columns.total())
        rate = max(by_share, rate * _MOST_SLOWDOWN_PER_COLUMN ** -columns[kind])
    return rate


def _for_autoencoder(
    given: LayerSettings, rows: int, groups: UnitGroups, hidden: int
) -> ResolvedLayer:
    width = max(hidden, sum(size for _, size in groups))
    defaults: dict[str, Any] = {"dropout": 0.25, "init_std": _INIT_STD, "sparsity_target": 0.0}
    return filled_for_adam(ResolvedLayer, given, regimes.DENOISING, rows, width, **defaults)
