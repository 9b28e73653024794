"""Passing rows up to a code and down again, and PCA, which does the same with straight lines."""

import numpy as np

from dbncli.arrays import Array, Floats, RowNumbers, Runs
from dbncli.data.rows import RowStore, whole
from dbncli.layer import Dense, Layer, units_of_type
from dbncli.model import Model
from dbncli.native import core
from dbncli.tasks import Reconstruction

_PCA_CELLS = 1 << 24


class Reconstructor:
    def __init__(
        self,
        layers: list[Dense],
        linear: int | None,
        runs: Runs,
        log_variance: Floats | None = None,
    ) -> None:
        """The last layer gives the input of visible units of these types."""
        *inner, (weight, bias) = layers
        self._inner = core.Network(
            inner, "linear" if linear == len(inner) - 1 else "sigmoid", linear
        )
        unused = np.zeros(len(weight), np.float32)
        self._last = Layer(weight.T, bias, unused, log_variance, runs=runs).rbm()
        self._words = units_of_type(runs, "counts")

    @classmethod
    def of(cls, model: Model) -> "Reconstructor":
        """The fine-tuned autoencoder if there is one, or else the stack."""
        linear, runs = model.linear_layer, model.encoding.runs()
        if model.network and isinstance(model.network.task, Reconstruction):
            return cls(model.network.layers, linear, runs)
        return cls(model.unrolled(), linear, runs, model.stack[0].given_label(None).log_variance)

    def means(self, v: Floats, threads: int) -> Floats:
        means = self._last.visible_means(whole(self._inner.predict(whole(v), threads)), threads)
        means[:, self._words] *= v[:, self._words].sum(axis=1, keepdims=True)
        return means

    def errors(self, v: core.Rows, threads: int) -> tuple[Array, Array]:
        """Each row's cross-entropy and squared error."""
        return self._last.reconstruction_errors(whole(self._inner.predict(v, threads)), v, threads)


def fit_pca(rows: RowStore, chosen: RowNumbers, size: int) -> Dense:
    """The components and the mean of a sample of the rows, by randomised subspace iteration."""
    generator = np.random.default_rng(0)
    sample = rows.values(np.sort(generator.permutation(chosen)[: 1 + _PCA_CELLS // rows.units]))
    sample = sample - (mean := sample.mean(axis=0))
    basis = generator.standard_normal((rows.units, min(size + 20, *sample.shape)), np.float32)
    for _ in range(5):
        basis = np.linalg.qr(sample.T @ (sample @ basis))[0]
    projected = sample @ basis
    return np.ascontiguousarray(basis @ np.linalg.eigh(projected.T @ projected)[1][:, -size:]), mean


def pca_errors(pca: Dense, v: Floats) -> Array:
    components, mean = pca
    centred = v - mean
    return np.asarray(np.square(centred - centred @ components @ components.T).sum(axis=1))
