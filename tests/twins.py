"""Float64 references. The RBM's are sums over every state, from the energy alone."""

import itertools

import numpy as np


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -np.asarray(x, np.float64)))


def all_states(units):
    return np.array(list(itertools.product([0.0, 1.0], repeat=units)))


def state_numbers(states):
    """Each row's place in all_states."""
    return (states @ 2 ** np.arange(states.shape[1])[::-1]).astype(int)


class Enumerated:
    """A small binary RBM as a table of exp(-energy), visible states by hidden states."""

    def __init__(self, weight, visible_bias, hidden_bias):
        self.v, self.h = all_states(len(visible_bias)), all_states(len(hidden_bias))
        self.table = np.exp(
            (self.v @ visible_bias)[:, None] + self.h @ hidden_bias + self.v @ weight @ self.h.T
        )
        self.marginal = self.table.sum(axis=1) / self.table.sum()
        self.hidden_given_visible = self.table / self.table.sum(axis=1, keepdims=True)
        self.sweep = self.hidden_given_visible @ (self.table / self.table.sum(axis=0)).T

    def after(self, distribution, sweeps):
        return distribution @ np.linalg.matrix_power(self.sweep, sweeps)

    def statistics(self, distribution):
        """<v h>, <v> and <h> when the visible states have this distribution."""
        joint = distribution[:, None] * self.hidden_given_visible
        return self.v.T @ joint @ self.h, distribution @ self.v, joint.sum(axis=0) @ self.h

    def log_likelihood(self, distribution):
        return distribution @ np.log(self.marginal)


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
    """The engine's noise matrix, from the layout that cpp/kernels/target/random.h states."""
    result = np.empty((rows, units))
    for row, unit in np.ndindex(rows, units):
        half, word = divmod(unit % 64, 32)
        words = philox([unit // 64 * 8 + word % 16 // 2, row, step, purpose], [seed, layer])
        result[row, unit] = (words[word // 16 * 2 + word % 2] >> 16 * half) & 0xFFFF
    return (result + 0.5) / 65536
