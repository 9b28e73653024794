"""Fitting a regression's intervals to its errors on held-out rows."""

from collections.abc import Sequence

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.data.matrices import blocks
from dbncli.encoding.codes import Code
from dbncli.model.intervals import FEWEST_ROWS, STEPS_PER_DECADE, Intervals, signals_of
from dbncli.model.network import NetworkLayer, native_network
from dbncli.training.finetuning.error_scale import fit_error_scale
from dbncli.training.run.examples import Examples

_MOST_ROWS, _ENOUGH_ROWS = 1 << 14, 1 << 10
_MOST_OUTPUTS = 1 << 18  # rows times targets, unless that leaves fewer than enough rows
_MOST_CODES = 256  # times targets; with more, a row's scale depends on its prediction alone
_USUAL = 0.95  # the share of held-out rows on which the members' disagreement counts as usual
_LEAST_SHRINKAGE = 0.9  # an ensemble's errors are seldom under this share of a member's


def fit_intervals(
    members: list[list[NetworkLayer]],
    held_out: Examples,
    codes: Sequence[Code],
    groups: float,
    threads: int,
) -> list[Intervals]:
    """Those of each target; or none, if too few rows were held out. `codes` describe the rows'
    values, and are empty unless those are a table's. `groups` is the number of --group values
    among the rows, or infinite if there are none."""
    assert held_out.targets is not None
    targets = held_out.targets.shape[1]
    weights = np.ones(len(held_out.rows)) if held_out.weights is None else held_out.weights
    rows = np.flatnonzero(weights > 0)
    if len(rows) < FEWEST_ROWS:
        return []
    most = min(_MOST_ROWS, max(_ENOUGH_ROWS, _MOST_OUTPUTS // targets))
    if len(rows) > most:
        rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))

    outputs = np.empty((len(members), len(rows), targets), np.float32)
    for own, network in zip(outputs, map(native_network, members), strict=True):
        for block in blocks(len(rows), held_out.rows.units):
            own[block] = network.predict(held_out.rows.take(rows[block]), threads)
    codes = codes if len(codes) * targets <= _MOST_CODES else ()
    values = held_out.rows.values(rows) if codes else np.empty((len(rows), 0), np.float32)
    categorical = [False, *(code.categories > 0 for code in codes)]
    judges = None if held_out.ends is None else np.searchsorted(held_out.ends, rows, "right")
    return [
        _for_target(outputs[:, :, i], judges, actual, values, categorical, weights[rows], groups)
        for i, actual in enumerate(held_out.targets[rows].T)
    ]


def _for_target(
    outputs: Floats,
    judges: Array | None,
    actual: Floats,
    codes: Floats,
    categorical: list[bool],
    weights: Array,
    groups: float,
) -> Intervals:
    """`outputs` is members by rows. `judges` names the one member that held out each row, and is
    None if they all did."""
    predicted = outputs.mean(axis=0) if judges is None else outputs[judges, np.arange(len(actual))]
    signals, errors = signals_of(predicted, codes), np.abs(actual - predicted, dtype=float)
    scale = fit_error_scale(signals, categorical, errors, weights, groups)
    scales = scale.of(signals)
    errors, disagreement = errors / scales, outputs.std(axis=0) / scales
    if judges is not None:
        errors *= _shrinkage(errors, disagreement, weights)
    usual = np.quantile(disagreement, _USUAL, weights=weights, method="inverted_cdf")
    return Intervals(scale, _quantiles(errors, weights, groups), float(usual))


def _shrinkage(errors: Array, disagreement: Array, weights: Array) -> float:
    """The size of the ensemble's errors over that of one member's. A member's mean squared error is
    the ensemble's plus the members' variance."""
    of_member, variance = (np.sum(weights * each**2) for each in (errors, disagreement))
    return float(np.sqrt(max(1 - variance / of_member, _LEAST_SHRINKAGE**2))) if of_member else 1


def _quantiles(errors: Array, weights: Array, groups: float) -> list[float]:
    """At each step that these rows reach. A new row's error is under the kth least of n with the
    chance k / (n + 1), so that is its level. With groups, n is their number."""
    order = np.argsort(errors, kind="stable")
    new_row = max(np.sum(weights**2) / weights.sum(), weights.sum() / max(groups, FEWEST_ROWS))
    levels = np.cumsum(weights[order]) / (weights.sum() + new_row)
    steps = np.arange(1 + int(-STEPS_PER_DECADE * np.log10(1 - levels[-1])))
    quantiles = np.interp(1 - 0.1 ** (steps / STEPS_PER_DECADE), [0, *levels], [0, *errors[order]])
    return [float(f"{quantile:.4g}") for quantile in quantiles]
