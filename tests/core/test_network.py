"""Backpropagation against finite differences, and Adam against a float64 twin."""

import itertools

import numpy as np
import pytest

import twins
from dbncli.system.native import core
from helpers import EPSILON, rows


def random_layers(rng, sizes):
    return [
        (rng.normal(0, 1 / np.sqrt(below), (below, above)), rng.normal(0, 0.5, above))
        for below, above in itertools.pairwise(sizes)
    ]


def probabilities(layers, x, masks=None):
    for index, (weight, bias) in enumerate(layers):
        drive = (x * masks[index] if masks else x) @ weight + bias
        x = twins.sigmoid(drive)
    return np.exp(drive - np.logaddexp.reduce(drive, axis=1, keepdims=True))


def loss(layers, x, labels, smoothing=0.0, masks=None):
    p = probabilities(layers, x, masks)
    targets = np.eye(p.shape[1])[labels] * (1 - smoothing) + smoothing / p.shape[1]
    return -(targets * np.log(p)).sum(axis=1).mean()


def network_of(layers, output):
    hidden = [(*pair, "binary", None) for pair in layers[:-1]]
    return core.Network([*hidden, (*layers[-1], output, None)])


def flat(layers):
    return [array for layer in layers for array in layer]


@pytest.mark.parametrize("sizes", [(1, 1, 2), (7, 65, 3), (300, 129, 17, 70)])
def test_predictions(isa, rng, sizes):
    layers, x = random_layers(rng, sizes), rng.random((500, sizes[0]))
    network = network_of(layers, "softmax")
    together = network.predict(rows(x), 2)
    np.testing.assert_allclose(together, probabilities(layers, x), rtol=4 * sum(sizes) * EPSILON)
    np.testing.assert_array_equal(network.predict(rows(x[:243]), 1), together[:243])


DIFFERENCES = {}  # the same on every instruction set, and slow to take


@pytest.mark.parametrize(
    ("count", "sizes"), [(1, (1, 1, 2)), (9, (5, 7, 4, 3)), (131, (2, 260, 2)), (5, (133, 2, 3))]
)
@pytest.mark.parametrize("dropout", [0, 0.25])
def test_gradients(isa, rng, count, sizes, dropout):
    layers, x = random_layers(rng, sizes), rng.random((count, sizes[0]))
    labels = rng.integers(sizes[-1], size=count)
    shares = [dropout / 2, *[dropout] * len(sizes)]
    masks = [
        (twins.uniforms(3, layer, 0, 3, count, units) < 1 - shares[layer]) / (1 - shares[layer])
        for layer, units in enumerate(sizes[:-1])
    ]
    learner = core.Backpropagation(network_of(layers, "softmax"), dropout / 2, dropout, 0, 0.1, 3)
    total = learner.train(rows(x), labels, np.ones(count), count, 0, [0.0], 2)

    tolerance = 4 * (count + sum(sizes)) * EPSILON
    assert total / count == pytest.approx(loss(layers, x, labels, 0.1, masks), abs=tolerance)
    if (case := (sizes, dropout)) not in DIFFERENCES:
        DIFFERENCES[case] = twins.finite_differences(
            lambda: loss(layers, x, labels, 0.1, masks), flat(layers)
        )
    expected = DIFFERENCES[case]
    for index in range(len(layers)):
        gradient = (
            core.probes.mean_gradient(learner, index) * 10
        )  # Adam's mean has taken in a tenth of it
        np.testing.assert_allclose(gradient, np.vstack(expected[2 * index :][:2]), atol=tolerance)


@pytest.mark.parametrize("output", ["linear", "softmax"])
def test_gradients_of_weighted_rows(isa, rng, output):
    layers, x, weights = random_layers(rng, (4, 6, 3)), rng.normal(size=(20, 4)), rng.random(20)
    targets = rng.normal(size=(20, 3)) if output == "linear" else rng.integers(3, size=20)

    def weighted_loss():
        if output == "softmax":
            return weights @ -np.log(probabilities(layers, x)[np.arange(20), targets]) / 20
        predicted = twins.sigmoid(x @ layers[0][0] + layers[0][1]) @ layers[1][0] + layers[1][1]
        return weights @ ((predicted - targets) ** 2).sum(axis=1) / 2 / 20

    learner = core.Backpropagation(network_of(layers, output))
    total = learner.train(rows(x), targets, weights, 20, 0, [0.0], 1)
    assert total / 20 == pytest.approx(weighted_loss(), abs=100 * EPSILON)
    expected = twins.finite_differences(weighted_loss, flat(layers))
    for index in range(2):
        gradient = np.vstack(expected[2 * index :][:2])
        np.testing.assert_allclose(
            core.probes.mean_gradient(learner, index) * 10, gradient, atol=100 * EPSILON
        )


def test_several_steps_of_adam(isa, rng):
    layers, x = random_layers(rng, (4, 5, 3)), rng.normal(size=(22, 4))
    labels, rates, decay = rng.integers(3, size=22), [0.01, 0.05, 0.03, 0.02], 0.3
    network = network_of(layers, "softmax")
    core.Backpropagation(network, weight_decay=decay).train(
        rows(x), labels, np.ones(22), 6, 0, rates, 1
    )

    arrays = flat(layers)
    first, second, smallest = [0] * 4, [0] * 4, np.inf
    for t, rate in enumerate(rates, 1):
        batch = slice(6 * t - 6, 6 * t)
        gradients = twins.finite_differences(lambda b=batch: loss(layers, x[b], labels[b]), arrays)
        for i, (array, g) in enumerate(zip(arrays, gradients, strict=True)):
            first[i], second[i] = 0.9 * first[i] + 0.1 * g, 0.999 * second[i] + 0.001 * g * g
            spread = np.sqrt(second[i] / (1 - 0.999**t))
            smallest = min(smallest, spread.min())
            array *= 1 - rate * decay * (array.ndim == 2)
            array -= rate * first[i] / (1 - 0.9**t) / (spread + 1e-8)
    # Adam divides the gradient's rounding error by its spread.
    tolerance = sum(rates) * 4 * EPSILON / smallest + 16 * EPSILON
    assert tolerance < min(rates) / 10
    for actual, expected in zip(flat(network.parameters()), arrays, strict=True):
        np.testing.assert_allclose(actual, expected, atol=tolerance)


def test_any_number_of_threads_gives_the_same_bits(isa, rng):
    layers, x = random_layers(rng, (200, 300, 140, 5)), rng.random((400, 200))
    labels, results = rng.integers(5, size=400), set()
    for threads in (1, 2, 3, 16):
        network = network_of(layers, "softmax")
        learner = core.Backpropagation(network, 0.1, 0.2, 0.01, 0.05)
        total = learner.train(rows(x), labels, np.ones(400), 150, 0, [0.01] * 3, threads)
        results.add((total, *(array.tobytes() for array in flat(network.parameters()))))
    assert len(results) == 1
