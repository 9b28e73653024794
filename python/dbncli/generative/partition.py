"""An RBM's log Z: exactly where one layer can be enumerated, else by annealing."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.encoding.rows import whole
from dbncli.generative.streams import Stream
from dbncli.model.layer import Layer
from dbncli.phrases import Tell, keep_quiet
from dbncli.system.machine import useful_threads
from dbncli.system.native import core

BeforeSlice = Callable[[], None] | None  # saves a checkpoint, or shows progress

CHAINS = 128
TOLERANCE = 0.5  # nats, between the two directions and on either side of the estimate
TEMPERATURES = (30_000, 120_000, 480_000)  # each is tried until one is enough
_FEWEST_TEMPERATURES = 100
_BUDGET = 1.2e13  # for all attempts, in the units of `_sweep_cost`: about a minute on two cores
_MOST_STATES = 2**25
_MOST_TERMS = 2**35  # states times the other layer's units
_STATES_PER_BLOCK = 1 << 14
_WORK_PER_SLICE = 5e9


@dataclass(frozen=True)
class Partition:
    log_z: float
    interval: tuple[float, float]  # three standard errors, widened to hold any reverse estimate
    effective_chains: float | None = None  # None if it is exact
    temperatures: int | None = None
    reverse_log_z: float | None = None

    @property
    def reliable(self) -> bool:
        return all(abs(end - self.log_z) <= TOLERANCE for end in self.interval)


def exact(layer: Layer, threads: int, note: Tell = keep_quiet) -> Partition | None:
    """Sums over the layer with fewer states, or gives None if both have too many."""
    rbm, (visible, hidden) = layer.rbm(), layer.weight.shape
    choices: list[tuple[list[Array], int, Callable[[core.Rows], Array]]] = []
    if hidden <= 25:
        choices.append(([_BIT] * hidden, visible, lambda h: rbm.hidden_free_energy(h, 1, threads)))
    groups = layer.spec.visible
    if visible <= 2000 and all(kind in ("binary", "softmax") for kind, _ in groups):
        factors = [
            f for kind, n in groups for f in ([_BIT] * n if kind == "binary" else [np.eye(n)])
        ]
        choices.append((factors, hidden, lambda v: rbm.free_energy(v, threads)))
    for factors, others, free_energy in sorted(choices, key=lambda choice: _count(choice[0])):
        if _count(factors) <= min(_MOST_STATES, _MOST_TERMS / others):
            blocks, count = _all_states(factors)
            advance = _progress("Summing over states", count, 200 * _count(factors) * others, note)
            parts = []
            for states in blocks:
                advance()
                parts.append(_log_sum_exp(-free_energy(whole(states))))
            log_z = _log_sum_exp(np.array(parts))
            return Partition(log_z, (log_z, log_z))
    return None


def anneal(
    layer: Layer, temperatures: int, seed: int, threads: int, before_slice: BeforeSlice = None
) -> Partition:
    """AIS from the base-rate model. It tends to underestimate log Z, and so to flatter."""
    start = np.zeros((CHAINS, len(layer.visible_bias)), np.float32)
    estimates = _log_z_estimates(layer, start, schedule(temperatures), seed, threads, before_slice)
    weights = np.exp(estimates - estimates.max())
    log_z = float(estimates.max() + np.log(weights.mean()))
    error = 3 * float(weights.std(ddof=1) / weights.mean()) / math.sqrt(CHAINS)
    effective = float(weights.sum() ** 2 / np.square(weights).sum())
    return Partition(log_z, (log_z - error, log_z + error), effective, temperatures)


def estimate_log_z(
    layer: Layer, rows: Floats, seed: int, threads: int, note: Tell, steps: int | None = None
) -> Partition:
    """AIS, checked by annealing back from these rows of data (Burda et al., 2015), which tends to
    overestimate log Z. The interval therefore reaches from the one estimate to the other. Where
    they disagree, both run again for longer, unless the number of temperatures is given in `steps`.
    """
    if found := exact(layer, threads, note):
        return found
    for temperatures in [steps] if steps else attempts(layer):
        note(f"Annealing {CHAINS} chains each way through {temperatures:,} temperatures.")
        slices = 2 * math.ceil(temperatures / _sweeps_per_slice(CHAINS * layer.weight.size))
        advance = _progress("Annealing", slices, 2 * temperatures * _sweep_cost(layer), note)
        betas = schedule(temperatures)[::-1]
        reverse = float(_log_z_estimates(layer, rows, betas, seed, threads, advance).mean())
        found = anneal(layer, temperatures, seed, threads, advance)
        interval = min(found.interval[0], reverse), max(found.interval[1], reverse)
        found = replace(found, interval=interval, reverse_log_z=reverse)
        if found.reliable:
            break
    assert found is not None
    return found


def attempts(layer: Layer) -> Iterator[int]:
    """The numbers of temperatures to try in turn, which together stay within the budget. If what
    would be left after an attempt is too little for a clearly longer one, that attempt takes it
    all."""
    left = max(_FEWEST_TEMPERATURES, int(_BUDGET / (2 * _sweep_cost(layer))))
    for temperatures in TEMPERATURES:
        if left < 2.5 * temperatures:
            yield min(left, TEMPERATURES[-1])
            return
        yield temperatures
        left -= temperatures


def _sweep_cost(layer: Layer) -> float:
    """The cost of one sweep of all chains, in products of a weight with a state. Sampling a unit
    costs about 100 of those, and three times as much if it is not binary."""
    units = sum(layer.weight.shape) + 2 * np.sum(~layer.spec.is_of_type("binary"))
    return float(CHAINS * (layer.weight.size + 100 * units + 10_000))


def _progress(title: str, steps: int, cost: float, note: Tell) -> Callable[[], None]:
    """A function to call before each step. It tells how far the work has come, about ten times in
    a whole budget."""
    done, notes = itertools.count(), min(100, int(1 + 10 * cost / _BUDGET))
    steps_per_note = math.ceil(steps / notes)

    def advance() -> None:
        if (count := next(done)) and count % steps_per_note == 0:
            note(f"{title}: {count / steps:.0%} done.")

    return advance


def schedule(temperatures: int) -> Array:
    """Betas from 0 to 1, closer together near 1, where chains are slowest. 0 comes twice, for the
    sweep that makes exact samples of the base model."""
    return np.concatenate([[0], 1 - np.linspace(1, 0, temperatures) ** 1.5])


def follow(
    chains: core.Chains,
    betas: Array,
    work_per_sweep: int,
    threads: int,
    before_slice: BeforeSlice = None,
) -> None:
    """Take the chains through these betas, in slices, between which signals are served."""
    size = _sweeps_per_slice(work_per_sweep)
    for start in range(0, len(betas), size):
        if before_slice:
            before_slice()
        chains.follow(
            betas[start : start + size].tolist(), useful_threads(2 * work_per_sweep, threads)
        )


def _sweeps_per_slice(work_per_sweep: int) -> int:
    return math.ceil(_WORK_PER_SLICE / max(work_per_sweep, 1e6))


def _log_z_estimates(
    layer: Layer,
    start: Floats,
    betas: Array,
    seed: int,
    threads: int,
    before_slice: BeforeSlice = None,
) -> Array:
    """Each chain's estimate of log Z. The chains anneal to the weights as the fast products round
    them, and a last importance step in float leads from there to the true weights."""
    true = layer.rbm()
    step = true.packed_step()
    rounded = replace(layer, weight=np.rint(layer.weight / step) * step).rbm() if step else true
    forward = betas[0] == 0
    key = (seed, Stream.FORWARD if forward else Stream.REVERSE, 0)
    chains = core.Chains(rounded, layer.base(), whole(start), betas[0], key)
    first = chains.visible()
    follow(chains, betas[1:], len(start) * layer.weight.size, threads, before_slice)
    cold = whole(chains.visible() if forward else first)
    rounding = rounded.free_energy(cold, threads) - true.free_energy(cold, threads)
    path = chains.log_weights() if forward else -chains.log_weights()
    return np.asarray(chains.base_log_partition() + path + rounding)


_BIT = np.array([[0], [1]])


def _count(factors: list[Array]) -> int:
    return math.prod(map(len, factors))


def _all_states(factors: list[Array]) -> tuple[Iterator[Floats], int]:
    """Every way to take one row from each factor, side by side, in blocks; and their number."""
    inner = np.empty((1, 0), np.float32)
    factors = list(factors)
    while factors and len(inner) * len(factors[-1]) <= _STATES_PER_BLOCK:
        factor = factors.pop().astype(np.float32)
        inner = np.hstack([np.repeat(factor, len(inner), axis=0), np.tile(inner, (len(factor), 1))])
    width = sum(factor.shape[1] for factor in factors)
    block = np.hstack([np.zeros((len(inner), width), np.float32), inner])

    def beginning_with(rows: tuple[Array, ...]) -> Floats:
        block[:, :width] = np.concatenate([[], *rows])
        return block

    return map(beginning_with, itertools.product(*factors)), _count(factors)


def _log_sum_exp(values: Array) -> float:
    return float(values.max() + np.log(np.exp(values - values.max()).sum()))
