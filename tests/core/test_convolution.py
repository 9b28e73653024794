"""Convolution against the dense RBM that it stands for, enumeration and finite differences."""

import itertools

import numpy as np
import pytest
from scipy.special import expit, log_softmax, logsumexp

from dbncli.system.native import core
from helpers import EPSILON, backpropagate, rounding_step, rows

pytestmark = pytest.mark.usefixtures("isa")

# An image's height, width and channels; the filters' extent; the pool's; the number of filters.
CASES = [
    ((5, 6, 1), (2, 2), (1, 1), 3),
    ((14, 15, 3), (3, 3), (2, 2), 20),
    ((1, 40, 2), (1, 5), (1, 3), 70),
    ((6, 6, 35), (3, 3), (4, 4), 33),
    ((3, 3, 2), (3, 3), (1, 1), 2),
]


def patches(image, extent, pool):
    """For each site, block by block, the numbers of the visible units that it sees."""
    units = np.arange(np.prod(image)).reshape(image)
    blocks = [(size - side + 1) // p for size, side, p in zip(image, extent, pool, strict=False)]
    places = itertools.product(*map(range, blocks), *map(range, pool))
    corners = [(y * pool[0] + dy, x * pool[1] + dx) for y, x, dy, dx in places]
    return np.array([units[y : y + extent[0], x : x + extent[1]].ravel() for y, x in corners])


def classifier(layers, geometries):
    pairs = itertools.zip_longest(layers[:-1], geometries)
    hidden = [(*pair, "binary", geometry) for pair, geometry in pairs]
    return core.Network([*hidden, (*layers[-1], "softmax", None)])


class Tied:
    """A convolutional RBM, and the same model written out as a dense one."""

    def __init__(self, rng, image, extent, pool, count, kind="binary"):
        self.seen, self.group = patches(image, extent, pool), pool[0] * pool[1]
        self.channels, self.inputs, self.sites = image[2], np.prod(image), len(self.seen)
        taps = self.seen.shape[1]
        self.filters = rng.normal(0, 1.5 / taps**0.5, (taps, count)).astype(np.float32)
        self.a = np.resize(rng.normal(0, 1, image[2]), self.inputs).astype(np.float32)
        self.b = rng.normal(-1, 1, count).astype(np.float32)
        weight = np.zeros((self.inputs, self.sites, count))
        for site, units in enumerate(self.seen):
            weight[units, site] = self.filters
        self.weight, self.hidden_bias = weight.reshape(self.inputs, -1), np.tile(self.b, self.sites)
        self.units, self.geometry = [(kind, self.inputs)], core.Geometry(image, extent, pool)
        self.rbm = core.Rbm(self.filters, self.a, self.b, units=self.units, geometry=self.geometry)
        # Each of a sum's terms is rounded once, and is at most about 1.
        self.tolerance = 4 * EPSILON * (taps + 16)

    def hidden_means(self, v):
        x = (v @ self.weight + self.hidden_bias).reshape(len(v), -1, self.group, len(self.b))
        return (np.exp(x) / (1 + np.exp(x).sum(axis=2, keepdims=True))).reshape(len(v), -1)

    def gradient(self, v, h):
        """The means of the tied parameters' terms of the dense gradient."""
        h = h.reshape(len(v), self.sites, -1)
        filters = np.einsum("rst,rsf->tf", v[:, self.seen], h) / (len(v) * self.sites)
        return filters, np.resize(v.reshape(-1, self.channels).mean(0), self.inputs), h.mean((0, 1))


@pytest.mark.parametrize("kind", ["binary", "gaussian"])
@pytest.mark.parametrize("case", CASES)
def test_it_equals_the_dense_rbm_with_tied_weights(rng, case, kind):
    tied = Tied(rng, *case[:2], (1, 1), case[3], kind)
    dense = core.Rbm(tied.weight, tied.a, tied.hidden_bias, units=tied.units)
    v, close = rows(rng.random((7, tied.inputs))), {"atol": tied.tolerance, "rtol": tied.tolerance}
    h = tied.rbm.hidden_means(v, 2)
    flat = h.reshape(7, -1)
    np.testing.assert_allclose(flat, dense.hidden_means(v, 2), **close)
    np.testing.assert_allclose(tied.rbm.free_energy(v, 2), dense.free_energy(v, 2), **close)
    down = dense.visible_means(rows(flat), 2)
    close["atol"] = 4 * EPSILON * np.abs(tied.weight).sum(axis=1).max() * 4
    np.testing.assert_allclose(tied.rbm.visible_means(rows(h), 2), down, **close)


def enumerated(tied):
    """All visible states, all hidden ones that pooling allows, and minus their energies."""
    visible = np.array(list(itertools.product([0.0, 1], repeat=tied.inputs)))
    hidden = np.array(list(itertools.product([0.0, 1], repeat=len(tied.hidden_bias))))
    on = hidden.reshape(len(hidden), -1, tied.group, len(tied.b)).sum(axis=2)
    hidden = hidden[on.max(axis=(1, 2)) <= 1]
    gains = visible @ tied.weight @ hidden.T + (visible @ tied.a)[:, None]
    return visible, hidden, gains + hidden @ tied.hidden_bias


SMALL = [
    ((3, 3, 1), (2, 2), (2, 2), 3),
    ((1, 5, 2), (1, 2), (1, 2), 2),
    ((2, 3, 1), (2, 2), (1, 1), 2),
]


@pytest.mark.parametrize("case", SMALL)
def test_pooling_matches_enumeration(rng, case):
    tied = Tied(rng, *case)
    visible, hidden, gains = enumerated(tied)
    means = np.exp(log_softmax(gains, axis=1)) @ hidden
    found = tied.rbm.hidden_means(rows(visible), 2).reshape(means.shape)
    np.testing.assert_allclose(found, means, atol=tied.tolerance)
    free_energy = tied.rbm.free_energy(rows(visible), 2)
    np.testing.assert_allclose(free_energy, -logsumexp(gains, axis=1), atol=10 * tied.tolerance)
    pooled = means.reshape(len(visible), -1, tied.group, len(tied.b)).sum(axis=2)
    network = core.Network([(tied.filters, tied.b, "binary", tied.geometry)])
    found = network.predict(rows(visible), 2).reshape(pooled.shape)
    np.testing.assert_allclose(found, pooled, atol=tied.tolerance)


@pytest.mark.parametrize("case", SMALL)
def test_gibbs_sampling_reaches_the_enumerated_distribution(rng, case):
    tied, count = Tied(rng, *case), 20_000
    visible, _, gains = enumerated(tied)
    p = np.exp(log_softmax(logsumexp(gains, axis=1)))
    drawn = core.probes.gibbs(tied.rbm, rows(np.full((count, tied.inputs), 0.5)), 20, 0, 2)
    expected = visible.T @ (p[:, None] * visible)
    assert np.all(np.abs(drawn.T @ drawn / count - expected) < 5 * np.sqrt(expected / count))


@pytest.mark.parametrize("kind", ["binary", "gaussian"])
@pytest.mark.parametrize("case", CASES)
def test_an_update_follows_the_tied_gradient(rng, case, kind):
    tied = Tied(rng, *case, kind)
    v = (rng.random((70, tied.inputs)) < 0.4) * 1.0
    rule = core.ContrastiveDivergence(tied.rbm, core.LearningRule(chains=90))
    start = np.zeros((90, tied.sites, len(tied.b)))
    start[:, :: tied.group] = rng.random(start[0, :: tied.group].shape) < 0.1
    rule.start_chains(rows(start.reshape(-1, len(tied.b))))
    rule.train(rows(v), 70, 0, np.ones(1), 2)
    drawn = rule.samples().astype(float)
    # Every chain began alike, so the samples scatter about one mean.
    drive = tied.weight @ start[0].ravel() + tied.a
    mean = drive if kind == "gaussian" else expit(drive)
    assert (
        np.abs(drawn.mean(axis=0) - mean).max() < 5.5 * (1 if kind == "gaussian" else 0.5) / 90**0.5
    )
    data, model = (tied.gradient(x, tied.hidden_means(x)) for x in (v, drawn))
    moved = zip(tied.rbm.parameters(), (tied.filters, tied.a, tied.b), data, model, strict=True)
    for after, before, up, down in moved:
        np.testing.assert_allclose(after - before, up - down, atol=10 * tied.tolerance)
    on = rule.chains().reshape(90, -1, tied.group, len(tied.b))
    expected = tied.hidden_means(drawn).sum()
    assert on.sum(axis=2).max() == 1 and abs(on.sum() - expected) < 5 * expected**0.5


@pytest.mark.parametrize(
    "shapes",
    [
        [((9, 10, 2), (2, 2), (2, 2), 5), ((4, 4, 5), (2, 2), (1, 1), 34)],
        [((1, 120, 1), (1, 4), (1, 1), 66), ((1, 117, 66), (1, 3), (1, 50), 3)],
    ],
)
def test_backpropagation_matches_finite_differences(rng, shapes):
    tied = [Tied(rng, *shape) for shape in shapes]
    sizes = [tied[-1].sites // tied[-1].group * len(tied[-1].b), 6, 3]
    tied[-1].b -= np.log(tied[-1].group)
    layers = [(each.filters, each.b) for each in tied]
    layers += [(rng.normal(0, n**-0.5, (n, m)), np.zeros(m)) for n, m in itertools.pairwise(sizes)]
    v, labels = rng.random((5, tied[0].inputs)), rng.integers(3, size=5)

    def loss(parameters, x=v):
        for each, p in zip(tied, parameters, strict=False):
            drive = (x[:, each.seen] @ p[:-1] + p[-1]).reshape(len(v), -1, each.group, p.shape[1])
            x = (1 - 1 / (1 + np.exp(drive).sum(axis=2))).reshape(len(v), -1)
        x = expit(x @ parameters[2][:-1] + parameters[2][-1])
        return -log_softmax(x @ parameters[3][:-1] + parameters[3][-1], 1)[range(5), labels].mean()

    network = classifier(layers, [each.geometry for each in tied])
    rule, start = core.Backpropagation(network), [np.vstack(p).astype(float) for p in layers]
    total = backpropagate(rule, rows(v), labels, np.ones(5), 5, 0, np.zeros(1), 2)
    assert total / 5 == pytest.approx(loss(start), abs=4 * rounding_step(200, coarse=False))
    # Eight products each round two factors, with a deviation of under half a step. Such errors add
    # in squares. Eight deviations allow for a random direction, and for entries far below the
    # largest.
    tolerance = 8 * np.sqrt(8 * 2) * rounding_step(400) / 2
    for index, parameters in enumerate(start):
        gradient = (
            core.probes.mean_gradient(rule, index) / 0.1
        )  # Adam's first mean is a tenth of it
        for part in (slice(-1), slice(-1, None)) * 3:
            change = np.zeros_like(parameters)
            change[part] = 1e-6 * rng.normal(size=change[part].shape)
            ends = [
                loss([*start[:index], parameters + s * change, *start[index + 1 :]])
                for s in (1, -1)
            ]
            error = tolerance * np.linalg.norm(gradient[part]) * 1e-6
            assert abs((gradient * change).sum() - (ends[0] - ends[1]) / 2) < error

    direction = 1e-6 * rng.normal(size=v.shape)
    gradient = rule.input_gradient(rows(v), labels, np.ones(5), 0, 2)
    difference = (loss(start, v + direction) - loss(start, v - direction)) / 2
    error = tolerance * np.linalg.norm(gradient) * 1e-6
    assert abs((gradient * direction).sum() - difference) < error


def test_centering_and_variances_follow_the_dense_formulas(rng):
    tied, count = Tied(rng, *CASES[1], "gaussian"), 40
    v = rng.normal(0.5, 1, (count, tied.inputs))
    rule = core.ContrastiveDivergence(tied.rbm, core.LearningRule(centering=True))
    rule.train(rows(v), count, 0, np.full(1, rate := 0.1), 2)
    drawn = rule.samples().astype(float)
    data, model = (tied.gradient(x, tied.hidden_means(x)) for x in (v, drawn))
    (_, m, n), (dw, da, db), taps = data, map(np.subtract, data, model), len(tied.filters)
    dw = dw - np.outer(m[:taps], db) - np.outer(da[:taps], n)
    spread = np.zeros((tied.inputs, tied.sites, len(n)))
    spread[tied.seen, np.arange(tied.sites)[:, None]] = dw

    def by_channel(values):
        return np.resize(values.reshape(-1, tied.channels).mean(axis=0), tied.inputs)

    def energies(x):
        return by_channel((x - tied.a) ** 2 / 2 - x * (tied.hidden_means(x) @ tied.weight.T))

    steps = (
        dw,
        da - by_channel(spread.sum(axis=1) @ n),
        db - m[:taps] @ dw,
        energies(v) - energies(drawn),
    )
    before, after = (
        (tied.filters, tied.a, tied.b, 0),
        (*tied.rbm.parameters(), tied.rbm.log_variance()),
    )
    for start, end, step in zip(before, after, steps, strict=True):
        np.testing.assert_allclose(end - start, rate * step, atol=10 * tied.tolerance)


def test_threads_change_nothing(rng):
    results, v = [], rows(rng.random((50, 14 * 15 * 3)))
    for threads in (1, 3):
        tied = Tied(np.random.default_rng(0), *CASES[1])
        rule = core.LearningRule(momentum=0.5, sparsity_target=0.05, sparsity_cost=1)
        core.ContrastiveDivergence(tied.rbm, rule).train(v, 20, 0, np.full(3, 0.1), threads)
        layers = [(tied.filters, tied.b), (np.eye(36 * 20, 2), np.zeros(2))]
        network = classifier(layers, [tied.geometry])
        tuning = core.Backpropagation(network, 0.1, 0.2)
        backpropagate(tuning, v, np.arange(50) % 2, np.ones(50), 20, 0, np.full(3, 0.1), threads)
        results.append([*tied.rbm.parameters(), *network.parameters()[0]])
    assert all(map(np.array_equal, *results))


def test_what_needs_a_dense_layer_is_refused(rng):
    tied = Tied(rng, *CASES[0])
    v = rows(np.zeros((1, tied.inputs)))
    for call in (
        lambda: core.Chains(tied.rbm, tied.a, v, 1, (0, 0, 0)),
        lambda: core.ContrastiveDivergence(tied.rbm, core.LearningRule(chains=1, temperatures=2)),
        lambda: tied.rbm.visible_means(rows(np.zeros((3, 3))), 1),
        lambda: core.Geometry((4, 4, 1), (3, 3), (3, 3)),
    ):
        with pytest.raises(ValueError):
            call()
