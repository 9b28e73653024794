"""Float64 references. The RBM's are sums over every state, from the energy alone."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from dbncli.model.layer import Layer
from dbncli.model.layer_spec import LayerSpec


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -np.asarray(x, np.float64)))


def all_states(units):
    return np.array(list(itertools.product([0.0, 1.0], repeat=units)))


def state_numbers(states):
    """Each row's place in all_states."""
    return (states @ 2 ** np.arange(states.shape[1])[::-1]).astype(int)


class Enumerated:
    """A small RBM as a table of exp(-energy), visible states by hidden states.

    `measure` is what each visible state stands for: a cell of a grid, or the orders of its words.
    """

    def __init__(self, v, h, energies, measure):
        self.v, self.h, self.measure = v, h, measure
        self.table = np.exp(-energies) * measure[:, None]
        self.log_z = np.log(self.table.sum())
        self.marginal = self.table.sum(axis=1) / self.table.sum()
        self.hidden_given_visible = self.table / self.table.sum(axis=1, keepdims=True)
        self.visible_given_hidden = (self.table / self.table.sum(axis=0)).T

    @classmethod
    def binary(cls, weight, visible_bias, hidden_bias):
        runs = [("binary", len(visible_bias))]
        return MixedRbm(runs, weight, visible_bias, hidden_bias, 0 * visible_bias).enumerated()

    def after(self, distribution, sweeps):
        for _ in range(sweeps):
            distribution = distribution @ self.hidden_given_visible @ self.visible_given_hidden
        return distribution

    def statistics(self, distribution):
        """<v h>, <v> and <h> when the visible states have this distribution."""
        joint = distribution[:, None] * self.hidden_given_visible
        return self.v.T @ joint @ self.h, distribution @ self.v, joint.sum(axis=0) @ self.h

    def log_likelihood(self, distribution):
        return distribution @ np.log(self.marginal)


GRID_STEP = 0.25  # the trapezoid rule is good to 1e-30 on Gaussians of deviation 0.5 or more
GRID = np.arange(-11, 11.1, GRID_STEP)
WORDS = 3  # in each document


@dataclass
class MixedRbm:
    runs: list
    weight: np.ndarray
    visible_bias: np.ndarray
    hidden_bias: np.ndarray
    log_variance: np.ndarray

    @classmethod
    def random(cls, rng, runs, hidden, scale=0.6):
        """With weights that the packed copy holds exactly."""
        types = np.repeat(*zip(*runs, strict=True))
        shapes = [(len(types), hidden), len(types), hidden]
        parameters = [np.round(rng.normal(0, scale, shape) * 64) / 64 for shape in shapes]
        return cls(runs, *parameters, rng.uniform(-1, 0, len(types)) * (types == "gaussian"))

    @property
    def parameters(self):
        return [self.weight, self.visible_bias, self.hidden_bias, self.log_variance]

    @property
    def gaussian(self):
        return np.repeat(*zip(*self.runs, strict=True)) == "gaussian"

    @property
    def length(self):
        return WORDS if "counts" in dict(self.runs) else 1

    def layer(self):
        spec = LayerSpec(self.runs, self.parameters[0].shape[1])
        return Layer(spec, *(array.astype(np.float32) for array in self.parameters))

    def rbm(self):
        return self.layer().rbm()

    def energies(self, v, h):
        variance = np.exp(self.log_variance * self.gaussian)
        own = np.where(
            self.gaussian, (v - self.visible_bias) ** 2 / 2 / variance, -v * self.visible_bias
        )
        return (
            own.sum(axis=1)[:, None]
            - self.length * h @ self.hidden_bias
            - v / variance @ self.weight @ h.T
        )

    def enumerated(self):
        v, measure = np.empty((1, 0)), np.ones(1)
        for kind, size in self.runs:
            states, sizes = _states_of(kind, size)
            v = np.hstack([np.repeat(v, len(states), axis=0), np.tile(states, (len(v), 1))])
            measure = np.outer(measure, sizes).ravel()
        h = all_states(len(self.hidden_bias))
        return Enumerated(v, h, self.energies(v, h), measure)

    def assert_distributed(self, samples, distribution):
        """The discrete units by their frequencies; Gaussian ones by moments against all units."""
        states = self.enumerated().v
        both = np.vstack([states, samples])[:, ~self.gaussian]
        kinds, places = np.unique(both, axis=0, return_inverse=True)
        assert len(kinds) == len(np.unique(places[: len(states)]))
        counts = np.bincount(places[len(states) :], minlength=len(kinds))
        assert_frequencies(counts, np.bincount(places[: len(states)], distribution))
        for unit in np.flatnonzero(self.gaussian):
            drawn, exact = (np.c_[v, np.ones(len(v))] * v[:, [unit]] for v in (samples, states))
            error = np.abs(drawn.mean(axis=0) - distribution @ exact)
            np.testing.assert_array_less(
                error, 6 * np.sqrt(distribution @ exact**2 / len(samples)) + 1e-9
            )


def _states_of(kind, size):
    if kind == "binary":
        return all_states(size), np.ones(2**size)
    if kind == "softmax":
        return np.eye(size), np.ones(size)
    if kind == "gaussian":
        grid = np.array(list(itertools.product(GRID, repeat=size)))
        return grid, np.full(len(grid), GRID_STEP**size)
    texts = itertools.product(range(size), repeat=WORDS)
    return np.unique(
        [np.bincount(text, minlength=size) for text in texts], axis=0, return_counts=True
    )


def ramp_units(columns, codes):
    """The centred inputs of a layer with ramps, as cpp/network/ramps.h defines them. A column is
    its number of categories, its knots, and its units' means."""
    units = []
    for (categories, knots, means), code in zip(columns, np.float64(codes).T, strict=True):
        ramps = [np.interp(code, pair, [0, 1]) for pair in itertools.pairwise(knots)]
        own = code[:, None] == np.arange(categories) if categories else np.c_[code, *ramps]
        units.append(np.where(np.isnan(code)[:, None], 0, own - np.array(means)))
    return np.hstack(units)


def normal_bins(edges):
    """The standard normal's mass below, between and above these edges."""
    return np.diff([0, *(math.erfc(-edge / math.sqrt(2)) / 2 for edge in edges), 1])


def finite_differences(function, arrays, step=1e-6):
    """The gradient of function() with respect to float64 arrays that it reads."""
    gradients = [np.zeros_like(array) for array in arrays]
    for array, gradient in zip(arrays, gradients, strict=True):
        for index in np.ndindex(array.shape):
            kept = array[index]
            array[index] = kept + step
            above = function()
            array[index] = kept - step
            gradient[index] = (above - function()) / (2 * step)
            array[index] = kept
    return gradients


def assert_frequencies(counts, probabilities):
    """Bernstein's bound for each count; a right sampler breaks it less than once in 10^8."""
    expected = counts.sum() * probabilities
    np.testing.assert_array_less(np.abs(counts - expected), np.sqrt(40 * expected) + 14)


def philox(counter, key):
    """Philox4x32-10 in plain integers."""
    (a, b, c, d), (k0, k1), mask = counter, key, 2**32 - 1
    for _ in range(10):
        p, q = 0xD2511F53 * a, 0xCD9E8D57 * c
        a, b, c, d = (q >> 32) ^ b ^ k0, q & mask, (p >> 32) ^ d ^ k1, p & mask
        k0, k1 = (k0 + 0x9E3779B9) & mask, (k1 + 0xBB67AE85) & mask
    return [a, b, c, d]


def uniforms(seed, layer, step, purpose, rows, units):
    """The engine's noise matrix, from the layout that cpp/kernels/isa/random.h states."""
    result = np.empty((rows, units))
    for row, unit in np.ndindex(rows, units):
        half, word = divmod(unit % 64, 32)
        words = philox([unit // 64 * 8 + word % 16 // 2, row, step, purpose], [seed, layer])
        result[row, unit] = (words[word // 16 * 2 + word % 2] >> 16 * half) & 0xFFFF
    return (result + 0.5) / 65536
