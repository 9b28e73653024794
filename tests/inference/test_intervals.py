"""Intervals hold the share of new rows that they promise, and are wide where they need to be."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import dbncli
from dbncli.model.intervals import Category, Missing, signals_of
from dbncli.sklearn import DBNRegressor
from dbncli.training.finetuning.error_scale import fit_error_scale
from helpers import houses, read_csv, write_csv

ROWS = 3000
QUIET, LOUD = 0.25, 1.0


def planted(rows, seed):
    """The noise depends on the last column, and the mean does not."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (rows, 4))
    noise = np.where(x[:, 3] > 0, LOUD, QUIET) * rng.normal(size=rows)
    return x, 3 * x[:, 0] + x[:, 1] ** 2 + noise


def fitted(x, y, **options):
    stack = dbncli.pretrain(x, layers="auto,32", epochs=3, threads=1)
    return dbncli.finetune(stack, x, y, **{"task": "regress", "epochs": 20, "threads": 1} | options)


def covered(columns, y):
    return (columns["lower"] <= y) & (y <= columns["upper"])


def sampling_error(level, *rows):
    """Four deviations of a coverage that was fitted to some rows and measured on others."""
    return 4 * (level * (1 - level) * sum(1 / count for count in rows)) ** 0.5


@pytest.fixture(scope="module")
def model():
    return fitted(*planted(ROWS, 0))


@pytest.fixture(scope="module")
def new():
    return planted(20_000, 1)


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_coverage_is_the_level(model, new, level):
    coverage = covered(model.predict(new[0], interval=level), new[1]).mean()
    assert coverage == pytest.approx(level, abs=sampling_error(level, ROWS, 20_000))


@pytest.mark.parametrize("options", [{"members": 1}, {"validation": 0.3}])
def test_coverage_without_folds(new, options):
    model = fitted(*planted(ROWS, 0), **options)
    coverage = covered(model.predict(new[0], interval=0.9), new[1]).mean()
    held_out = model.summary()["validation"]["rows"]
    assert coverage == pytest.approx(0.9, abs=sampling_error(0.9, held_out, 20_000))


def test_the_width_follows_noise_that_the_prediction_does_not(model, new):
    x, y = new
    columns = model.predict(x, interval=0.9)
    widths = columns["upper"] - columns["lower"]
    for rows, noise in (x[:, 3] > 0.3, LOUD), (x[:, 3] < -0.3, QUIET):
        # The model's own error adds to the noise, and matters most where that is small.
        assert widths[rows].mean() == pytest.approx(2 * 1.645 * noise, abs=0.3 + 0.1 * noise)
    constant = 2 * np.quantile(np.abs(y - columns["prediction"]), covered(columns, y).mean())
    assert widths.mean() < constant


def test_intervals_nest_around_the_prediction_at_any_level(model, new):
    x = new[0][:500]
    inner = dict.fromkeys(["lower", "upper"], model.predict(x))
    for level in 0.01, 0.6, 0.9, 0.999, 0.999999:
        outer = model.predict(x, interval=level)
        np.testing.assert_array_equal(outer["prediction"], model.predict(x))
        assert (outer["lower"] < inner["lower"]).all() and (inner["upper"] < outer["upper"]).all()
        inner = outer


def test_members_that_disagree_widen_the_interval(model, new):
    first, second, *rest = (network := model._model.network).members
    apart = [
        [*below, replace(top, bias=top.bias + shift)]
        for (*below, top), shift in ((first, 3), (second, -3))
    ]
    torn = dbncli.DBN(replace(model._model, network=replace(network, members=[*apart, *rest])))
    before, after = (each.predict(new[0][:200], interval=0.9) for each in (model, torn))
    assert np.all(after["upper"] - after["lower"] > 2 * (before["upper"] - before["lower"]))


def test_rows_count_by_their_weights(rng):
    """Nothing tells the noisy rows from the others, but they hardly count."""
    x, noisy = rng.uniform(-1, 1, (ROWS, 2)), rng.random(ROWS) < 0.5
    y = x[:, 0] + np.where(noisy, 3, 0.3) * rng.normal(size=ROWS)
    columns = fitted(x, y, weights=np.where(noisy, 1e-4, 1)).predict(x, interval=0.9)
    assert covered(columns, y)[~noisy].mean() == pytest.approx(0.9, abs=sampling_error(0.9, 1500))


def test_the_scale_finds_a_category_and_a_gap_among_useless_columns(rng):
    rows = 8000
    codes = rng.normal(size=(rows, 20))
    codes[:, 0], gaps = rng.integers(5, size=rows), rng.random(rows) < 0.2
    codes[gaps, 1] = np.nan
    signals, categorical = signals_of(rng.normal(size=rows), codes), np.arange(21) == 1
    noise = np.where(codes[:, 0] == 2, 3, 1) * np.where(gaps, 2, 1)
    scale = fit_error_scale(signals, categorical, noise * rng.normal(size=rows), np.ones(rows))
    strongest = sorted(scale.terms, key=lambda term: -abs(term[1]))[:2]
    assert [clue for clue, _ in strongest] == [Category(1, 2), Missing(2)]
    assert scipy.stats.pearsonr(scale.of(signals), noise).statistic > 0.98
    level = fit_error_scale(signals, categorical, rng.normal(size=rows), np.ones(rows))
    assert np.std(np.log(level.of(signals))) < 0.05


def test_evaluate_and_a_saved_model_agree_with_predict(model, new):
    columns, report = model.predict(new[0], interval=0.9), dbncli.evaluate(model, *new)
    assert report["interval_coverage"] == pytest.approx(covered(columns, new[1]).mean())
    assert report["interval_width"] == pytest.approx(np.mean(columns["upper"] - columns["lower"]))
    low, high = scipy.stats.norm.interval(0.9, *scipy.stats.norm.fit(planted(ROWS, 0)[1]))
    assert report["baseline_interval_width"] == pytest.approx(high - low)
    again = pickle.loads(pickle.dumps(model)).predict(new[0], interval=0.9, threads=2)
    np.testing.assert_equal(again, columns)


def test_intervals_that_do_not_fit_the_network_are_damage(model, tmp_path):
    model.save(path := tmp_path / "m.npz")
    arrays = dict(np.load(path))
    meta = json.loads(str(arrays["meta"]))
    meta["network"]["intervals"][0]["scale"]["terms"].append([["missing", 5], 1])
    np.savez(path, **arrays | {"meta": json.dumps(meta)})
    with pytest.raises(dbncli.InputError, match="intervals do not fit"):
        dbncli.load(path)


def test_the_regressor_gives_ends_in_the_shape_of_its_targets():
    x, y = planted(300, 0)
    for targets in y, np.column_stack([y, 100 + x[:, 2]]):
        regressor = DBNRegressor(8, epochs=2, finetune_epochs=5, n_jobs=1).fit(x, targets)
        lower, upper = regressor.predict_interval(x, 0.8)
        assert lower.shape == upper.shape == targets.shape
        np.testing.assert_allclose((lower + upper) / 2, regressor.predict(x), atol=1e-5)


def test_crossvalidate_measures_coverage():
    x, y = planted(900, 0)
    options = {"layers": "auto,8", "epochs": 2, "finetune_epochs": 10, "folds": 3, "threads": 1}
    options["metric"] = "interval_coverage"
    mean = dbncli.crossvalidate(x, y, **options)["results"][0]["mean"]
    assert mean == pytest.approx(0.9, abs=sampling_error(0.9, 900))
    with pytest.raises(dbncli.InputError, match="--validation 0"):
        dbncli.crossvalidate(x, y, validation=0, **options)
    with pytest.raises(dbncli.InputError, match="held-out rows"):
        dbncli.crossvalidate(x[:15], y[:15], **options)


def test_the_command(dbn):
    write_csv("h.csv", houses(300))
    dbn("pretrain h.csv --target price,rent --ignore grade --layers auto,8 --epochs 2 -o s.npz")
    dbn("finetune s.npz h.csv --epochs 5 -o both.npz")
    header, _ = read_csv(dbn("predict both.npz h.csv --interval 0.9 -o -").stdout)
    assert header[2:] == ["lower_price", "upper_price", "lower_rent", "upper_rent"]
    dbn("finetune s.npz h.csv --target price --epochs 5 -o one.npz")
    dbn("predict one.npz h.csv --interval 0.9 --keep price -o p.csv")
    table = pd.read_csv("p.csv")
    assert list(table) == ["price", "prediction", "lower", "upper"]
    coverage = dbn.json("evaluate one.npz h.csv")["interval_coverage"]
    assert coverage == pytest.approx(covered(table, table["price"]).mean())
    assert b"90% interval's coverage" in dbn("evaluate one.npz h.csv").stdout

    dbn("finetune s.npz h.csv --epochs 1 --validation 0 -o all.npz")
    assert "interval_coverage" not in dbn.json("evaluate all.npz h.csv")
    dbn.refuses("predict all.npz h.csv --interval 0.9", "--validation 0")
    dbn.refuses("predict s.npz h.csv --interval 0.9", "dbn finetune")
    dbn.refuses("predict tuned.npz test.npz --interval 0.9", "classifier", "--proba")
    dbn.refuses("predict one.npz h.csv --interval 90", "such as 0.9")


def test_groups_that_err_alike_are_not_taken_for_noisy_regions(rng):
    """Each site has its own place and its own error, and neither says anything of the other."""
    site = np.repeat(np.arange(50), 20)
    signals = rng.normal(size=(5, 50))[:, site] + 0.05 * rng.normal(size=(5, len(site)))
    known = signals, [False] * 5, rng.normal(size=50)[site], np.ones(len(site))
    assert len(fit_error_scale(*known, groups=50).terms) <= 2 < len(fit_error_scale(*known).terms)
