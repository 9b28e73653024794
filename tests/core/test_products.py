"""The kernels against float64, at ragged sizes, with tolerances derived from their operands."""

import numpy as np
import pytest

from dbncli.system.native import core
from helpers import EPSILON, random_parameters, rows
from twins import sigmoid

SHAPES = [(1, 1, 1), (3, 5, 2), (33, 65, 63), (100, 200, 129), (131, 17, 300)]  # rows, v, h


def product_error(states, weight, step):
    """Half a rounding step for each weight summed, and float32's bound on a sum."""
    terms = states.sum(axis=1, keepdims=True)
    return terms * step / 2 + (terms + 1) * EPSILON * (states @ np.abs(weight)) + 1e-30


@pytest.mark.parametrize(("count", "visible", "hidden"), SHAPES)
@pytest.mark.parametrize("density", [0, 0.15, 0.8, 1])
@pytest.mark.parametrize("scale", [1e-3, 1, 1e6])
def test_drives(isa, rng, count, visible, hidden, density, scale):
    parameters = random_parameters(rng, visible, hidden, scale)
    rbm = core.Rbm(*parameters)
    step = rbm.packed_step()
    assert (step > 0) == (scale <= 1) and step <= 1 / 128
    for upward, weight in [(True, parameters[0]), (False, parameters[0].T)]:
        states = (rng.random((count, len(weight))) < density).astype(np.float64)
        error = core.probes.preactivation(rbm, rows(states), upward, 2) - states @ weight
        assert np.all(np.abs(error) <= product_error(states, weight, step))


@pytest.mark.parametrize("value", [1.999, 1.9999, -2, 7.996, -15.99, 16, 3e4])
def test_sums_of_one_sign_do_not_wrap(isa, rng, value):
    weight = np.full((3000, 70), value, np.float32)
    rbm = core.Rbm(weight, np.zeros(3000), np.zeros(70))
    states = (rng.random((5, 3000)) < 0.7).astype(np.float64)
    error = core.probes.preactivation(rbm, rows(states), True, 1) - states @ weight
    assert np.all(np.abs(error) <= product_error(states, weight, rbm.packed_step()))


def test_a_layer_too_wide_for_16_bit_positions(isa, rng):
    weight = rng.normal(0, 0.01, (70_000, 2)).astype(np.float32)
    rbm = core.Rbm(weight, np.zeros(70_000), np.zeros(2))
    states = np.zeros((2, 70_000))
    states[:, -100:] = 1
    error = core.probes.preactivation(rbm, rows(states), True, 1) - states @ weight
    assert np.all(np.abs(error) <= product_error(states, weight, 0))


@pytest.mark.parametrize(
    ("data_rows", "model_rows", "visible", "hidden"),
    [
        (1, 1, 1, 1),
        (10, 10, 130, 65),
        (31, 34, 300, 7),
        (100, 37, 65, 129),
        (2, 90, 20, 20),
        (5000, 5000, 5, 3),
        (40_000, 40_000, 3, 2),
    ],
)
@pytest.mark.parametrize("hidden_bias", [0, 30])
def test_gradient(isa, rng, data_rows, model_rows, visible, hidden, hidden_bias):
    # Weights on the packed grid, so that only the gradient's own rounding is in question.
    weight = (rng.integers(-8, 9, (visible, hidden)) / 64).astype(np.float32)
    rbm = core.Rbm(weight, np.zeros(visible), np.full(hidden, hidden_bias))
    data = (rng.random((data_rows, visible)) < 0.8).astype(np.float64)
    model = (rng.random((model_rows, visible)) < 0.1).astype(np.float64)
    core.probes.ascend(rbm, rows(data), rows(model), 2)

    up = [v.T @ sigmoid(v @ weight + hidden_bias) / len(v) for v in (data, model)]
    step = 1 / 2047 / min(data_rows, model_rows)
    terms = (data.sum(axis=0) + model.sum(axis=0))[:, None]
    updated = rbm.parameters()[0]
    assert np.all(np.abs(updated - (weight + up[0] - up[1])) <= terms * step / 2 + 32 * EPSILON)

    # Both packed copies follow the update, through any change of scale.
    for upward, matrix in [(True, updated), (False, updated.T)]:
        copy = core.probes.preactivation(rbm, rows(np.eye(len(matrix))), upward, 1)
        assert np.abs(copy - matrix).max() <= rbm.packed_step() / 2


def test_sigmoid_and_softplus_over_their_whole_range(isa):
    x = np.concatenate([np.linspace(-86, 86, 20_001), [-1e30, -200, 0, 1e-20, 200, 1e30]])
    x = x.astype(np.float32)[:, None]
    rbm = core.Rbm(np.ones((1, 1)), np.zeros(1), np.zeros(1))
    # The series' remainder is under 2 epsilons; a handful of roundings follow.
    close = {"rtol": 6 * EPSILON, "atol": 1e-37}
    np.testing.assert_allclose(rbm.hidden_means(rows(x), 1), sigmoid(x), **close)
    softplus = np.logaddexp(0, x[:, 0].astype(np.float64))
    np.testing.assert_allclose(-rbm.free_energy(rows(x), 1), softplus, **close)


@pytest.mark.parametrize(("count", "visible", "hidden"), [*SHAPES, (1100, 9, 9)])
def test_means_and_reconstruction_errors(isa, rng, count, visible, hidden):
    weight, a, b = random_parameters(rng, visible, hidden, 0.3)
    rbm = core.Rbm(weight, a, b)
    pixels = rng.integers(256, size=(count, visible), dtype=np.uint8)
    order = rng.permutation(count)
    stored, v, h = (
        core.Rows(pixels, order, 1 / 255),
        pixels[order] / 255,
        rng.random((count, hidden)),
    )
    slack = 8 * EPSILON
    up, down = product_error(v, weight, 0) + slack, product_error(h, weight.T, 0) + slack
    p = sigmoid(h @ weight.T + a)
    assert np.all(np.abs(rbm.hidden_means(stored, 2) - sigmoid(v @ weight + b)) <= up)
    assert np.all(np.abs(rbm.visible_means(rows(h), 2) - p) <= down)
    cross_entropy, squared = rbm.reconstruction_errors(rows(h), stored, 2)
    expected = -(v * np.log(p) + (1 - v) * np.log1p(-p)).sum(axis=1)
    assert np.all(np.abs(cross_entropy - expected) <= 2 * down.sum(axis=1))
    assert np.all(np.abs(squared - ((v - p) ** 2).sum(axis=1)) <= 2 * down.sum(axis=1))


def test_the_bindings_check_shapes(rng):
    weight, a, b = random_parameters(rng, 4, 3)
    for attempt in [
        lambda: core.Rbm(weight, b, a),
        lambda: core.Rbm(weight, a, b).hidden_means(rows(np.zeros((2, 5))), 1),
        lambda: core.Rows(np.zeros((2, 4), np.float32), np.array([2])),
        lambda: core.Rows(np.zeros((2, 4), np.float32).T, np.array([0])),
        lambda: core.Rows(np.zeros((2, 4)), np.array([0])),
        lambda: core.Network([(weight, b, "binary", None), (weight, b, "softmax", None)]),
        lambda: core.Network([(weight, b, "softmax", None), (weight.T, a, "linear", None)]),
        lambda: core.Network([(weight, b, "unknown", None)]),
        lambda: core.Rbm(weight, a, b, hidden="unknown"),
    ]:
        with pytest.raises(ValueError):
            attempt()
