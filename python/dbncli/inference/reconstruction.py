"""Passing rows up to a code and down again, and PCA, which does the same with straight lines."""

from collections.abc import Iterator, Sequence

import numpy as np

from dbncli.architecture import Convolution
from dbncli.arrays import Array, Floats, RowNumbers, Runs
from dbncli.encoding.rows import RowStore, whole
from dbncli.model.layer import Dense, Form, Layer, network_of, units_of_type
from dbncli.model.model import Model
from dbncli.model.tasks import Reconstruction
from dbncli.system.native import core

_PCA_CELLS = 1 << 24
_SITES_AT_ONCE = 1 << 20


class Reconstructor:
    def __init__(self, inner: list[Dense], forms: Sequence[Form], last: Sequence[Layer]) -> None:
        """The inner layers lead up and part of the way down, and the `last` the rest."""
        linear = len(inner) <= len(forms) and forms[len(inner) - 1].linear
        self._inner = network_of(inner, "linear" if linear else "sigmoid", forms)
        self._last = [(layer.form.convolution, layer.rbm()) for layer in last]
        self._words = units_of_type(last[-1].runs, "counts")
        self._most_sites = max(layer.form.sites for layer in last)

    @classmethod
    def of_network(cls, layers: list[Dense], forms: Sequence[Form], runs: Runs) -> "Reconstructor":
        """The last layer gives the input of visible units of these types."""
        *inner, (weight, bias) = layers
        return cls(
            inner, forms, [Layer(weight.T, bias, np.zeros(len(weight), np.float32), runs=runs)]
        )

    @classmethod
    def of(cls, model: Model) -> "Reconstructor":
        """The fine-tuned autoencoder if there is one, or else the stack."""
        if model.network and isinstance(model.network.task, Reconstruction):
            return cls.of_network(model.network.layers, model.forms, model.encoding.runs())
        count = max(1, len(model.architecture.filters))
        last = [layer.given_label(None).generator() for layer in reversed(model.stack[:count])]
        return cls(model.unrolled()[:-count], model.forms, last)

    def means(self, v: Floats, threads: int) -> Floats:
        rbm = self._last[-1][1]
        means = np.concatenate([rbm.visible_means(h, threads) for _, h in self._hidden(v, threads)])
        means[:, self._words] *= v[:, self._words].sum(axis=1, keepdims=True)
        return means

    def errors(self, v: Floats, threads: int) -> Array:
        """Each row's cross-entropy, and below that its squared error."""
        rbm = self._last[-1][1]
        return np.hstack(
            [rbm.reconstruction_errors(h, rows, threads) for rows, h in self._hidden(v, threads)]
        )

    def _hidden(self, v: Floats, threads: int) -> Iterator[tuple[core.Rows, core.Rows]]:
        """Some rows, and the first hidden layer on their way down."""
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
