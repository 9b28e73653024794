"""Persistent chains, tempering, annealing and clamping, against enumeration."""

import numpy as np
import pytest

import twins
from dbncli.generative import partition
from dbncli.system.native import core
from helpers import rows

LAYOUTS = {
    "binary": [("binary", 5)],
    "gaussian": [("gaussian", 2)],
    "softmax": [("softmax", 3), ("binary", 1), ("softmax", 4)],
    "mixed": [("binary", 1), ("gaussian", 1), ("softmax", 3)],
    "counts": [("binary", 1), ("counts", 3)],
}
KEY = (1, 2, 3)


@pytest.fixture(params=LAYOUTS)
def model(request, rng):
    return twins.MixedRbm.random(rng, LAYOUTS[request.param], hidden=3)


def copies(model, count):
    exact = model.enumerated()
    return rows(exact.v[[exact.marginal.argmax()] * count])


@pytest.mark.parametrize("temperatures", [1, 3])
def test_persistent_chains_reach_the_model_while_the_data_stays_put(isa, model, temperatures):
    learner = core.ContrastiveDivergence(
        model.rbm(), core.LearningRule(chains=8000, temperatures=temperatures)
    )
    learner.train(copies(model, 40), 1, 0, np.zeros(40), 2)
    model.assert_distributed(learner.samples(), model.enumerated().marginal)


@pytest.mark.parametrize("temperatures", [1, 3])
@pytest.mark.long
def test_the_persistent_update_is_the_likelihood_gradient(rng, temperatures):
    model = twins.MixedRbm.random(rng, LAYOUTS["softmax"], hidden=3)
    exact, rbm, chains = model.enumerated(), model.rbm(), 20_000
    learner = core.ContrastiveDivergence(
        rbm, core.LearningRule(chains=chains, temperatures=temperatures)
    )
    learner.train(rows(exact.v[[5] * 30]), 1, 0, np.zeros(30), 2)
    learner.train(rows(exact.v[[5] * 4000]), 4000, 30, [1.0], 2)
    gradients = twins.finite_differences(
        lambda: np.log(model.enumerated().marginal[5]), model.parameters[:3]
    )
    for new, old, gradient in zip(rbm.parameters(), model.parameters, gradients, strict=False):
        np.testing.assert_allclose(new - old, gradient, atol=3 / np.sqrt(chains) + 5 / 2047)


@pytest.mark.parametrize(("chains", "temperatures"), [(2, 1), (6, 1), (9, 3)])
def test_chains_write_documents_as_long_as_the_latest_batch(rng, chains, temperatures):
    model = twins.MixedRbm.random(rng, [("counts", 3)], hidden=3)
    learner = core.ContrastiveDivergence(
        model.rbm(), core.LearningRule(chains=chains, temperatures=temperatures)
    )
    learner.train(rows(np.full((6, 3), 100)), 6, 0, [0.0], 1)
    lengths, written = np.array([40, 1, 9, 2, 5, 3]), []
    for step in range(1, 601):
        learner.train(rows(np.outer(lengths, [1, 0, 0])), 6, step, [0.0], 1)
        written.append(learner.samples().sum(axis=1))
    assert np.all(np.diff(written) >= 0)  # each chain keeps its rank
    shares = np.mean(np.ravel(written)[:, None] == lengths, axis=0)
    np.testing.assert_allclose(shares, 1 / 6, atol=np.log2(600) / 600)  # the turns' discrepancy


@pytest.mark.parametrize("chains", [1, 4, 9])
def test_uneven_lengths_do_not_push_the_hidden_biases(chains):
    """Without weights or biases, h is a half in both phases, so the true gradient is zero."""
    rbm = core.Rbm(np.zeros((1, 2)), [0], np.zeros(2), None, [("counts", 1)])
    learner = core.ContrastiveDivergence(rbm, core.LearningRule(chains=chains))
    lengths, rate, steps = np.array([40, 1, 9, 2, 5, 3]), 1e-8, 600
    for step in range(steps):
        learner.train(rows(lengths[:, None]), 6, step, [rate], 1)
    one_phase = 0.5 * lengths.mean() / np.mean(lengths**2)
    discrepancy = len(lengths) * np.log2(steps) / steps
    assert np.abs(rbm.parameters()[2] / (rate * steps)).max() < discrepancy * one_phase


@pytest.mark.long
def test_tempering_crosses_between_modes_that_gibbs_sampling_cannot():
    """Two categories are equally likely, and each holds half of the hidden units firmly on."""
    rbm = core.Rbm(
        np.kron([[1, -1], [-1, 1]], np.full(4, 5)), [0, 0], np.zeros(8), None, [("softmax", 2)]
    )
    shares = []
    for temperatures in (1, 12):
        learner = core.ContrastiveDivergence(
            rbm, core.LearningRule(chains=400, temperatures=temperatures)
        )
        learner.train(rows(np.tile([1, 0], (500, 1))), 1, 0, np.zeros(500), 2)
        shares.append(learner.samples()[:, 0].mean())
    assert shares[0] > 0.95 and shares[1] == pytest.approx(0.5, abs=3 / np.sqrt(400))
    assert min(learner.take_ladder_figures()[0]) > 0


def test_a_coarse_anneal_is_unbiased_in_both_directions(isa, rng, model):
    exact, rbm, count = model.enumerated(), model.rbm(), 20_000
    base = rng.normal(0, 0.3, len(model.visible_bias))
    samples = rows(exact.v[rng.choice(len(exact.v), count, p=exact.marginal)])
    for sign, betas in [(1, np.r_[0, np.linspace(0, 1, 12)]), (-1, np.linspace(1, 0, 12))]:
        chains = core.Chains(rbm, base, samples, betas[0], KEY)
        chains.follow(betas[1:], 2)
        ratios = np.exp(chains.log_weights() - sign * (exact.log_z - chains.base_log_partition()))
        assert ratios.std() < 3 and ratios.mean() == pytest.approx(
            1, abs=6 * ratios.std() / np.sqrt(count)
        )


def test_summing_out_the_visible_units(isa, model):
    exact = model.enumerated()
    energies = model.rbm().hidden_free_energy(rows(exact.h), model.length, 1)
    np.testing.assert_allclose(-energies, np.log(exact.table.sum(axis=0)), atol=1e-4)


@pytest.mark.parametrize(
    ("runs", "hidden"), [(LAYOUTS["softmax"], 3), (LAYOUTS["softmax"], 15), ([("binary", 16)], 5)]
)
def test_exact_log_z_by_either_layer(rng, runs, hidden, monkeypatch):
    monkeypatch.setattr(partition, "_STATES_PER_BLOCK", 6)
    model = twins.MixedRbm.random(rng, runs, hidden)
    assert partition.exact(model.layer(), 2).log_z == pytest.approx(
        model.enumerated().log_z, abs=1e-4
    )


@pytest.mark.long
def test_ais_and_reverse_ais_agree_with_exact_log_z(rng, monkeypatch):
    model = twins.MixedRbm.random(rng, [("binary", 150)], hidden=12, scale=0.4)
    model.weight += rng.normal(0, 0.003, model.weight.shape)  # off the packed grid
    layer = model.layer()
    log_z = partition.exact(layer, 2).log_z
    chains = core.Chains(layer.rbm(), layer.base(), rows(np.zeros((128, 150))), 0, KEY)
    chains.follow(partition.schedule(3000), 2)
    monkeypatch.setattr(partition, "exact", lambda *_: None)

    monkeypatch.setattr(partition, "TEMPERATURES", (3, 3000))
    found = partition.estimate_log_z(layer, chains.visible(), 0, 2, print)
    assert found.reliable and found.temperatures == 3000
    width = found.interval[1] - found.interval[0]  # six standard errors
    assert abs(found.log_z - log_z) < width and abs(found.reverse_log_z - log_z) < width + 0.05

    monkeypatch.setattr(partition, "TEMPERATURES", (3,))
    assert not partition.estimate_log_z(layer, chains.visible(), 0, 2, print).reliable


@pytest.mark.parametrize("draw", [False, True])
def test_imputation_is_the_conditional_distribution(isa, rng, draw):
    model = twins.MixedRbm.random(rng, [("binary", 2), ("gaussian", 1), ("softmax", 3)], 3, 1.0)
    exact, count = model.enumerated(), 20_000 if draw else 2
    start = np.tile([1, 0, 0.5, 1, 0, 0], (count, 1))
    for free in ([1, 3, 4, 5], [0, 2]):
        known = start.copy()
        known[:, free] = np.nan
        fits = np.all((exact.v == known[0]) | np.isnan(known[0]), axis=1)
        given = exact.marginal * fits / exact.marginal[fits].sum()
        sweeps = 30 if draw else 40_000
        result = core.impute(model.rbm(), rows(start), rows(known), sweeps, draw, KEY, 1)
        if draw:
            model.assert_distributed(result, given)
        else:
            np.testing.assert_array_equal(result[0], result[1])
            # 30,000 correlated sweeps are worth a tenth as many draws, of deviation 2 at most.
            np.testing.assert_allclose(result[0], given @ exact.v, atol=6 * 2 / np.sqrt(3000))


def test_any_number_of_threads_gives_the_same_bits(isa, rng):
    model = twins.MixedRbm.random(rng, [("binary", 200)], hidden=150, scale=0.1)
    data, results = rows(rng.random((100, 200))), set()
    for threads in (1, 2, 7):
        rbm = model.rbm()
        learner = core.ContrastiveDivergence(
            rbm, core.LearningRule(centering=True, chains=33, temperatures=4)
        )
        learner.train(data, 20, 0, [0.05] * 5, threads)
        chains = core.Chains(rbm, model.visible_bias, data, 0, KEY)
        chains.follow(np.linspace(0, 1, 5), threads)
        results.add(rbm.parameters()[0].tobytes() + chains.log_weights().tobytes())
    assert len(results) == 1
