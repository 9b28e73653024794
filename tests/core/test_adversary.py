"""Adversarial training and the restraint on the weights, against finite differences."""

import itertools

import numpy as np
import pytest

import twins
from dbncli.system.native import core
from helpers import EPSILON, assert_gradient, backpropagate, rounding_step, rows

STEP, CONSISTENCY = 0.7, 1.5


def random_layers(rng, *sizes):
    """Each layer's weights, with the bias as their last row."""
    shapes = itertools.pairwise(sizes)
    return [np.float32(rng.normal(0, n**-0.5, (n + 1, m))).astype(float) for n, m in shapes]


def network_of(layers, output, ramps=None):
    names = ["binary"] * (len(layers) - 1) + [output]
    specs = [(each[:-1], each[-1], name, None) for each, name in zip(layers, names, strict=True)]
    return core.Network(specs, ramps)


def outputs(layers, x):
    for layer in layers:
        x = twins.sigmoid(last := x @ layer[:-1] + layer[-1])
    return last


def log_probabilities(layers, x):
    logits = outputs(layers, x)
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)


def moved(x, badness):
    """Each row a step up its own term of the sum that `badness(x)` gives."""
    (gradient,) = twins.finite_differences(lambda: badness(x), [x])
    return x + STEP * gradient / np.linalg.norm(gradient, axis=1, keepdims=True)


def gradients_of_an_update(layers, output, x, targets, shares=()):
    """The rows beyond the targets have no labels."""
    count = len(targets)
    network = network_of(layers, output)
    learner = core.Backpropagation(network, adversary=(STEP, CONSISTENCY, 0), shares=shares)
    labelled, others = rows(x[:count]), rows(x[count:]) if len(x) > count else None
    arguments = [np.ones(count)], count, 0, [0.0], 3, False, others
    core.train_members([learner], labelled, targets, *arguments)
    return [core.probes.mean_gradient(learner, index) * 10 for index in range(len(layers))]


@pytest.mark.parametrize(("count", "others"), [(5, 0), (3, 7), (21, 30)])
@pytest.mark.parametrize("shares", [(), (0.1, 0.2, 0.7)])
def test_classes_must_survive_the_worst_step(isa, rng, count, others, shares):
    layers, x = random_layers(rng, 6, 7, 3), rng.normal(size=(count + others, 6))
    labels, before = rng.integers(3, size=count), np.exp(log_probabilities(layers, x))
    wanted = np.vstack([np.eye(3)[labels], before[count:]])
    own = wanted == wanted.max(axis=1, keepdims=True)
    # The cross-entropy rises fastest where the log-odds against the class do.
    worst = moved(x, lambda x: -log_probabilities(layers, x)[own].sum())
    if shares:
        wanted[count:] *= (others * np.array(shares) + 1) / (wanted[count:].sum(axis=0) + 1)
        wanted /= wanted.sum(axis=1, keepdims=True)
    weights = np.repeat([1 / count, CONSISTENCY / max(1, others)], [count, others])

    def loss():
        return -weights @ (wanted * log_probabilities(layers, worst)).sum(axis=1)

    found = gradients_of_an_update(layers, "softmax", x, labels, shares)
    for each, expected in zip(found, twins.finite_differences(loss, layers), strict=True):
        assert_gradient(each, expected, 8, len(x))  # The step takes as many products as the update.


def test_quantities_must_too(isa, rng):
    """Without a target, a row goes up or down its output's gradient. These rows are at 0 and the
    network is linear, so the weights' gradient is the same either way."""
    layers, x = random_layers(rng, 6, 1), rng.normal(size=(30, 6))
    targets = np.float32(rng.normal(size=(10, 1)))
    x[10:] = 0
    wanted = np.vstack([targets, outputs(layers, x[10:])])
    away = np.vstack([targets, wanted[10:] + 1])
    worst = moved(x, lambda x: np.square(outputs(layers, x) - away).sum())
    weights = np.repeat([1 / 10, CONSISTENCY / 20], [10, 20])
    (found,) = gradients_of_an_update(layers, "linear", x, targets)
    (expected,) = twins.finite_differences(
        lambda: weights @ np.square(outputs(layers, worst) - wanted)[:, 0] / 2, layers
    )
    assert_gradient(found[:-1], expected[:-1], 4, 30)


@pytest.mark.parametrize("dropout", [0, 0.25])
def test_only_a_filled_number_of_a_table_has_a_gradient(isa, rng, dropout):
    columns = [(0, [-1, 0.5, 1], [0.1, 0.5, 0.25]), (3, [], [0.5, 0.25, 0.25]), (0, [], [0.5])]
    codes = np.c_[rng.normal(0, 2, 70), rng.integers(3, size=70), rng.integers(2, size=70)]
    codes = np.float32(codes).astype(float)
    codes[::9, 0] = np.nan
    layers, labels = random_layers(rng, 7, 70, 3), rng.integers(3, size=70)
    network = network_of(layers, "softmax", core.Ramps(columns))
    learner = core.Backpropagation(network, dropout, seed=3)
    found = learner.input_gradient(rows(codes), labels, np.ones(70), 0, 2)
    kept = np.repeat(twins.uniforms(3, 0, 0, 3, 70, 3) < 1 - dropout, [3, 3, 1], axis=1)

    def loss():
        units = twins.ramp_units(columns, codes) * kept / (1 - dropout)
        return -log_probabilities(layers, units)[np.arange(70), labels].mean()

    (expected,) = twins.finite_differences(loss, [codes[:, :1]])
    assert_gradient(found[:, :1], expected, 4, 70)
    assert not found[:, 1:].any() and not found[::9].any()


def test_the_head_learns_alone_at_first(isa, rng):
    layers, x = random_layers(rng, 6, 7, 3), rng.normal(size=(40, 6))
    network, labels = network_of(layers, "softmax"), rng.integers(3, size=40)
    learner = core.Backpropagation(network, weight_decay=0.1, restraint=(4, 1, 0.5, 0, 0))
    backpropagate(learner, rows(x), labels, np.ones(40), 10, 0, [0.01] * 4, 2)
    (stack, _), (head, _) = network.parameters()
    assert np.array_equal(stack, layers[0][:-1]) and np.all(head != layers[1][:-1])
    backpropagate(learner, rows(x), labels, np.ones(40), 40, 4, [0.01], 2)
    # Adam's first step moves a weight by the rate, which the stack has half of.
    change = network.parameters()[0][0] - stack * (1 - 0.01 * 0.1)
    assert np.median(np.abs(change)) == pytest.approx(0.005, rel=1e-3)


def test_the_pull_gives_ridge_regression_around_the_first_weights(isa, rng):
    (start,), x, pull = random_layers(rng, 5, 1), rng.normal(size=(20, 5)), 0.8
    y = np.float32(rng.normal(size=(20, 1)))
    network = network_of([start], "linear")
    learner = core.Backpropagation(network, restraint=(0, 1, 1, pull, 0))
    rates = 0.05 * np.linspace(1, 0, 1000) ** 2
    many = core.Rows(np.float32(x), np.tile(np.arange(20), 1000))
    backpropagate(learner, many, np.tile(y, (1000, 1)), np.ones(20_000), 20, 0, rates, 1)
    design, prior = np.c_[x, np.ones(20)], pull * np.diag([1] * 5 + [0])
    expected = np.linalg.solve(design.T @ design / 20 + prior, design.T @ y / 20 + prior @ start)
    # The gradient is rounded, and the curvature is at least the pull.
    tolerance = 4 * rounding_step(20) / pull + EPSILON
    np.testing.assert_allclose(np.vstack(network.parameters()[0]), expected, atol=tolerance)
