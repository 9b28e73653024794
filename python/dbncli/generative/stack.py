"""A DBN in the core, for the questions that take all of its layers.

A DBN is its top RBM, with each lower layer's p(v | h) leading down from it. For any distribution q
over the hidden layers,

    log p(v) >= E_q[log p(v | h1) + log p(h1 | h2) + ... - F_top(h)] + entropy(q) - log Z_top,

and the recognition weights make a good q. For a lone RBM the bound is exact: -F(v) - log Z.
Labels in the top RBM are summed out.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.encoding.rows import whole
from dbncli.model.model import Model
from dbncli.system.native import core

# Given a shape, uniform numbers that broadcast to it.
Uniforms = Callable[[tuple[int, ...]], Array]


@dataclass(frozen=True)
class Stack:
    ups: tuple[core.Rbm, ...]
    downs: tuple[core.Rbm, ...]
    top: core.Rbm
    labels: int

    @classmethod
    def of(cls, model: Model) -> "Stack":
        *lower, top = model.stack
        ups = tuple(layer.recogniser().rbm() for layer in lower)
        downs = tuple(layer.generator().rbm() for layer in lower)
        return cls(ups, downs, top.rbm(), top.spec.labels)

    def class_logits(self, v: Floats, threads: int) -> Array:
        """Rows by classes. After a pass of means upwards, p(label) is proportional to exp(-F(h,
        label))."""
        for rbm in self.ups:
            v = rbm.hidden_means(whole(v), threads)
        return self._negative_energies(v, threads)

    def class_probabilities(self, v: Floats, threads: int) -> Floats:
        return _posterior(self.class_logits(v, threads))

    def bound(self, v: Floats, uniforms: Uniforms | None, threads: int) -> tuple[Array, Floats]:
        """Each row's bound plus log Z, from one draw of q; and the top RBM's visible states, with
        any labels as their probabilities. Without `uniforms`, the means of q stand for a draw."""
        total = np.zeros(len(v))
        for up, down in zip(self.ups, self.downs, strict=True):
            q = up.hidden_means(whole(v), threads)
            h = q if uniforms is None else (uniforms(q.shape) < q).astype(np.float32)
            total += _entropy(q) - down.reconstruction_errors(whole(h), whole(v), threads)[0]
            v = h
        if not self.labels:
            return total - self.top.free_energy(whole(v), threads), v
        each = self._negative_energies(v, threads)
        return total + np.logaddexp.reduce(each, axis=1), np.hstack([v, _posterior(each)])

    def _negative_energies(self, v: Floats, threads: int) -> Array:
        joined = np.pad(v, ((0, 0), (0, self.labels)))
        energies = np.empty((len(v), self.labels))
        for label, one_hot in enumerate(np.eye(self.labels, dtype=np.float32)):
            joined[:, -self.labels :] = one_hot
            energies[:, label] = self.top.free_energy(whole(joined), threads)
        return -energies


def _entropy(q: Floats) -> Floats:
    """Each row's entropy, for independent units that are on with these probabilities."""
    on, off = (np.vecdot(p, np.log(p + 1e-37)) for p in (q, 1 - q))
    return np.asarray(-on - off)


def _posterior(log_weights: Array) -> Floats:
    total = np.logaddexp.reduce(log_weights, axis=1, keepdims=True)
    return np.asarray(np.exp(log_weights - total), np.float32)
