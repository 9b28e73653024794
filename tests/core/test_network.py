"""Backpropagation against finite differences, and Adam against a float64 twin."""

import itertools

import numpy as np
import pytest

import twins
from dbncli.system.native import core
from helpers import EPSILON, assert_gradient, backpropagate, rounding_step, rows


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
    np.testing.assert_array_equal(network.predict(rows(x[7:250]), 1), together[7:250])
    np.testing.assert_array_equal(network.predict(rows(x[300:301]), 1), together[300:301])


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
    learner = core.Backpropagation(
        network_of(layers, "softmax"), dropout / 2, dropout, 0, 0.1, seed=3
    )
    total = backpropagate(learner, rows(x), labels, np.ones(count), count, 0, [0.0], 2)

    tolerance = len(layers) * rounding_step(max(sizes), coarse=False)
    assert total / count == pytest.approx(loss(layers, x, labels, 0.1, masks), abs=tolerance)
    if (case := (sizes, dropout)) not in DIFFERENCES:
        DIFFERENCES[case] = twins.finite_differences(
            lambda: loss(layers, x, labels, 0.1, masks), flat(layers)
        )
    expected = DIFFERENCES[case]
    for index in range(len(layers)):
        # Adam's mean has taken in a tenth of the gradient.
        gradient = core.probes.mean_gradient(learner, index) * 10
        wanted = np.vstack(expected[2 * index :][:2])
        assert_gradient(gradient, wanted, 2 * len(layers), max(count, *sizes))


@pytest.mark.parametrize("dropout", [0, 0.25])
def test_the_gradient_of_signed_inputs(isa, rng, dropout):
    layers, x = random_layers(rng, (70, 9, 3)), rng.normal(0, 2, (5, 70))
    labels = rng.integers(3, size=5)
    masks = [(twins.uniforms(3, 0, 6, 3, 5, 70) < 1 - dropout) / (1 - dropout), 1]
    network = network_of(layers, "softmax")
    before = flat(network.parameters())
    learner = core.Backpropagation(network, input_dropout=dropout, seed=3)
    gradient = learner.input_gradient(rows(x), labels, np.ones(5), 6, 2)
    (expected,) = twins.finite_differences(lambda: loss(layers, x, labels, 0, masks), [x])
    assert_gradient(gradient, expected, 4, 70)
    assert all(map(np.array_equal, before, flat(network.parameters())))


def rounded_product(a, b, coarse):
    """a b in float64, and the most that rounding each row of a and column of b can change it."""
    step = rounding_step(a.shape[1], coarse) / (1 if coarse else 2)  # Gradients are dithered.
    a_error, b_error = step * np.abs(a).max(1, keepdims=True), step * np.abs(b).max(0)
    bound = (np.abs(a) + a_error) @ (np.abs(b) + b_error) - np.abs(a) @ np.abs(b)
    return a @ b, bound + 16 * EPSILON * (np.abs(a) @ np.abs(b))


@pytest.mark.parametrize(
    ("count", "inputs", "outputs"), [(131, 201, 67), (3, 40_000, 2), (2, 3, 40_000), (9000, 2, 2)]
)
@pytest.mark.parametrize("size", [1e-12, 1, 1e8])
@pytest.mark.parametrize("alike", [False, True])
def test_the_three_products_at_any_size(isa, rng, count, inputs, outputs, size, alike):
    """Values that are all alike make the largest sums, which must not wrap."""
    x, weight, gradient = (
        np.full(shape, -1.5) if alike else rng.standard_t(3, shape)
        for shape in [(count, inputs), (inputs, outputs), (count, outputs)]
    )

    def learner_with(weight):
        return core.Backpropagation(core.Network([(weight, np.zeros(outputs), "linear", None)]))

    # The loss is half the squared length of the output, if the targets are zero.
    output, error = rounded_product(x, size * weight, coarse=False)
    total = backpropagate(
        learner_with(size * weight), rows(x), 0 * gradient, np.ones(count), count, 0, [0.0], 3
    )
    assert abs(np.sqrt(2 * total) - np.linalg.norm(output)) <= np.linalg.norm(error)

    # With inputs or weights of zero, the targets give the gradient at the output.
    targets = -count * gradient
    found = learner_with(size * weight).input_gradient(rows(0 * x), targets, np.ones(count), 0, 3)
    expected, error = rounded_product(gradient, size * weight.T, coarse=True)
    assert np.all(np.abs(found - expected) <= error)

    learner = learner_with(0 * weight)
    backpropagate(learner, rows(size * x), targets, np.ones(count), count, 0, [0.0], 3)
    expected, error = rounded_product(size * x.T, gradient, coarse=True)
    assert np.all(np.abs(core.probes.mean_gradient(learner, 0)[:-1] * 10 - expected) <= error)


def test_many_small_terms_balance_a_large_one(isa):
    """One row in 4,000 is of a rare class, and one class in 4,000 is the true one."""
    count = 4000
    gradient = np.full(count, 1 / count)  # Each is far below half a step of the largest.
    gradient[7] -= 1
    # An evenly spread dither leaves an error that grows as the logarithm of the number of terms.
    tolerance = np.log2(count) * rounding_step(count)

    learner = core.Backpropagation(core.Network([(np.zeros((1, 1)), [0], "linear", None)]))
    ones = np.ones((count, 1))
    backpropagate(learner, rows(ones), -count * gradient[:, None], ones[:, 0], count, 0, [0.0], 1)
    assert abs(core.probes.mean_gradient(learner, 0)[0, 0] * 10) < tolerance

    learner = core.Backpropagation(core.Network([(ones.T, np.zeros(count), "linear", None)]))
    assert abs(learner.input_gradient(rows([[0]]), -gradient[None], [1], 0, 1)) < tolerance


def test_weights_that_are_not_numbers_show_in_the_loss(isa, rng):
    layers = random_layers(rng, (70, 70, 3))
    layers[0][0][69, 69] = np.nan
    learner = core.Backpropagation(network_of(layers, "softmax"))
    assert np.isnan(
        backpropagate(learner, rows(np.ones((2, 70))), np.arange(2), [1, 1], 2, 0, [0], 2)
    )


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
    total = backpropagate(learner, rows(x), targets, weights, 20, 0, [0.0], 1)
    assert total / 20 == pytest.approx(weighted_loss(), abs=2 * rounding_step(6, coarse=False))
    expected = twins.finite_differences(weighted_loss, flat(layers))
    for index in range(2):
        gradient = np.vstack(expected[2 * index :][:2])
        assert_gradient(core.probes.mean_gradient(learner, index) * 10, gradient, 4, 20)


def test_several_steps_of_adam(isa, rng):
    """The twin takes each step's gradient from the change in the running mean, so rounded products
    play no part. Other tests check that gradient."""
    layers, x = random_layers(rng, (4, 5, 3)), rng.normal(size=(24, 4))
    labels, rates, decay = rng.integers(3, size=24), [0.01, 0.05, 0.03, 0.02], 0.3
    network = network_of(layers, "softmax")
    learner = core.Backpropagation(network, weight_decay=decay)

    arrays = [np.vstack(layer) for layer in layers]
    first, second = [0, 0], [0, 0]
    for t, rate in enumerate(rates, 1):
        batch = slice(6 * t - 6, 6 * t)
        now = [(array[:-1], array[-1]) for array in arrays]
        exact = twins.finite_differences(lambda b=batch, n=now: loss(n, x[b], labels[b]), arrays)
        backpropagate(learner, rows(x[batch]), labels[batch], np.ones(6), 6, t - 1, [rate], 1)
        for i, array in enumerate(arrays):
            mean = core.probes.mean_gradient(learner, i).astype(float)
            gradient = (mean - 0.9 * first[i]) / 0.1
            assert_gradient(gradient, exact[i], 4, 6)
            first[i], second[i] = mean, 0.999 * second[i] + 0.001 * gradient**2
            spread = np.sqrt(second[i] / (1 - 0.999**t))
            array[:-1] *= 1 - rate * decay
            array -= rate * first[i] / (1 - 0.9**t) / (spread + 1e-8)
    # 1 - 0.999 in float32 is off by 500 epsilons, and a step is at most a few times the rate.
    for actual, expected in zip(network.parameters(), arrays, strict=True):
        np.testing.assert_allclose(np.vstack(actual), expected, atol=1000 * EPSILON * sum(rates))


def test_any_number_of_threads_gives_the_same_bits(isa, rng):
    layers, x = random_layers(rng, (200, 300, 140, 5)), rng.random((400, 200))
    labels, results = rng.integers(5, size=400), set()
    for threads in (1, 2, 3, 6, 16):
        network = network_of(layers, "softmax")
        learner = core.Backpropagation(network, 0.1, 0.2, 0.01, 0.05)
        total = backpropagate(learner, rows(x), labels, np.ones(400), 150, 0, [0.01] * 3, threads)
        results.add((total, *(array.tobytes() for array in flat(network.parameters()))))
    assert len(results) == 1
