"""Sampling and learning against enumeration."""

import numpy as np
import pytest

import twins
from dbncli.system.native import core
from helpers import EPSILON, random_parameters, rows

CHAINS = 60_000


def on_the_grid(parameters):
    """Weights that the packed copy holds exactly."""
    return [np.round(array * 64) / 64 for array in parameters]


def sample_data(rng, exact, count):
    numbers = rng.choice(len(exact.v), count, p=rng.dirichlet(np.full(len(exact.v), 0.3)))
    return exact.v[numbers], np.bincount(numbers, minlength=len(exact.v)) / count


def one_update(parameters, data, **rule):
    rbm = core.Rbm(*parameters)
    core.ContrastiveDivergence(rbm, core.LearningRule(**rule)).train(
        rows(data), len(data), 0, [1.0], 2
    )
    return [after - before for after, before in zip(rbm.parameters(), parameters, strict=True)]


def test_free_energy_sums_out_the_hidden_units(isa, rng):
    parameters = random_parameters(rng, 6, 5)
    exact = twins.Enumerated.binary(*parameters)
    energies = core.Rbm(*parameters).free_energy(rows(exact.v), 2)
    magnitude = sum(np.abs(array).sum() for array in parameters)
    np.testing.assert_allclose(-energies, np.log(exact.table.sum(1)), atol=8 * EPSILON * magnitude)


@pytest.mark.parametrize("sweeps", [1, 2, 40])
def test_gibbs_frequencies(isa, rng, sweeps):
    parameters = on_the_grid(random_parameters(rng, 5, 3, 1.5))
    exact = twins.Enumerated.binary(*parameters)
    start = np.repeat(exact.v[[9]], CHAINS, axis=0)
    samples = core.probes.gibbs(core.Rbm(*parameters), rows(start), sweeps, 1, 2)
    counts = np.bincount(twins.state_numbers(samples), minlength=32)
    twins.assert_frequencies(counts, exact.after(np.eye(32)[9], sweeps))


@pytest.mark.parametrize("sweeps", [1, 3])
@pytest.mark.parametrize("count", [30_000, 200_000])  # the packed gradient, and BLAS's
def test_the_update_has_the_expectation_of_cd_k(isa, rng, sweeps, count):
    parameters = on_the_grid(random_parameters(rng, 4, 3, 1.5))
    exact = twins.Enumerated.binary(*parameters)
    data, distribution = sample_data(rng, exact, count)
    changes = one_update(parameters, data, gibbs_steps=sweeps)
    phases = exact.statistics(distribution), exact.statistics(exact.after(distribution, sweeps))
    for change, positive, negative in zip(changes, *phases, strict=True):
        # Six deviations of a mean of values in 0..1, and the rounding of the packed means.
        np.testing.assert_allclose(change, positive - negative, atol=3 / count**0.5 + 1 / 2047)


@pytest.mark.long
def test_a_long_chain_follows_the_likelihood_gradient(rng):
    parameters = [p.astype(np.float64) for p in on_the_grid(random_parameters(rng, 4, 3))]
    data, distribution = sample_data(rng, twins.Enumerated.binary(*parameters), CHAINS)
    gradients = twins.finite_differences(
        lambda: twins.Enumerated.binary(*parameters).log_likelihood(distribution), parameters
    )
    for change, gradient in zip(
        one_update(parameters, data, gibbs_steps=50), gradients, strict=True
    ):
        np.testing.assert_allclose(change, gradient, atol=3 / CHAINS**0.5 + 1 / 2047)


def test_several_steps_follow_a_float64_twin(isa, rng):
    """The same noise, momentum, decay, sparsity, changing rate and short last batch."""
    # One huge weight, of a unit that is always off, turns the packed drives off: their rounding
    # would now and then flip a draw.
    weight, a, b = (array.astype(np.float64) for array in random_parameters(rng, 9, 5, 0.5))
    data = rng.random((17, 9)).astype(np.float32)
    weight[0, 0], a[0], data[:, 0] = -100, -100, 0
    rates, momentum, decay, target, cost = [0.1, 0.2, 0.05], 0.8, 0.03, 0.1, 0.5
    rbm = core.Rbm(weight, a, b)
    learner = core.ContrastiveDivergence(
        rbm, core.LearningRule(1, momentum, decay, target, cost, seed=5, layer=2)
    )
    learner.train(rows(data[:7]), 7, 0, rates[:1], 1)
    learner.train(rows(data[7:]), 7, 1, rates[1:], 2)

    velocities, activity = [0, 0, 0], None
    for step, rate in enumerate(rates):

        def draw(p, purpose, step=step):
            return (twins.uniforms(5, 2, step, purpose, *p.shape) < p).astype(np.float64)

        v0 = draw(data[7 * step : 7 * step + 7], 0)
        p0 = twins.sigmoid(v0 @ weight + b)
        v1 = draw(twins.sigmoid(draw(p0, 1) @ weight.T + a), 2)
        p1 = twins.sigmoid(v1 @ weight + b)
        activity = p0.mean(0) if step == 0 else 0.9 * activity + 0.1 * p0.mean(0)
        p0 += cost * (target - activity)
        gradients = [
            (v0.T @ p0 - v1.T @ p1) / len(v0) - decay * weight,
            (v0 - v1).mean(0),
            (p0 - p1).mean(0),
        ]
        for i, parameter in enumerate([weight, a, b]):
            velocities[i] = momentum * velocities[i] + rate * gradients[i]
            parameter += velocities[i]
    for actual, expected in zip(rbm.parameters(), [weight, a, b], strict=True):
        # Each gradient is rounded by at most 1/2047, and momentum repeats it under three times.
        np.testing.assert_allclose(actual, expected, atol=3 * sum(rates) / 2047)


@pytest.mark.parametrize("batch_size", [7, 100, 300])
@pytest.mark.parametrize("scale", [0.1, 10])  # packed and BLAS drives
def test_any_number_of_threads_gives_the_same_bits(isa, rng, batch_size, scale):
    parameters = random_parameters(rng, 333, 201, scale)
    data = rng.random((310, 333)) ** 3
    results = set()
    for threads in (1, 2, 3, 7, 16):
        rbm = core.Rbm(*parameters)
        learner = core.ContrastiveDivergence(rbm, core.LearningRule(2, 0.9, 1e-3, 0.1, 0.5))
        learner.train(rows(data), batch_size, 0, np.full(-(-310 // batch_size), 0.1), threads)
        outputs = (*rbm.parameters(), rbm.free_energy(rows(data), threads))
        results.add(b"".join(array.tobytes() for array in outputs))
    assert len(results) == 1


def test_the_core_leaves_denormals_alone_after_it_returns(rng):
    core.Rbm(*random_parameters(rng, 3, 2)).free_energy(rows(np.ones((1, 3))), 2)
    assert np.float32(1e-38) / np.float32(100) > 0
