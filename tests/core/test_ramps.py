"""A table's codes in the core: as visible units, and as the ramps of a network's first layer."""

import numpy as np
import pytest

import twins
from dbncli.system.native import core
from helpers import EPSILON, assert_gradient, backpropagate, rows

RAMP_CAUTION = 2


def test_codes_become_visible_units(isa, rng):
    edges, knots, shares = [-1, 0.25, 2], [-2, -0.5, 1, 3], [0.1, 0.2, 0.3, 0.4]
    numbers = np.float32([*edges, *knots, -1e30, 1e30, np.nan, *rng.normal(0, 2, 50)])
    places = np.where(np.arange(60) % 7, rng.integers(4, size=60), np.nan)
    codes = np.float32(np.c_[places, np.full(60, 99), numbers])  # No unit stands for the second.
    columns = [(2, shares, edges), (0, shares, []), (2, shares, knots), (2, [], [])]
    expansion, order = core.Expansion(3, columns), rng.integers(60, size=200)
    found = core.Rows(codes, order, expansion=expansion).values()

    def unless_missing(code, units):
        return np.where(np.isnan(code)[:, None], shares, units)

    expected = np.c_[
        unless_missing(numbers, np.digitize(numbers, edges)[:, None] == np.arange(4)),
        unless_missing(places, places[:, None] == np.arange(4)),
        unless_missing(numbers, np.transpose([np.interp(numbers, knots, e) for e in np.eye(4)])),
        np.nan_to_num(numbers),
    ]
    assert expansion.units == 13
    np.testing.assert_allclose(found, expected[order], rtol=0, atol=4 * EPSILON)


def test_an_rbm_learns_the_same_from_codes_as_from_their_units(isa, rng):
    codes = np.float32(np.c_[rng.normal(size=90), rng.integers(3, size=90), rng.random(90)])
    codes[::9, 0] = np.nan
    columns = [(0, [0.25] * 4, [-1, 0, 1]), (1, [0.5, 0.25, 0.25], []), (2, [], [])]
    coded = core.Rows(codes, np.arange(90), expansion=core.Expansion(3, columns))
    start, weights = (
        twins.MixedRbm.random(rng, [("softmax", 4), ("softmax", 3), ("binary", 1)], 5),
        [],
    )
    for each in (coded, rows(coded.values())):
        rbm = start.rbm()
        core.ContrastiveDivergence(rbm, core.LearningRule()).train(each, 30, 0, [0.1] * 3, 2)
        weights.append(rbm.parameters()[0])
    np.testing.assert_array_equal(*weights)
    assert np.abs(weights[0] - start.weight).max() > 0.01


def table(rng, count):
    """Columns of every kind, and codes that lie on, between and beyond their knots."""
    kinds = [(0, [-1, 1]), (3, []), (0, []), (0, [-2, -1.5, -0.25, 0, 0.5, 2]), (17, [])]
    columns = [
        (categories, knots, np.float32(rng.random(max(1, categories, len(knots)))).tolist())
        for categories, knots in kinds
    ]
    codes = np.column_stack(
        [rng.integers(n, size=count) if n else rng.normal(0, 2, count) for n, _ in kinds]
    )
    codes[::3, 3] = np.resize(kinds[3][1], len(codes[::3]))
    codes[1:][rng.random(codes[1:].shape) < 0.15] = np.nan
    return columns, np.float32(codes)


def random_layer(rng, inputs, outputs):
    """The weights, with the bias as their last row."""
    return np.float32(rng.normal(0, inputs**-0.5, (inputs + 1, outputs))).astype(float)


def network_of(ramps, *layers, output="softmax"):
    activations = ["binary"] * (len(layers) - 1) + [output]
    specs = zip(layers, activations, strict=True)
    return core.Network([(each[:-1], each[-1], name, None) for each, name in specs], ramps)


def drive(layers, x):
    for layer in layers:
        x = twins.sigmoid(last := x @ layer[:-1] + layer[-1])
    return last


def cross_entropy(logits, labels):
    return np.mean(np.logaddexp.reduce(logits, axis=1) - logits[np.arange(len(labels)), labels])


UNITS = 29  # of that table


@pytest.mark.parametrize(("count", "width"), [(1, 1), (17, 63), (300, 130)])
def test_a_layer_with_ramps_is_a_dense_one_on_their_units(isa, rng, count, width):
    (columns, codes), layer = table(rng, count), random_layer(rng, UNITS, width)
    network, x = (
        network_of(core.Ramps(columns), layer, output="linear"),
        twins.ramp_units(columns, codes),
    )
    found = network.predict(rows(codes), 2)
    # A table's entry is a sum over all its column's units, and far codes extrapolate from two.
    tolerance = 8 * EPSILON * (1 + np.abs(x).max()) * np.abs(layer).sum(axis=0)
    assert np.all(np.abs(found - drive([layer], x)) <= tolerance)
    np.testing.assert_array_equal(
        network.predict(rows(codes[count // 3 :]), 1), found[count // 3 :]
    )


@pytest.mark.parametrize(
    "column",
    [
        (0, [1], [0]),
        (0, [1, 1], [0, 0]),
        (0, [0, np.nan], [0, 0]),
        (2, [0, 1], [0, 0]),
        (3, [], [0]),
        (-1, [], [0]),
    ],
)
def test_malformed_ramps_are_refused(column):
    with pytest.raises(ValueError, match=r"knots|mean"):
        core.Ramps([column])


def test_a_code_that_is_no_category_counts_as_missing(isa, rng):
    layer = random_layer(rng, 3, 2)
    network = network_of(core.Ramps([(3, [], [0.2, 0.3, 0.5])]), layer, output="linear")
    found = network.predict(rows([[-1], [3], [1e30], [np.inf], [np.nan]]), 1)
    np.testing.assert_array_equal(found, np.tile(layer[-1], (5, 1)))


def dropped(columns, codes, share, step):
    """The units after input dropout with the seed 3, which takes a column's units together."""
    kept = twins.uniforms(3, 0, step, 3, *codes.shape) < 1 - share
    sizes = [len(means) for _, _, means in columns]
    return twins.ramp_units(columns, codes) * np.repeat(kept, sizes, axis=1) / (1 - share)


@pytest.mark.parametrize("dropout", [0, 0.25])
def test_the_gradient_reaches_the_ramps_through_the_layers_above(isa, rng, dropout):
    (columns, codes), labels = table(rng, 70), rng.integers(3, size=70)
    layers = [random_layer(rng, UNITS, 5), random_layer(rng, 5, 3)]
    learner = core.Backpropagation(network_of(core.Ramps(columns), *layers), dropout, seed=3)
    backpropagate(learner, rows(codes), labels, np.ones(70), 70, 0, [0.0], 2)
    x = dropped(columns, codes, dropout, 0)
    expected = twins.finite_differences(lambda: cross_entropy(drive(layers, x), labels), layers)
    for index, gradient in enumerate(expected):
        assert_gradient(core.probes.mean_gradient(learner, index) * 10, gradient, 4, 70)


@pytest.mark.parametrize("dropout", [0, 0.25])
def test_several_steps_of_weights_and_gains(isa, rng, dropout):
    """A lone layer is all float32. Adam ignores a gradient's scale, but the penalty is of the size
    of the gains' gradients, so their scale counts. The last rate takes some gains to 0."""
    count, width, decay, penalty, rates = 70, 66, 0.3, 0.02, [0.05, 0.02, 0.08, 0.03, 0.85]
    (columns, codes), layer = table(rng, count * len(rates)), random_layer(rng, UNITS, width)
    labels, network = rng.integers(width, size=len(codes)), network_of(core.Ramps(columns), layer)
    learner = core.Backpropagation(network, dropout, 0, decay, seed=3)
    learner.gain_penalty = penalty

    gains = np.ones(2 * len(columns))
    gain_of_unit = [
        2 * column + (unit > 0 or not knots)
        for column, (_, knots, means) in enumerate(columns)
        for unit in range(len(means))
    ]
    caution = np.ravel([(1, RAMP_CAUTION if knots else 1) for _, knots, _ in columns])
    moments = [[0, 0], [0, 0]]
    for step, rate in enumerate(rates):
        batch = slice(step * count, (step + 1) * count)
        x, y = dropped(columns, codes[batch], dropout, step), labels[batch]
        total = backpropagate(
            learner, rows(codes[batch]), y, np.ones(count), count, step, [rate], 2
        )

        def loss(x=x, y=y):
            return cross_entropy(drive([layer], x * gains[gain_of_unit]), y)

        assert total / count == pytest.approx(loss(), rel=1000 * EPSILON)
        (of_gains,) = twins.finite_differences(loss, [gains])
        logits = drive([layer], inputs := x * gains[gain_of_unit])
        errors = np.exp(logits - np.logaddexp.reduce(logits, 1, keepdims=True)) - np.eye(width)[y]
        of_layer = np.c_[inputs, np.ones(count)].T @ errors / count
        layer[:-1] *= (1 - rate * decay) ** caution[gain_of_unit, None]
        updates = (layer, of_layer, rate), (gains, of_gains + caution * penalty, rate)
        for own, (values, gradient, size) in zip(moments, updates, strict=True):
            own[:] = 0.9 * own[0] + 0.1 * gradient, 0.99 * own[1] + 0.01 * gradient**2
            spread = np.sqrt(own[1] / (1 - 0.99 ** (step + 1)))
            values -= size * own[0] / (1 - 0.9 ** (step + 1)) / (spread + 1e-8)
        np.maximum(gains, 0, out=gains)
        if step == 0:  # Later gradients carry the error that is allowed below.
            found = core.probes.mean_gradient(learner, 0) * 10
            np.testing.assert_allclose(
                found, of_layer, atol=count * EPSILON * np.abs(of_layer).max()
            )
            least = np.abs(of_layer)
    assert (gains[gain_of_unit] == 0).any() and (gains[gain_of_unit] > 0).any()
    # Adam divides by the gradient's size, which magnifies the rounding of a small first gradient.
    tolerance = sum(rates) * EPSILON * (1000 + least.max() / least)
    expected = layer * np.append(gains[gain_of_unit], 1)[:, None]
    assert np.all(np.abs(np.vstack(network.parameters()[0]) - expected) <= tolerance)


def trained_members(seed, weights, threads, side_by_side=False, chosen=slice(None)):
    """The loss, and each member's parameters as bytes, after two batches of the chosen rows."""
    rng = np.random.default_rng(seed)
    (columns, codes), labels = table(rng, 400), rng.integers(3, size=400)
    layers, ramps = [random_layer(rng, UNITS, 130), random_layer(rng, 130, 3)], core.Ramps(columns)
    networks = [network_of(ramps, *layers) for _ in weights]
    learners = [core.Backpropagation(each, 0.1, 0.2, 0.01, 0.05) for each in networks]
    for learner in learners:
        learner.gain_penalty = 1e-3
    codes, labels, weights = codes[chosen], labels[chosen], [each[chosen] for each in weights]
    loss = core.train_members(
        learners,
        rows(codes),
        labels,
        weights,
        len(codes) // 2,
        0,
        [0.01] * 2,
        threads,
        side_by_side,
    )
    return loss, *(b"".join(a.tobytes() for pair in n.parameters() for a in pair) for n in networks)


def test_members_learn_as_they_would_alone_with_any_threads(isa, rng):
    weights = list(rng.random((3, 400)) * (rng.random((3, 400)) < 0.8))
    losses, alone = zip(*(trained_members(1, [each], 1) for each in weights), strict=True)
    assert len(set(alone)) == 3
    for threads, side_by_side in [(1, True), (2, True), (5, True), (2, False), (7, False)]:
        assert trained_members(1, weights, threads, side_by_side) == (sum(losses), *alone)


def test_a_row_of_weight_0_is_as_good_as_absent(isa, rng):
    weights = rng.random(400) * np.tile(rng.random(200) < 0.7, 2)
    whole = trained_members(1, [weights], 2)
    assert whole == trained_members(1, [weights], 2, chosen=np.flatnonzero(weights))
    assert whole != trained_members(1, [weights + 1e-9], 2)


def test_a_batch_without_weight_moves_nothing(isa, rng):
    (columns, codes), layer = table(rng, 9), random_layer(rng, UNITS, 3)
    network = network_of(core.Ramps(columns), layer)
    learner = core.Backpropagation(network)
    assert backpropagate(learner, rows(codes), np.zeros(9, int), np.zeros(9), 9, 0, [0.1], 2) == 0
    np.testing.assert_array_equal(np.vstack(network.parameters()[0]), layer)


def test_an_ensemble_averages_logits_and_its_members_can_judge_apart(isa, rng):
    columns, codes = table(rng, 300)
    members = [[random_layer(rng, UNITS, 7), 4 * random_layer(rng, 7, 3)] for _ in range(3)]
    ramps, x = core.Ramps(columns), twins.ramp_units(columns, codes)
    networks = [network_of(ramps, *layers) for layers in members]
    logits = np.mean([drive(layers, x) for layers in members], axis=0)
    together = core.predict_together(networks, rows(codes), 2)
    expected = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    np.testing.assert_allclose(np.log(together), expected, atol=16 * UNITS * EPSILON)
    np.testing.assert_array_equal(core.predict_together(networks, rows(codes[7:]), 1), together[7:])

    apart = core.predict_apart(networks, rows(codes), [140, 140, 300], 2)
    first, _, last = (each.predict(rows(codes), 1) for each in networks)
    np.testing.assert_array_equal(apart, np.vstack([first[:140], last[140:]]))
