"""A small stack as a distribution, against enumeration."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import twins
from dbncli.architecture import Architecture
from dbncli.data.dataset import Dataset
from dbncli.encoding.encoding import Encoding
from dbncli.generative import partition
from dbncli.generative.likelihood import Likelihood
from dbncli.generative.sampling import sample_units
from dbncli.generative.scoring import scorer
from dbncli.model.file import model_bytes, model_from_bytes
from dbncli.model.layer import Layer
from dbncli.model.layer_spec import LayerSpec
from dbncli.model.model import Model
from dbncli.settings.reading import Holdout
from dbncli.settings.training import PerLayer, RunSettings
from dbncli.training.pretraining.greedy import Pretraining
from dbncli.training.run.loop import Observer
from helpers import pretrain


def small_stack(rng, sizes):
    """The model, all its visible states, their probabilities, and their variational bounds."""
    rbms = [
        twins.MixedRbm.random(rng, [("binary", v)], h, 1.0) for v, h in itertools.pairwise(sizes)
    ]
    tables = [rbm.enumerated() for rbm in rbms]
    p, bound = tables[-1].marginal, np.log(tables[-1].marginal)
    for table in reversed(tables[:-1]):
        q, down = table.hidden_given_visible, table.visible_given_hidden
        p, bound = p @ down, (q * (np.log(down.T) + bound - np.log(q))).sum(axis=1)
    model = Model(
        Encoding.of_probabilities(sizes[0]),
        [replace(rbm.layer(), log_variance=None) for rbm in rbms],
    )
    return model, tables[0].v, p, bound


def report(model, values):
    measure = Likelihood(model, 0, 2, print)
    measure.add(*model.accept(Dataset.from_array(values)))
    return measure.report()


def scores(model, values):
    data, rows = model.accept(Dataset.from_array(values), check_scale=False)
    return np.concatenate([result.columns["score"] for result in scorer(model, 2)(data, rows)])


@pytest.mark.parametrize("sizes", [(4, 3), (4, 3, 3), (4, 3, 2, 3)])
def test_sample_frequencies(rng, sizes):
    model, _, p, _ = small_stack(rng, sizes)
    samples = np.concatenate(list(sample_units(model, 40_000, 60, False, 0, 2)))
    twins.assert_frequencies(np.bincount(twins.state_numbers(samples), minlength=16), p)


def test_a_lone_rbm_has_its_exact_likelihood_and_scores_by_free_energy(rng):
    model, states, p, _ = small_stack(rng, (5, 4))
    found = report(model, states)
    assert found["log_likelihood"] == pytest.approx(np.log(p).mean(), abs=1e-5)
    assert found["likelihood_method"] == "exact" and not found["binarised_by_sampling"]
    np.testing.assert_allclose(scores(model, states) - found["log_z"], np.log(p), atol=1e-5)
    assert report(model, rng.random((50, 5)))["binarised_by_sampling"]


@pytest.mark.parametrize("sizes", [(4, 3, 3), (4, 3, 2, 3)])
def test_the_bound_of_a_stack_is_the_enumerated_one_and_below_the_likelihood(rng, sizes):
    model, states, p, bound = small_stack(rng, sizes)
    found = report(model, np.tile(states, (100, 1)))
    assert "lower bound" in found["likelihood_method"]
    # 50,000 draws, whose deviation is under 3 nats.
    assert found["log_likelihood"] == pytest.approx(bound.mean(), abs=6 * 3 / np.sqrt(50_000))
    assert found["log_likelihood"] < np.log(p).mean()
    each = scores(model, states)
    np.testing.assert_allclose(each - found["log_z"], bound, atol=4 * 3 / np.sqrt(256))
    np.testing.assert_allclose(scores(model, states[::-1])[::-1], each, atol=1e-5)


def test_a_trained_stack_scores_by_the_bound_at_its_means(rng):
    model, states, _, _ = small_stack(rng, (4, 3, 3))
    lower, top = model.stack
    q = 1 / (1 + np.exp(-(states @ lower.weight + lower.hidden_bias)))
    down = q @ lower.weight.T + lower.visible_bias
    expected = (
        np.sum(states * down - np.logaddexp(0, down), axis=1)
        - np.sum(q * np.log(q) + (1 - q) * np.log(1 - q), axis=1)
        + q @ top.visible_bias
        + np.logaddexp(0, q @ top.weight + top.hidden_bias).sum(axis=1)
    )
    found = scores(replace(model, score_offset=2.0), states)
    np.testing.assert_allclose(found, expected - 2, atol=1e-4)


@pytest.mark.parametrize("visible", ["counts", "gaussian"])
def test_scoring_never_looks_for_log_z(rng, monkeypatch, visible):
    values = rng.poisson(1, (200, 12))
    model = pretrain(Dataset.from_array(values), (8, 6), visible=visible, epochs=5)
    log_z = partition.exact(model.stack[-1], 1).log_z
    assert model.score_offset == pytest.approx(log_z * (visible == "counts"), abs=0.1)
    monkeypatch.delattr(partition, "anneal")
    monkeypatch.delattr(partition, "exact")
    reopened = model_from_bytes(bytes(model_bytes(model)))
    np.testing.assert_array_equal(scores(reopened, values), scores(model, values))


def blank_layer(visible, hidden):
    shapes = (visible, hidden), visible, hidden
    return Layer(LayerSpec.binary(visible, hidden), *(np.zeros(s, np.float32) for s in shapes))


def test_larger_layers_are_annealed_for_fewer_temperatures():
    assert tuple(partition.attempts(blank_layer(30, 30))) == partition.TEMPERATURES
    layers = [blank_layer(*sizes) for sizes in ((784, 500), (500, 2000), (4000, 4000))]
    work = [sum(partition.attempts(layer)) * layer.weight.size for layer in layers]
    assert max(work) < 1.5 * min(work)


def test_annealing_tells_its_progress_and_its_interval_holds_both_estimates(rng, monkeypatch):
    monkeypatch.setattr(partition, "_BUDGET", 2e9)
    monkeypatch.setattr(partition, "_WORK_PER_SLICE", 2e7)
    layer = replace(blank_layer(40, 40), weight=rng.normal(0, 2, (40, 40)).astype(np.float32))
    notes, start = [], np.zeros((partition.CHAINS, 40), np.float32)
    found = partition.estimate_log_z(layer, start, 0, 2, notes.append)
    assert found.temperatures < 1000 and sum("% done" in note for note in notes) >= 5
    hasty = partition.estimate_log_z(layer, start, 0, 2, print, steps=3)
    assert hasty.temperatures == 3 and not hasty.reliable
    for each in (found, hasty):
        assert each.interval[0] <= min(each.log_z, each.reverse_log_z)
        assert each.interval[1] >= max(each.log_z, each.reverse_log_z)


def test_a_tied_layer_starts_with_the_likelihood_of_the_one_below(rng):
    values = (rng.random((400, 1)) < 0.5) ^ (rng.random((400, 6)) < 0.1)
    data = Dataset.from_array(values)
    lone = pretrain(data, (4,), epochs=100)
    sizes, given = Architecture(None, (4, 6)), PerLayer({"epochs": [0]})
    stack = Pretraining(data, sizes, lone, given, Holdout(0), RunSettings()).run(1, Observer())
    one, two = (report(model, values)["log_likelihood"] for model in (lone, stack))
    assert one > 6 * np.log(0.5) + 1
    assert two == pytest.approx(one, abs=5 * 1.4 / np.sqrt(40_000))  # draws of 4 units' surprise


@pytest.mark.parametrize("heavy", [False, True])
def test_a_density_is_in_the_datas_own_units(rng, heavy):
    """Its integral over the column is 1, by the trapezoid rule."""
    values = 500 + 40 * (rng.standard_cauchy((400, 1)) if heavy else rng.normal(size=(400, 1)))
    model = pretrain(Dataset.from_array(values), (3,), visible="gaussian", epochs=20)
    (part,) = model.encoding.parts
    assert (part.knee[0] > 0) == heavy
    units = np.linspace(-5, 5, 81) * part.scale[0] + part.centre[0]
    grid = part.shift[0] + (np.sinh(units) * part.knee[0] if heavy else units)
    log_density = np.array([report(model, [[x]] * np.ones((1, 1)))["log_likelihood"] for x in grid])
    slope = np.cosh(units) * part.knee[0] if heavy else 1
    assert np.trapezoid(np.exp(log_density) * slope, units) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("shape", ["normal", "heavy", "point mass"])
def test_so_is_that_of_bins(rng, shape):
    """In standardised units the density is even within a bin, and exponential beyond the outer
    edges. So the midpoint rule is exact in the former, and Gauss-Laguerre's in the latter."""
    values = rng.standard_cauchy((200, 1)) if shape == "heavy" else rng.normal(size=(200, 1))
    values = 500 + 40 * np.where((shape == "point mass") & (values < 0), 0, values)
    model = pretrain(Dataset.from_array(values), (3,), epochs=20)
    (part,), (nodes, weights) = model.encoding.parts, np.polynomial.laguerre.laggauss(3)
    (bins,), (knee,), (scale,) = part.bins, part.knee, part.scale
    assert knee > 0 or shape != "heavy"
    edges, below, above = np.array(bins.edges), bins.widths[0], bins.widths[-1]
    points = np.r_[
        edges[0] - below * nodes, edges[:-1] + np.diff(edges) / 2, edges[-1] + above * nodes
    ]
    lengths = np.r_[
        below * weights * np.exp(nodes), np.diff(edges), above * weights * np.exp(nodes)
    ]
    units = points * scale + part.centre[0]
    grid = part.shift[0] + (np.sinh(units) * knee if knee else units)
    log_density = np.array([report(model, np.full((1, 1), x))["log_likelihood"] for x in grid])
    slopes = scale * (np.cosh(units) * knee if knee else 1)
    assert np.sum(np.exp(log_density) * slopes * lengths) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("method", ["pcd", "pt"])
def test_persistent_training_recovers_a_weighted_distribution(rng, method):
    _, states, p, _ = small_stack(rng, (4, 2))
    data = Dataset.from_array(np.tile(states, (20, 1)))
    model = pretrain(data.choosing(weights=np.tile(p, 20)), (4,), 0.0, method=method, epochs=500)
    log_q = scores(model, states) - report(model, states)["log_z"]
    assert p @ (np.log(p) - log_q) < p @ np.log(p * len(p)) / 20  # a twentieth of a uniform model's
