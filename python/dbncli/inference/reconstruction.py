"""Reconstructing rows from a model's code, and from their principal components as a baseline."""

from collections.abc import Iterator, Sequence

import numpy as np

from dbncli.architecture import Convolution
from dbncli.arrays import Array, Floats, RowNumbers, UnitGroups
from dbncli.encoding.rows import RowStore, whole
from dbncli.model.layer import Layer
from dbncli.model.layer_spec import LayerSpec
from dbncli.model.model import Model
from dbncli.model.network import NetworkLayer, native_network
from dbncli.model.tasks import Reconstruction
from dbncli.system.native import core

_PCA_CELLS = 1 << 24
_SITES_AT_ONCE = 1 << 20


class Reconstructor:
    """An encoder and a decoder, whose last layers are RBMs: they know the visible units' types."""

    def __init__(self, inner: Sequence[NetworkLayer], last: Sequence[Layer]) -> None:
        """The `inner` layers lead up and part of the way down, and the `last` lead the rest."""
        self._inner = native_network(inner)
        self._last = [(layer.spec.convolution, layer.rbm()) for layer in last]
        self._words = last[-1].spec.is_of_type("counts")
        self._most_sites = max(layer.spec.sites for layer in last)

    @classmethod
    def _of_network(cls, layers: Sequence[NetworkLayer], visible: UnitGroups) -> "Reconstructor":
        """An autoencoder whose last layer gives the input of these visible units."""
        *inner, last = layers
        spec, unused_bias = (
            LayerSpec(visible, len(last.weight)),
            np.zeros(len(last.weight), np.float32),
        )
        return cls(inner, [Layer(spec, last.weight.T, last.bias, unused_bias)])

    @classmethod
    def of(cls, model: Model) -> "Reconstructor":
        """The fine-tuned autoencoder if there is one, or else the stack."""
        if isinstance(model.task, Reconstruction):
            return cls._of_network(model.predictor.layers, model.encoding.unbinned.unit_groups())
        count = max(1, len(model.architecture.filters))
        last = [layer.given_label(None).generator() for layer in reversed(model.stack[:count])]
        return cls(model.unrolled()[:-count], last)

    def means(self, v: Floats, threads: int) -> Floats:
        rbm = self._last[-1][1]
        means = np.concatenate([rbm.visible_means(h, threads) for _, h in self._hidden(v, threads)])
        means[:, self._words] *= v[:, self._words].sum(axis=1, keepdims=True)
        return means

    def errors(self, v: Floats, threads: int) -> Array:
        """An array of 2 by rows: each row's cross-entropy, and its squared error."""
        rbm = self._last[-1][1]
        return np.hstack(
            [rbm.reconstruction_errors(h, rows, threads) for rows, h in self._hidden(v, threads)]
        )

    def _hidden(self, v: Floats, threads: int) -> Iterator[tuple[core.Rows, core.Rows]]:
        """For each block of rows: the block, and the first hidden layer's means on the way down."""
        for part in np.array_split(v, min(len(v), 1 + len(v) * self._most_sites // _SITES_AT_ONCE)):
            rows = whole(np.ascontiguousarray(part))
            h = self._inner.predict(rows, threads)
            for convolution, rbm in self._last[:-1]:
                h = rbm.visible_means(_unpooled(h, convolution), threads)
            yield rows, _unpooled(h, self._last[-1][0])


def _unpooled(means: Floats, convolution: Convolution | None) -> core.Rows:
    """Pooling forgets which unit of a group was on, so each gets an equal part."""
    if convolution is None:
        return whole(means)
    blocks = means.reshape(-1, convolution.filters.count)
    numbers = np.arange(len(blocks)).repeat(convolution.group)
    return core.Rows(blocks, numbers, 1 / convolution.group)


def fit_pca(rows: RowStore, chosen: RowNumbers, size: int) -> tuple[Floats, Floats]:
    """The components and the mean of a sample of the rows, by randomised subspace iteration."""
    generator = np.random.default_rng(0)
    sample = rows.values(np.sort(generator.permutation(chosen)[: 1 + _PCA_CELLS // rows.units]))
    sample = sample - (mean := sample.mean(axis=0))
    basis = generator.standard_normal((rows.units, min(size + 20, *sample.shape)), np.float32)
    for _ in range(5):
        basis = np.linalg.qr(sample.T @ (sample @ basis))[0]
    projected = sample @ basis
    return np.ascontiguousarray(basis @ np.linalg.eigh(projected.T @ projected)[1][:, -size:]), mean


def pca_errors(pca: tuple[Floats, Floats], v: Floats) -> Array:
    components, mean = pca
    centred = v - mean
    return np.asarray(np.square(centred - centred @ components @ components.T).sum(axis=1))
