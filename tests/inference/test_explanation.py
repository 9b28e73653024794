"""Shares against their definition, and on data whose causes are known."""

import itertools

import numpy as np
import pandas
import pytest
import scipy.sparse

import dbncli
from dbncli.inference import explanation
from dbncli.inference.shapley import Coalitions
from helpers import EPSILON, houses, patterns, read_csv, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::dbncli.DataWarning")

QUICK = {"epochs": 5, "threads": 1}


def by_definition(value, players):
    """The mean over all orders of what each player's joining adds. `value` takes a mask."""
    orders, total = list(itertools.permutations(range(players))), [0] * players
    for order in orders:
        for turn, player in enumerate(order):
            before, after = (np.isin(range(players), order[:end]) for end in (turn, turn + 1))
            total[player] = total[player] + value(tuple(after)) - value(tuple(before))
    return np.array(total) / len(orders)


@pytest.mark.parametrize("players", [1, 2, 5])
def test_few_players_get_exact_values(rng, players):
    coalitions = Coalitions.of(players)
    values = rng.normal(size=2**players)
    table = dict(zip(map(tuple, coalitions.members), values, strict=True))
    np.testing.assert_allclose(coalitions.shapley_values(values), by_definition(table.get, players))


@pytest.mark.parametrize("players", [9, 10, 40, 300])
def test_sums_and_interactions_of_two_are_exact_for_any_number(rng, players):
    coalitions = Coalitions.of(players)
    x, pairs = coalitions.members.astype(float), rng.normal(size=(players, players))
    assert len(x) <= max(600, 4 * players + 4)
    quadratic = np.sum(x @ pairs * x, axis=1)
    halves = (pairs.sum(axis=0) + pairs.sum(axis=1)) / 2
    np.testing.assert_allclose(coalitions.shapley_values(quadratic), halves, atol=1e-9)
    gain = np.sin(pairs.sum())
    assert coalitions.shapley_values(np.sin(quadratic)).sum() == pytest.approx(gain, abs=1e-8)


INPUTS = ["area", "district", "age", "garden"]


@pytest.fixture(scope="module")
def homes():
    table = pandas.DataFrame(houses(301))
    table["age"] = pandas.to_numeric(table["age"], errors="coerce")
    table["band"] = pandas.qcut(table["price"], 3, labels=False)
    return table


def log_odds(model, rows, classes):
    p = model.predict_proba(rows).astype(float)
    own = np.arange(p.shape[1]) == classes[:, None]
    return np.log(p[own] / np.sum(p * ~own, axis=1))


@pytest.mark.parametrize(
    ("target", "kind"),
    [
        ("price", "bins"),
        ("price,rent", "gaussian"),
        ("grade", "bins"),
        ("band", "bins"),
        ("band", "joint"),
        ("price", "score"),
    ],
)
def test_shares_are_shapley_values_of_what_the_model_answers(homes, target, kind):
    """A column with gaps has two units, and is still one player."""
    table, joint = homes[[*INPUTS, *target.split(",")]], kind == "joint"
    visible = "gaussian" if kind == "gaussian" else None
    model = dbncli.pretrain(
        table,
        layers="auto,12,8",
        target=target,
        visible=visible,
        joint_labels=joint,
        epochs=300 if joint else 5,
    )
    model = model if joint else dbncli.finetune(model, table, members=2, epochs=40, threads=1)
    rows = pandas.concat([table[:8], table[table["age"].isna()][:2]])[INPUTS]
    typical = {n: homes[n].median() if n in ("area", "age") else homes[n].mode()[0] for n in INPUTS}

    def answer(kept):
        blend = rows.assign(**{n: typical[n] for n, k in zip(INPUTS, kept, strict=True) if not k})
        if kind == "score":
            return model.score(blend)[:, None]
        if model.classes:
            return log_odds(model, blend, model.predict_proba(rows).argmax(axis=1))[:, None]
        return model.predict(blend).reshape(len(rows), -1)

    answers = {kept: answer(kept) for kept in itertools.product([False, True], repeat=4)}
    expected = by_definition(answers.get, 4)  # columns by rows by targets
    found = model.explain(rows, of="score" if kind == "score" else None)
    several = [f"{name}_{each}" for each in target.split(",") for name in INPUTS]
    assert list(found) == (several if "," in target else INPUTS)
    shares = np.reshape(list(found.values()), (-1, 4, len(rows))).transpose(1, 2, 0)
    tolerances = 16 * EPSILON * (1 + np.abs(list(answers.values())).max(axis=(0, 1)))
    assert np.all(np.abs(shares - expected) <= tolerances)
    assert np.all(np.abs(expected).max(axis=1) > 10 * tolerances)


@pytest.fixture(scope="module")
def planted():
    """Of 12 columns, x0 acts alone, x1 and x2 only together, and the others not at all."""
    rng = np.random.default_rng(0)
    table = pandas.DataFrame(rng.uniform(-1, 1, (2401, 12))).add_prefix("x")
    table["y"] = 2 * table.x0 + 3 * table.x1 * table.x2
    stack = dbncli.pretrain(table, layers="auto,64", target="y", **QUICK)
    return table, dbncli.finetune(stack, table, members=1, epochs=100, threads=1)


def test_planted_columns_get_their_shares_and_useless_ones_none(planted):
    table, model = planted
    rows, typical = table[:200], table.median().to_frame().T
    shares = pandas.DataFrame(model.explain(rows))
    distances = model.predict(rows) - model.predict(typical)
    np.testing.assert_allclose(shares.sum(axis=1), distances, atol=64 * EPSILON * table.y.max())

    truth = 0 * shares
    truth["x0"], truth["x1"], truth["x2"] = 2 * rows.x0, *[1.5 * rows.x1 * rows.x2] * 2
    # The least of the true shares deviates by 0.5.
    assert np.sqrt(np.square(shares - truth).mean()).max() < 0.15


def test_a_typical_cell_has_no_share(planted):
    table, model = planted
    shares = model.explain(table[:5].assign(x1=table.x1.median()))
    assert not shares["x1"].any() and shares["x0"].all()


def test_a_row_depends_on_neither_its_neighbours_nor_threads(planted):
    table, model = planted
    together = pandas.DataFrame(model.explain(table[:150], threads=3))
    alone = pandas.DataFrame(model.explain(table[137:138], threads=1))
    np.testing.assert_array_equal(alone, together[137:138])


def test_the_summary_is_the_mean_size_of_the_shares(planted):
    table, model = planted
    sizes = pandas.DataFrame(model.explain(table[:100])).abs().mean().sort_values(ascending=False)
    summary = model.explain(table[:100], summary=True)
    assert list(summary["column"]) == list(sizes.index)
    assert sizes.index[0] == "x0" and set(sizes.index[1:3]) == {"x1", "x2"}
    np.testing.assert_allclose(summary["importance"], sizes, rtol=100 * EPSILON)


def test_the_summary_samples_all_of_a_long_file(planted, monkeypatch):
    """The size of x0's share is about even over 0..2, and rises through the file."""
    (table, model), count = planted, 300
    monkeypatch.setattr(explanation, "_SUMMARISED_ROWS", count)
    monkeypatch.setattr("dbncli.data.matrices._CELLS_PER_BLOCK", 1)
    summary = model.explain(table.sort_values("x0", key=abs), summary=True)
    assert summary["importance"][0] == pytest.approx(1, abs=5 / np.sqrt(3 * count))


def test_log_odds_do_not_saturate():
    logits = np.array([[900, 0, 0], [0, 200, -900]], np.float32)
    found = explanation._log_odds(logits, np.array([0, 1]))
    np.testing.assert_allclose(found, [900 - np.log(2), 200])


def test_the_column_to_blame_has_the_most_negative_share(homes):
    table = homes[[*INPUTS, "country"]]
    model = dbncli.pretrain(table, layers="auto,16", **QUICK)
    rows = table[:4].copy()
    faults = {"area": 1e6, "district": "Moon", "country": "DE", "age": -1e30}
    for row, (name, value) in enumerate(faults.items()):
        rows.loc[row, name] = value
    with pytest.warns(dbncli.DataWarning):
        shares, scores = pandas.DataFrame(model.explain(rows)), model.score(rows)
    assert list(shares.idxmin(axis=1)) == list(faults)
    typical_scores = (scores - shares.sum(axis=1))[:3]
    assert np.ptp(typical_scores) < 64 * EPSILON * np.abs(typical_scores).max()
    with pytest.raises(dbncli.InputError, match="--of score"):
        model.explain(table, of="prediction")


@pytest.mark.parametrize("layers", ["auto,16", "auto,conv4x3,pool2"])
def test_an_image_is_explained_by_its_pixels(layers):
    images, labels = patterns(201, side=8)
    model = dbncli.finetune(dbncli.pretrain(images, layers=layers, **QUICK), images, labels)
    shares = np.transpose(list(model.explain(images[:6]).values()))
    assert shares.shape == (6, 64)
    # Rows of one class are measured from the same answer.
    classes = model.predict(images[:6])
    odds = log_odds(model, images[:6], classes)
    starts = pandas.Series(odds - shares.sum(axis=1)).groupby(classes)
    assert (starts.max() - starts.min()).max() < 64 * EPSILON * np.abs(shares).sum(axis=1).max()
    assert np.abs(shares.sum(axis=1)).max() > 0.1


def test_a_recording_is_explained_by_its_channels(rng):
    loud = np.repeat(np.arange(200) % 2, 16)
    table = pandas.DataFrame(rng.normal(size=(3200, 3)), columns=["left", "middle", "right"])
    table = table.assign(middle=table.middle + 3 * loud, state=loud)
    stack = dbncli.pretrain(table, layers="auto,16", target="state", window=16, **QUICK)
    summary = dbncli.finetune(stack, table, threads=1).explain(table, summary=True)
    assert len(summary["column"]) == 3 and summary["column"][0] == "middle"
    assert summary["importance"][0] > 3 * summary["importance"][1]


def test_words_explain_a_prediction_but_not_a_score(rng, monkeypatch):
    counts = rng.poisson(0.3, (300, 30))
    documents, labels = scipy.sparse.csr_array(counts), counts[:, 7] > 0
    stack = dbncli.pretrain(documents, layers="auto,16", visible="counts", **QUICK)
    model = dbncli.finetune(stack, documents, labels, threads=1)
    shares = np.transpose(list(model.explain(documents[:40]).values()))
    np.testing.assert_array_equal(shares != 0, counts[:40] > 0)
    assert np.abs(shares).sum(axis=0).argmax() == 7
    with pytest.raises(dbncli.InputError, match="mean over its words"):
        model.explain(documents, of="score")


def test_too_many_columns_are_refused(rng):
    wide = rng.random((20, 2001)) < 0.5
    with pytest.raises(dbncli.InputError, match="2,001 input columns"):
        dbncli.pretrain(wide, layers="auto,2", epochs=1, transpose=False).explain(wide[:1])


def test_the_command(dbn):
    columns = {n: v for n, v in houses(120).items() if n not in ("sold", "rent", "grade")}
    write_csv("homes.csv", {"=" * (name == "area") + name: v for name, v in columns.items()})
    stack = dbncli.pretrain("homes.csv", layers="auto,8", target="price", **QUICK)
    (model := dbncli.finetune(stack, "homes.csv", members=2, **QUICK)).save("homes.npz")
    expected, line = model.explain("homes.csv"), "explain homes.npz homes.csv"

    header, lines = read_csv(dbn(f"{line} --keep id,age").stdout)
    assert header == ["id", "age_input", "'=area", *list(expected)[1:]] and header[-1] == "country"
    np.testing.assert_array_equal(np.float32([x[2:] for x in lines]).T, list(expected.values()))
    dbn(f"{line} --of score -o shares.npy")
    of_score = model.explain("homes.csv", of="score")
    np.testing.assert_array_equal(np.load("shares.npy").T, list(of_score.values()))

    with open("homes.csv", "a") as file:
        file.write("H9,large,North,3,no,1,0.5,FR,1\n")
    done = dbn(f"{line} --summary --on-error blank")
    header, lines = read_csv(done.stdout)
    assert header == ["column", "importance"] and "Left out" in done.stderr
    sizes = {name.lstrip("'"): float(size) for name, size in lines}
    means = {name: np.abs(shares).mean() for name, shares in expected.items()}
    assert sizes == pytest.approx(means, rel=120 * EPSILON)
    dbn.refuses(f"{line} --summary --keep id", "--keep")
    dbn.refuses(f"{line} --summary -o summary.npy", ".csv or .parquet")
