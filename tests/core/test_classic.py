"""Up-down and linear hidden units against enumeration; autoencoders against finite differences."""

import itertools

import numpy as np
import pytest

import twins
from dbncli.system.native import core
from helpers import EPSILON, assert_gradient, backpropagate, rows

COUNT = 30_000
TOLERANCE = 3 / COUNT**0.5 + 1 / 2047  # six deviations of a mean of values in 0..1, and rounding


@pytest.mark.parametrize("labels", [0, 2])
def test_up_down_climbs_the_bound_and_the_dreams_likelihood(isa, rng, labels):
    """One update of a 3-2-3-2 net, against finite differences of sums over all of its states."""
    sizes = [(3, 2), (2, 3)]
    ups, downs = ([twins.MixedRbm.random(rng, [("binary", v)], h) for v, h in sizes] for _ in "ud")
    top = twins.MixedRbm.random(rng, [("binary", 3), *[("softmax", labels)] * bool(labels)], 2)
    v, choices = twins.all_states(3), max(1, labels)
    drawn = rng.choice(8 * choices, COUNT, p=rng.dirichlet(np.ones(8 * choices)))
    data = np.bincount(drawn, minlength=8 * choices).reshape(8, choices) / COUNT

    def tables():
        """q and p over v, h1, h2 and the label."""
        (q1, q2), (p1, p2) = (
            [each.enumerated().hidden_given_visible for each in ups],
            [each.enumerated().visible_given_hidden for each in downs],
        )
        prior = top.enumerated().marginal.reshape(8, choices)
        return np.einsum("va,ab->vab", q1, q2)[..., None], np.einsum(
            "av,ba,by->vaby", p1, p2, prior
        )

    q, p = tables()
    awake = data[:, None, None, :] * q

    def bound():
        return np.sum(awake * np.log(tables()[1]))

    def recognition():
        return np.sum(p * np.log(tables()[0]))

    live = [[each.rbm() for each in group] for group in (ups, downs, [top])]
    learner = core.UpDown(*map(tuple, live[:2]), live[2][0], core.LearningRule(gibbs_steps=40))
    classes = rows(np.eye(choices)[drawn % choices]) if labels else None
    learner.train(rows(v[drawn // choices]), classes, COUNT, 0, [1.0], 2)
    objectives = [recognition, bound, bound]
    for group, rbms, objective in zip((ups, downs, [top]), live, objectives, strict=True):
        for twin, rbm in zip(group, rbms, strict=True):
            gradients = twins.finite_differences(objective, twin.parameters[:3])
            assert np.abs(gradients[0]).max() > 2 * TOLERANCE
            for old, new, gradient in zip(
                twin.parameters, rbm.parameters(), gradients, strict=False
            ):
                np.testing.assert_allclose(new - old, gradient, atol=TOLERANCE)


def test_linear_hidden_units_follow_the_likelihood_gradient(isa, rng):
    """Integrating h out of the energy leaves log p(v) = a.v + |b + v W|^2 / 2 - log Z."""
    parameters = w, a, b = [rng.normal(0, 0.1, shape) for shape in [(3, 70), 3, 70]]
    v, drawn = twins.all_states(3), rng.choice(8, COUNT, p=rng.dirichlet(np.ones(8)))

    def log_weights():
        return v @ a + np.square(b + v @ w).sum(axis=1) / 2

    def likelihood():
        return log_weights()[drawn].mean() - np.logaddexp.reduce(log_weights())

    rbm = core.Rbm(*parameters, hidden="linear")
    np.testing.assert_allclose(-rbm.free_energy(rows(v), 1), log_weights(), atol=200 * EPSILON)
    learner = core.ContrastiveDivergence(rbm, core.LearningRule(gibbs_steps=15))
    learner.train(rows(v[drawn]), COUNT, 0, [1.0], 2)
    gradients = twins.finite_differences(likelihood, parameters)
    for old, new, gradient in zip(parameters, rbm.parameters(), gradients, strict=True):
        np.testing.assert_allclose(new - old, gradient, atol=TOLERANCE)


@pytest.mark.parametrize(
    ("sizes", "linear", "dropout"),
    [((9, 5, 2, 5, 9), 1, 0), ((9, 4, 9), None, 0.3), ((9, 2, 9), 0, 0)],
)
def test_autoencoder_gradients(isa, rng, sizes, linear, dropout):
    runs, count = [("binary", 2), ("gaussian", 2), ("softmax", 2), ("counts", 3)], 21
    x = np.hstack(
        [rng.random((count, 4)), np.eye(2)[rng.integers(2, size=count)], rng.poisson(1, (count, 3))]
    )
    layers = [
        (rng.normal(0, 0.4, pair), rng.normal(0, 0.4, pair[1]))
        for pair in itertools.pairwise(sizes)
    ]
    mask = (twins.uniforms(3, 0, 0, 3, count, 9) < 1 - dropout) / (1 - dropout)

    def loss():
        units = x * mask
        for index, (weight, bias) in enumerate(layers):
            drive = units @ weight + bias
            units = drive if index == linear else twins.sigmoid(drive)
        p = units[:, :2]
        total = -np.sum(x[:, :2] * np.log(p) + (1 - x[:, :2]) * np.log(1 - p))
        total += np.sum(np.square(drive - x)[:, 2:4]) / 2
        for group in (slice(4, 6), slice(6, 9)):
            logs = drive[:, group] - np.logaddexp.reduce(drive[:, group], axis=1, keepdims=True)
            total -= np.sum(x[:, group] * logs)
        return total / count

    kinds = ["linear" if i in (linear, len(layers) - 1) else "binary" for i in range(len(layers))]
    network = core.Network([(*pair, kind, None) for pair, kind in zip(layers, kinds, strict=True)])
    learner = core.Backpropagation(network, dropout, seed=3, reconstruct=runs)
    backpropagate(learner, rows(x), np.empty((count, 0)), np.ones(count), count, 0, [0.0], 2)
    for index, layer in enumerate(layers):
        expected = np.vstack(twins.finite_differences(loss, layer))
        gradient = core.probes.mean_gradient(learner, index) * 10
        assert_gradient(gradient, expected, 2 * len(layers), count)
