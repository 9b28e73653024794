"""Gaussian, softmax and count units, alone and mixed, against enumeration and quadrature."""

import numpy as np
import pytest

import twins
from dbncli.system.native import core
from helpers import EPSILON, rows

ROWS = 100_000
LAYOUTS = {
    "gaussian": [("gaussian", 2)],
    "softmax": [("softmax", 3), ("softmax", 1), ("softmax", 4)],
    "counts": [("counts", 4)],
    "mixed": [("binary", 1), ("gaussian", 1), ("softmax", 3), ("counts", 2)],
}


@pytest.fixture(params=LAYOUTS)
def model(request, rng):
    return twins.MixedRbm.random(rng, LAYOUTS[request.param], hidden=3)


def test_free_energy_and_hidden_means(isa, rng, model):
    exact = model.enumerated()
    chosen = rng.choice(len(exact.v), 200, p=exact.marginal)
    v, rbm = exact.v[chosen], model.rbm()
    energies = -np.logaddexp.reduce(-model.energies(v, exact.h), axis=1)
    tolerance = 16 * EPSILON * np.abs(model.energies(v, exact.h)).max() + 16 * EPSILON
    np.testing.assert_allclose(rbm.free_energy(rows(v), 2), energies, atol=tolerance)
    means = exact.hidden_given_visible[chosen] @ exact.h
    np.testing.assert_allclose(rbm.hidden_means(rows(v), 2), means, atol=tolerance)
    upwards = model.layer().upwards()
    weight, bias = upwards.weight, upwards.bias
    np.testing.assert_allclose(twins.sigmoid(v @ weight + bias), means, atol=tolerance)


def test_reconstruction_errors(isa, rng, model):
    exact = model.enumerated()
    v = rng.choice(len(exact.v), 50, p=exact.marginal)
    h = rng.integers(len(exact.h), size=50)
    surprise, squared = model.rbm().reconstruction_errors(rows(exact.h[h]), rows(exact.v[v]), 2)
    given_hidden = exact.table / exact.table.sum(axis=0)
    np.testing.assert_allclose(surprise, -np.log(given_hidden[v, h] / exact.measure[v]), atol=1e-4)
    means = (given_hidden.T @ exact.v)[h]
    np.testing.assert_allclose(squared, ((means - exact.v[v]) ** 2).sum(axis=1), atol=1e-4)


@pytest.mark.parametrize("sweeps", [1, 30])
def test_gibbs_frequencies(isa, model, sweeps):
    exact = model.enumerated()
    start = exact.marginal.argmax()
    samples = core.probes.gibbs(model.rbm(), rows(exact.v[[start] * 30_000]), sweeps, 1, 2)
    expected = exact.after(np.arange(len(exact.v)) == start, sweeps)
    model.assert_distributed(samples, expected)


def test_normal_draws(isa):
    rbm = core.Rbm(np.zeros((70, 1)), np.zeros(70), [0], np.zeros(70), [("gaussian", 70)])
    draws = core.probes.gibbs(rbm, rows(np.zeros((20_000, 70))), 1, 0, 2)
    edges = np.linspace(-5, 5, 101)
    twins.assert_frequencies(
        np.bincount(np.digitize(draws.ravel(), edges), minlength=102), twins.normal_bins(edges)
    )
    assert np.abs(np.corrcoef(draws.T) - np.eye(70)).max() < 6 / np.sqrt(len(draws))


@pytest.mark.long
def test_a_long_chain_follows_the_likelihood_gradient(rng, model):
    other = twins.MixedRbm.random(rng, model.runs, hidden=3).enumerated()
    numbers = rng.choice(len(other.v), ROWS, p=other.marginal)
    distribution = np.bincount(numbers, minlength=len(other.v)) / ROWS
    gradients = twins.finite_differences(
        lambda: model.enumerated().log_likelihood(distribution), model.parameters
    )
    # The steps are the gradient times the variance, and over the squared length for hidden biases.
    variance = np.exp(model.log_variance)
    scales = [variance[:, None], variance, 1 / model.length**2, 1]

    rbm, rate = model.rbm(), 1 / 64
    learner = core.ContrastiveDivergence(rbm, core.LearningRule(gibbs_steps=25))
    learner.train(rows(other.v[numbers]), ROWS, 0, [rate], 2)
    after = [*rbm.parameters(), rbm.log_variance()]
    # Six deviations of a mean of statistics whose own deviation is under that of v squared.
    spread = max(
        each.marginal @ each.v.max(axis=1) ** 4 + 3 for each in (other, model.enumerated())
    )
    for new, old, gradient, scale in zip(after, model.parameters, gradients, scales, strict=True):
        np.testing.assert_allclose(
            (new - old) / rate, gradient * scale, atol=6 * np.sqrt(spread / ROWS)
        )


def test_a_wide_layer_has_the_same_expected_update_from_hidden_samples(isa, rng):
    model = twins.MixedRbm.random(rng, [("gaussian", 200)], hidden=70, scale=0.03)
    data = np.clip(rng.normal(size=(8, 200)) @ rng.normal(size=(200, 200)) / 14, -3, 3)[
        rng.integers(8, size=20_000)
    ]
    changes = []
    for cost in (0, 1e-30):  # any sparsity cost brings back the means
        rbm = model.rbm()
        core.ContrastiveDivergence(rbm, core.LearningRule(sparsity_cost=cost)).train(
            rows(data), len(data), 0, [1.0], 2
        )
        changes.append(rbm.parameters()[0] - model.weight)
    # Six deviations of two phases, in which v is about 3 at most and h varies by 1/2 at most.
    noise = 6 * 3 / 2 * np.sqrt(2 / len(data))
    assert 0 < np.abs(changes[0] - changes[1]).max() < noise < np.abs(changes[1]).max() / 4


def test_centering_is_the_gradient_in_shifted_units(isa, rng):
    """Step in the parameters of E(v - m, h - n), then convert back, as the method is defined."""
    runs = [("binary", 70), ("gaussian", 30), ("softmax", 200)]
    model = twins.MixedRbm.random(rng, runs, hidden=130, scale=0.1)
    data = np.hstack([rng.random((50, 70)) < 0.3, rng.normal(1, 1, (50, 30)), np.eye(200)[:50]])
    changes = []
    for centering in (False, True):
        rbm = model.rbm()
        core.ContrastiveDivergence(rbm, core.LearningRule(centering=centering)).train(
            rows(data), 50, 0, [1.0], 2
        )
        changes.append(
            [new - old for new, old in zip(rbm.parameters(), model.parameters[:3], strict=True)]
        )
    m, n = data.mean(axis=0), model.rbm().hidden_means(rows(data), 1).mean(axis=0)
    dw, da, db = changes[0]
    shifted = dw - np.outer(m, db) - np.outer(da, n)
    expected = [shifted, da - shifted @ n, db - (m / np.exp(model.log_variance)) @ shifted]
    for actual, wanted in zip(changes[1], expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=300 * 8 * EPSILON)


def test_any_number_of_threads_gives_the_same_bits(isa, rng):
    runs = [("gaussian", 70), ("softmax", 9), ("binary", 300), ("counts", 40)]
    model = twins.MixedRbm.random(rng, runs, hidden=150, scale=0.05)
    data = np.hstack(
        [rng.normal(size=(300, 70)), rng.random((300, 309)), rng.poisson(0.2, (300, 40))]
    )
    results = set()
    for threads in (1, 2, 7):
        rbm = model.rbm()
        learner = core.ContrastiveDivergence(rbm, core.LearningRule(2, 0.9, centering=True))
        learner.train(rows(data), 140, 0, [0.001] * 3, threads)
        results.add(b"".join(array.tobytes() for array in (*rbm.parameters(), rbm.log_variance())))
    assert len(results) == 1


@pytest.mark.parametrize("hidden", ["binary", "linear"])
def test_each_document_has_a_hidden_bias_of_its_own_length(isa, rng, hidden):
    """A row of D words is treated as an RBM without counts would treat it, given the bias D b."""
    shapes = [(40, 70), 40, 70]  # The hidden units fill two panels, and the rows several pieces.
    weight, a, b = (rng.normal(0, 0.1, shape) for shape in shapes)
    v = rng.poisson(rng.uniform(0, 0.5, (600, 1)), (600, 40))
    v[0] = 0
    rbm = core.Rbm(weight, a, b, units=[("counts", 40)], hidden=hidden)
    x = v @ weight + v.sum(axis=1, keepdims=True) * b
    means, log_partition = {
        "binary": (twins.sigmoid(x), np.logaddexp(0, x)),
        "linear": (x, x**2 / 2),
    }[hidden]
    tolerance = 16 * EPSILON * np.abs(x).max()
    np.testing.assert_allclose(rbm.hidden_means(rows(v), 2), means, atol=tolerance)
    np.testing.assert_allclose(
        rbm.free_energy(rows(v), 2), -v @ a - log_partition.sum(axis=1), atol=70 * tolerance
    )


@pytest.mark.parametrize(
    "runs",
    [
        [("binary", 500)],
        [("softmax", 21)] * 19 + [("binary", 3)],
        [("counts", 700), ("binary", 2)],
        [("gaussian", 300)],
    ],
    ids=lambda runs: runs[0][0],
)
@pytest.mark.parametrize("hidden", [40, 700])
def test_every_grid_of_owners_gives_the_same_bits(isa, rng, runs, hidden):
    """Threads cut the weights by visible units, by hidden units, or by both."""
    model = twins.MixedRbm.random(rng, runs, hidden=hidden, scale=0.05)
    data = rows(rng.poisson(0.05, (150, len(model.weight))))
    results = set()
    for threads in (1, 2, 6, 24):
        rbm = model.rbm()
        core.ContrastiveDivergence(rbm, core.LearningRule(1, 0.9)).train(
            data, 140, 0, [0.001] * 2, threads
        )
        chains = core.Chains(rbm, np.zeros(len(model.weight)), data, 0, (0, 0, 0))
        chains.follow([0.5, 1], threads)
        arrays = (*rbm.parameters(), chains.visible(), chains.log_weights())
        results.add(b"".join(array.tobytes() for array in arrays))
    assert len(results) == 1


@pytest.mark.parametrize("largest", [3, 255, 256, 400_000, 2.5])
def test_an_update_of_counts(isa, rng, largest):
    """Counts are summed from lists while they are whole and small enough, and else as floats."""
    weight = rng.integers(-8, 9, (150, 70)) / 2**14  # These are on the packed grid.
    data = rng.poisson(0.1, (30, 150)).astype(float)
    data[:3, 149] = largest
    rbm = core.Rbm(weight, np.zeros(150), np.zeros(70), units=[("counts", 150)])
    learner = core.ContrastiveDivergence(rbm, core.LearningRule())
    learner.train(rows(data), 30, 0, [1.0], 2)
    drawn = learner.samples().astype(float)
    np.testing.assert_array_equal(drawn.sum(axis=1), data.sum(axis=1).astype(int))
    up, down = (v.T @ twins.sigmoid(v @ weight) / 30 for v in (data, drawn))
    # Each word brings a hidden mean that is rounded by half of 2 / 2046.
    error = (data + drawn).mean(axis=0)[:, None] / 2046 + 16 * EPSILON
    assert np.all(np.abs(rbm.parameters()[0] - weight - (up - down)) <= error)


@pytest.mark.parametrize("words", [1, 64, 65, 1000])
def test_draws_from_a_vocabulary(isa, rng, words):
    bias = rng.normal(0, 1.5, words)
    rbm = core.Rbm(np.zeros((words, 1)), bias, [0], units=[("counts", words)])
    documents = np.zeros((2000, words))
    documents[:, 0] = 130
    counts = core.probes.gibbs(rbm, rows(documents), 1, 0, 2)
    assert np.all(counts.sum(axis=1) == 130)
    twins.assert_frequencies(counts.sum(axis=0), np.exp(bias) / np.exp(bias).sum())


def test_groups_runs_and_chains_draw_independently(isa, rng):
    sizes = [2, 3, 17, 40, 5] * 4
    runs = [*(("softmax", size) for size in sizes), ("binary", 2), ("softmax", 2), ("binary", 1)]
    starts, count = np.cumsum([0, *(size for _, size in runs)]), 20_000
    bias = rng.normal(0, 0.5, starts[-1])
    bias[: starts[1]] += 500  # A group is unmoved by how large its inputs are.
    rbm = core.Rbm(np.zeros((len(bias), 1)), bias, [0], units=runs)
    chains = core.Chains(rbm, bias, rows(np.zeros((count, len(bias)))), 1, (0, 0, 0))
    chains.follow([1], 2)
    drawn = chains.visible()
    for start, size in zip(starts, sizes, strict=False):
        shares = np.exp(bias[start : start + size] - bias[start])
        twins.assert_frequencies(drawn[:, start : start + size].sum(axis=0), shares / shares.sum())
    firsts = drawn[:, starts[:-1]]
    side_by_side = np.hstack([np.roll(firsts, shift, axis=0) for shift in (0, 1, 16, 32)])
    correlations = np.corrcoef(side_by_side.T) - np.eye(side_by_side.shape[1])
    assert np.abs(correlations).max() < 7 / np.sqrt(count)
