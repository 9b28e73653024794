"""The types of unit, each written once for NumPy and PyTorch.

Softmax units skip the usual subtraction of the largest input, which these models do not need.
"""

import math

import numpy as np
from libraries import Array, NumPy


class Binary:
    """Binary units, and what the other types share with them. Arrays are rows by units."""

    def __init__(self, library: NumPy) -> None:
        self.library, self.xp = library, library.xp

    def observe(self, rows: Array) -> None:
        """Note whatever the model takes as given in these rows."""

    def sample(self, x: Array) -> None:
        """Replace the units' inputs with a draw of their states."""
        self.xp.less(self.library.uniforms(*x.shape), self.library.sigmoid(x), out=x)

    def reconstruct(self, x: Array) -> None:
        """Replace the units' inputs with what CD takes for the model's visible states."""
        self.sample(x)

    def hidden_bias(self, bias: Array) -> Array:
        return bias

    def hidden_bias_gradient(self, signed_hidden: Array) -> Array:
        """From the data's hidden means above the model's, which are negated."""
        return signed_hidden.sum(0)


class BinaryMeans(Binary):
    """CD commonly uses the means of binary visible units, which saves their random numbers."""

    def reconstruct(self, x: Array) -> None:
        self.library.sigmoid(x)


class Gaussian(Binary):
    """Their variance is fixed at 1."""

    def sample(self, x: Array) -> None:
        x += self.library.normals(*x.shape)


class Softmax(Binary):
    """Groups of one size, in each of which exactly one unit is on."""

    def __init__(self, library: NumPy, size: int) -> None:
        super().__init__(library)
        self.size = size
        self.running_sum = self.xp.asarray(np.tri(size, dtype=np.float32))
        steps = np.eye(size, dtype=np.float32) - np.eye(size, k=1, dtype=np.float32)
        self.difference = self.xp.asarray(steps)

    def sample(self, x: Array) -> None:
        reached = self._reached(self._odds(x))
        x[:] = (reached.T @ self.difference).reshape(x.shape)

    def _odds(self, x: Array) -> Array:
        """Groups by units, in float32: running sums in bfloat16 would never draw a rare unit."""
        self.xp.exp(x, out=x)
        return self.xp.asarray(x, dtype=self.xp.float32).reshape(-1, self.size)

    def _reached(self, odds: Array) -> Array:
        """Draw a unit from each group. Returns units by groups, with 1 from that unit onwards.

        A product with a triangle beats `cumsum` along so short an axis, and it turns the array so
        that the comparison runs along the long one.
        """
        sums = self.running_sum @ odds.T
        points = self.library.uniforms(len(odds)) * sums[-1]
        return self.xp.greater_equal(sums, points, out=sums)


class Counts(Softmax):
    """A replicated softmax: a draw from the vocabulary for each word of a document.

    A binary search finds each word's group of 16 or fewer, and the word is then drawn from that
    group, which saves a running sum over the whole vocabulary.
    """

    def __init__(self, library: NumPy, vocabulary: int) -> None:
        super().__init__(library, math.gcd(vocabulary, 16))

    def observe(self, rows: Array) -> None:
        self.lengths = rows.sum(1, dtype=self.xp.float32)
        self.documents = np.repeat(np.arange(len(rows)), np.asarray(self.lengths).astype(int))

    def sample(self, x: Array) -> None:
        xp, odds = self.xp, self._odds(x)
        group_odds = (odds @ self.running_sum[-1]).reshape(len(x), -1)
        ends = xp.cumsum(group_odds, 1, dtype=xp.float64)
        ends = ends / ends[:, -1:] + xp.arange(len(x))[:, None]  # document d spans d to d + 1
        points = np.sort(self.documents + self.library.generator.random(len(self.documents)))
        groups = xp.searchsorted(ends.reshape(-1), xp.asarray(points))
        from_end = self._reached(self.library.take(odds, groups)).sum(0)
        words = (groups + 1) * self.size - xp.asarray(from_end, dtype=xp.int64)
        counts = np.zeros(x.shape, np.float32)
        np.add.at(counts.reshape(-1), np.asarray(words), np.float32(1))
        x[:] = xp.asarray(counts)

    def hidden_bias(self, bias: Array) -> Array:
        """It counts once for each word."""
        return self.xp.asarray(self.lengths[:, None] * bias, dtype=bias.dtype)

    def hidden_bias_gradient(self, signed_hidden: Array) -> Array:
        weights = self.xp.tile(self.lengths / (self.lengths**2).mean(), (2,))
        return self.xp.asarray(weights, dtype=signed_hidden.dtype) @ signed_hidden


def visible_units(library: NumPy, kind: str, size: int) -> Binary:
    """The units that a model file calls `kind`, in groups of `size`."""
    if kind == "softmax":
        return Softmax(library, size)
    if kind == "counts":
        return Counts(library, size)
    return Gaussian(library) if kind == "gaussian" else BinaryMeans(library)
