"""Defaults for pretraining."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from dbncli.architecture import Architecture
from dbncli.arrays import UnitGroups
from dbncli.encoding.encoding import Encoding
from dbncli.errors import InputError
from dbncli.model.layer_spec import LayerSpec
from dbncli.settings import LayerSettings
from dbncli.training.defaults.convolution import for_convolution
from dbncli.training.defaults.rules import (
    batch_size_for,
    epochs_for,
    filled,
    is_plain,
    momentum_for,
    refuse,
)
from dbncli.training.run.resolved import ResolvedLayer

_SMALL = 20_000  # weights
_INIT_STD = 0.01
_RBM_ONLY = ("gibbs_steps", "momentum", "centering", "average", "sparsity_target")


@dataclass(frozen=True)
class Place:
    """What an RBM is for in its stack."""

    density: bool = False  # it and any neighbours have persistent chains
    linear: bool = False
    labelled: bool = False


def for_stack(
    given: Sequence[LayerSettings],
    rows: int,
    specs: Sequence[LayerSpec],
    sizes: Architecture,
    encoding: Encoding,
) -> list[ResolvedLayer]:
    """CD-1 makes good features quickly. The top RBM is the density, so its chains persist."""
    top = given[-1].method or ("cd" if sizes.code != "binary" or sizes.filters else "pcd")
    methods = [each.method or "cd" for each in given[:-1]] + [top]
    _check(given, methods, sizes, encoding)
    runs, hidden = [spec.visible for spec in specs], [spec.hidden for spec in specs]
    settings = []
    for index, (each, method) in enumerate(zip(given, methods, strict=True)):
        is_top, nearby = index == len(hidden) - 1, methods[max(0, index - 1) : index + 2]
        place = Place(
            set(nearby) <= {"pcd", "pt"},
            is_top and sizes.code == "linear",
            is_top and sizes.joint_labels,
        )
        rbms = index > len(sizes.filters) and "autoencoder" not in nearby[:2] and not place.linear
        mirrors = rbms and _can_mirror(runs[index - 1], hidden[index])
        if each.init == "tied" and not mirrors:
            raise InputError(
                f"--init tied does not fit layer {index + 1}: it needs a layer below with binary "
                "inputs, and at least as many units as those. Give a value for each layer."
            )
        init = each.init or ("tied" if mirrors and place.density else "random")
        each = replace(each, method=method, init=init)
        if index < len(sizes.filters):
            settings.append(for_convolution(each, rows, specs[index]))
        elif method == "autoencoder":
            settings.append(_for_autoencoder(each, rows, runs[index], hidden[index]))
        else:
            settings.append(for_rbm(each, rows, runs[index], hidden[index], encoding, place))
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
        refuse(each, "autoencoders", *_RBM_ONLY)


def _can_mirror(below: UnitGroups, hidden: int) -> bool:
    return all(kind == "binary" for kind, _ in below) and sum(n for _, n in below) <= hidden


def for_rbm(
    given: LayerSettings, rows: int, runs: UnitGroups, hidden: int, encoding: Encoding, place: Place
) -> ResolvedLayer:
    density, batch_size = place.density, batch_size_for(given.batch_size, rows, 100)
    types, visible = {kind for kind, _ in runs}, sum(size for _, size in runs)
    persistent = given.method != "cd"
    plain = is_plain(encoding, given.method)
    # In a small model, further sweeps cost little and let chains keep up with a higher rate.
    small = persistent and visible * hidden <= _SMALL
    rate = 0.1 if plain or small else 0.05
    length = 1.0  # of a document: each of its words adds to the gradient
    if encoding.counts and "counts" in types:
        length = max(1, statistics.mean(encoding.counts.lengths))
        rate = min(0.03, 2 / length, 8 / hidden)
    if "gaussian" in types:  # unbounded units overshoot when many units push them at once
        rate = min(0.01, 2 / max(visible, hidden))
    updates = max(2000, 50 * math.sqrt(rows))
    crowding = hidden / rows  # each hidden unit can learn some rows by heart
    if given.init == "tied":  # it starts out good, and long steps would undo that
        updates, rate = 1.5 * updates, rate / 5
    elif density:  # a density goes on gaining long after features have settled
        caution = min(1, math.sqrt(0.02 / crowding))
        updates, rate = updates * max(1, 8 * caution), rate * max(0.3, caution)
    elif persistent:
        updates *= 2
    if place.linear:  # unbounded units, which a rate fit for binary ones would throw about
        rate /= 20
    decay = min(0.002 if density else 2e-4, max(2e-5, crowding**2 / 3)) if persistent else 2e-4
    if place.labelled and not density and is_plain(encoding, "cd"):
        # Labels are few among many units: they need longer steps, and bear less decay.
        rate, decay = 0.1, 5e-5 if crowding < 0.1 else decay
    return filled(
        ResolvedLayer,
        replace(given, batch_size=batch_size),
        chains=batch_size,
        temperatures=8,
        epochs=epochs_for(updates, rows, batch_size),
        # Smaller batches are noisier, and more of them fit in an epoch.
        learning_rate=rate * min(1, math.sqrt(batch_size / 100)),
        momentum=momentum_for(given.method),
        weight_decay=decay,
        gibbs_steps=3 if small and given.method == "pcd" else 1,
        centering="off" if plain else "on",
        # Chains cross between modes so rarely that the modes' masses swing. The mean is steadier.
        average=0.2 if density else 0.0,
        init_std=_INIT_STD,
        sparsity_target=0.0,
        sparsity_cost=1 / length if given.sparsity_target else 0.0,
    )


def _for_autoencoder(
    given: LayerSettings, rows: int, runs: UnitGroups, hidden: int
) -> ResolvedLayer:
    batch_size = batch_size_for(given.batch_size, rows, 128)
    return filled(
        ResolvedLayer,
        replace(given, batch_size=batch_size),
        epochs=epochs_for(max(2000, 25 * math.sqrt(rows)), rows, batch_size),
        learning_rate=min(0.02, 4 / max(hidden, sum(size for _, size in runs))),
        weight_decay=0.01,
        dropout=0.25,
        init_std=_INIT_STD,
        sparsity_target=0.0,
    )
