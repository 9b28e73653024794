"""Few labels keep what pretraining learned, and unlabelled rows help or are left alone."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.spatial
from sklearn.datasets import make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

import dbncli
from dbncli.encoding.rows import RowStore
from dbncli.model.tasks import Classes
from dbncli.training.defaults.few_labels import Evidence, Neighbourhood, adversary_for
from dbncli.training.finetuning.neighbours import survey
from dbncli.training.finetuning.supervised import Finetuning
from dbncli.training.run.unlabelled import Unlabelled, UnlabelledBatches
from helpers import patterns, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::dbncli.DataWarning")

TEST = 1000


def clusters(rng, count, shares=(1, 1, 1, 1), spread=1.2):
    cluster = rng.choice(len(shares), count, p=np.divide(shares, sum(shares)))
    return rng.normal(0, spread, (len(shares), 10))[cluster] + rng.normal(size=(count, 10)), cluster


def errors(stack, x, y, count, *settings):
    """Each setting's error rate. The first rows have labels, and the last are new."""
    options = {"unlabelled": x[count:-TEST], "threads": 1}
    for each in settings:
        given = options | each | ({"unlabelled": None} if each.get("consistency") == 0 else {})
        model = dbncli.finetune(stack, x[:count], y[:count], **given)
        yield np.mean(model.predict(x[-TEST:]) != y[-TEST:])


def noise(error):
    """Three deviations of an error rate on the test rows."""
    return 3 * np.sqrt(max(error, 1 / TEST) * (1 - error) / TEST)


@pytest.mark.parametrize("kind", ["table", "images"])
def test_three_labels_a_class_do_as_well_as_the_frozen_features(rng, kind):
    x, y = clusters(rng, 3000) if kind == "table" else patterns(3000)
    stack = dbncli.pretrain(x[:-TEST], layers="auto,64,32", threads=1)
    few = np.concatenate([np.flatnonzero(y == each)[:3] for each in range(4)])
    head = LogisticRegression().fit(stack.transform(x[few]), y[few])
    frozen = 1 - head.score(stack.transform(x[-TEST:]), y[-TEST:])
    tuned = dbncli.finetune(stack, x[few], y[few], threads=1)
    assert np.mean(tuned.predict(x[-TEST:]) != y[-TEST:]) < frozen + noise(frozen)


@pytest.mark.long
def test_unlabelled_rows_move_the_border_into_the_gap():
    """The moons' tips have few labels or none, and only the rows between lead to them."""
    results = []
    for seed in range(3):
        x, y = make_moons(3000, noise=0.08, random_state=seed)
        stack = dbncli.pretrain(x[:-TEST], layers="auto,64,32", threads=1)
        results.append(list(errors(stack, x, y, 40, {}, {"consistency": 0})))
    with_them, without = np.mean(results, axis=0)
    assert with_them < without


@pytest.mark.long
def test_they_do_not_swamp_a_rare_class(rng):
    x, y = clusters(rng, 4000, (60, 35, 5), spread=1.5)
    stack = dbncli.pretrain(x[:-TEST], layers="auto,64,32", threads=1)
    with warnings.catch_warnings(action="error", category=dbncli.DataWarning):  # so they are used
        model = dbncli.finetune(stack, x[:150], y[:150], unlabelled=x[150:-TEST], threads=1)
    assert np.mean(model.predict(x[-TEST:])[y[-TEST:] == 2] == 2) > 0.8


def test_they_are_left_alone_if_the_labels_cut_through_the_clusters(rng):
    x, _ = clusters(rng, 3000, spread=3)
    y = np.sin(7 * x[:, 0]) > 0
    stack = dbncli.pretrain(x[:-TEST], layers="auto,16", epochs=3, threads=1)
    options = {"epochs": 5, "threads": 1}
    with pytest.warns(dbncli.DataWarning, match="1,800 skipped, since the labels of neighbouring"):
        model = dbncli.finetune(stack, x[:200], y[:200], unlabelled=x[200:-TEST], **options)
    alone = dbncli.finetune(stack, x[:200], y[:200], **options)
    np.testing.assert_array_equal(model.predict_proba(x), alone.predict_proba(x))
    forced = dbncli.finetune(stack, x[:200], y[:200], unlabelled=x[200:], consistency=1, **options)
    assert not np.array_equal(forced.predict_proba(x), alone.predict_proba(x))


@pytest.mark.parametrize(
    ("counts", "found", "expected"),
    [
        ((12, 8, 10), (0.4, 0.25, 0.35), (1 / 3,) * 3),  # equal, but for chance
        ((90, 27, 3), (0.75, 0.22, 0.03), (0.73, 0.23, 0.04)),  # a rare class stays rare
        ((10, 10, 10), (0.48, 0.48, 0.04), ()),  # as many labels were sought for a rare class
        ((10, 10), (0.8, 0.2), ()),
    ],
)
def test_classes_are_kept_only_to_shares_that_the_rows_bear_out(counts, found, expected):
    evidence = Evidence(sum(counts), counts, 5000, Neighbourhood(1, 1, sum(counts), found))
    assert adversary_for(evidence, None, 64, 100).shares == pytest.approx(expected, abs=0.01)


def test_the_survey_finds_true_neighbours(rng):
    x, y = clusters(rng, 400, (8, 1, 1), spread=0.7)
    store, task = RowStore(np.float32(x), 400, 10), Classes([0, 1, 2])
    found = survey(store, np.arange(100), None, task, y, Unlabelled([(store, np.arange(100, 400))]))
    nearest = scipy.spatial.KDTree(x[:100]).query(x[:100], 2)[1][:, 1]
    distances = scipy.spatial.KDTree(x[100:]).query(x[100:], 2)[0][:, 1]
    assert found.agreement == pytest.approx(
        balanced_accuracy_score(y[:100], y[nearest], adjusted=True)
    )
    assert found.spacing == pytest.approx(np.median(distances), rel=1e-6)


def test_the_survey_is_not_fooled_by_copies_or_groups(rng):
    x, groups = np.float32(rng.normal(size=(200, 10))), np.repeat(np.arange(200), 5)
    store, y = RowStore(x[groups], 1000, 10), rng.integers(2, size=200)[groups]
    found = survey(store, np.arange(1000), groups, Classes([0, 1]), y, Unlabelled([]))
    assert abs(found.agreement) < 4 / np.sqrt(200)
    assert found.spacing == pytest.approx(np.median(scipy.spatial.KDTree(x).query(x, 2)[0][:, 1]))


def test_minus_one_gets_a_note_whose_advice_works(rng):
    x, y = clusters(rng, 300, spread=3)
    table = pd.DataFrame(x).add_prefix("x").assign(kind=np.where(np.arange(300) < 80, y, -1))
    stack = dbncli.pretrain(table, target="kind", layers="auto,8", epochs=1)
    with pytest.warns(dbncli.DataWarning, match="give --missing=-1"):
        dbncli.finetune(stack, table, epochs=1)
    assert dbncli.finetune(stack, table, epochs=1, missing="-1").classes == [0, 1, 2, 3]


@pytest.mark.parametrize("more", ["b.csv c.csv", "b.csv --unlabelled c.csv"])
def test_a_second_unlabelled_file_is_neither_dropped_nor_taken_for_data(dbn, more):
    assert (
        "pattern in quotes" in dbn(f"finetune model.npz a.csv --unlabelled {more}", status=2).stderr
    )


def test_each_pass_has_every_unlabelled_row_once_wherever_it_is_resumed():
    as_bytes = RowStore(np.arange(20, dtype=np.uint8)[:, None], 20, 1, scale=0.5)
    as_floats = RowStore(np.arange(100, 107, dtype=np.float32)[:, None], 7, 1)
    rows = Unlabelled([(as_bytes, np.arange(0, 20, 2)), (as_floats, np.arange(7))])
    taken = UnlabelledBatches(rows, 5, seed=0).take(0, 17).values().reshape(5, 17)
    np.testing.assert_array_equal(np.sort(taken), np.tile([*range(10), *range(100, 107)], (5, 1)))
    assert len(set(map(tuple, taken))) == 5
    resumed = UnlabelledBatches(rows, 5, seed=0).take(6, 3).values()
    np.testing.assert_array_equal(resumed.ravel(), taken.ravel()[30:45])


@pytest.mark.parametrize("task", ["classify", "regress"])
def test_rows_in_the_data_and_in_another_file_give_the_same_network(dbn, rng, task):
    """The other file has its columns in another order, and wrong labels, which are not read."""
    x, y = clusters(rng, 300, spread=3)
    table = pd.DataFrame(x.round(3)).add_prefix("x").assign(kind=y)
    table[:60].to_csv("few.csv", index=False)
    table[60:].assign(kind="?!").iloc[:, ::-1].to_csv("more.csv", index=False)
    table[60:].drop(columns="kind").to_csv("bare.csv", index=False, sep=";")
    write_csv("all.csv", dict(table.assign(kind=[*y[:60], *[""] * 240]).items()))
    dbn("pretrain all.csv --target kind --layers auto,16 --epochs 20 -o stack.npz")
    weights = []
    for data in ("all.csv", "few.csv --unlabelled more.csv", "few.csv --unlabelled bare.csv"):
        line = f"finetune stack.npz {data} --target kind --task {task} --consistency 1"
        line += " --epochs 9 --restart -o tuned.npz"
        assert "240 without labels" in dbn(line).stderr
        weights.append((tuned := dict(np.load("tuned.npz")))["network0.weight"])
    assert np.array_equal(*weights[:2]) and np.array_equal(*weights[1:])
    assert "unlabelled" in json.loads(str(tuned["meta"]))["network"]["record"]["recipe"]["inputs"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"consistency": 0}, "does nothing under --consistency 0"),
        ({"task": "autoencode"}, "not for --task autoencode"),
        ({"unlabelled": np.ones((5, 3))}, "unlabelled data"),
    ],
)
def test_unlabelled_rows_that_cannot_be_used_are_refused(rng, options, message):
    x, y = clusters(rng, 50)
    stack = dbncli.pretrain(x, layers="auto,4", epochs=1)
    with pytest.raises(dbncli.InputError, match=message):
        dbncli.finetune(stack, x, y, **{"unlabelled": x} | options)


def test_folds_use_only_their_own_unlabelled_rows_and_so_does_the_control(rng, monkeypatch):
    x, y = clusters(rng, 240, spread=3)
    table = pd.DataFrame(x).add_prefix("x").assign(site=np.arange(240) % 6)
    table["kind"] = np.where(np.arange(240) < 90, y, np.nan)
    jobs, train = [], Finetuning._train
    monkeypatch.setattr(Finetuning, "_train", lambda job, *a: jobs.append(job) or train(job, *a))
    options = {"layers": "auto,8", "epochs": 2, "finetune_epochs": 2, "folds": 3, "threads": 1}
    dbncli.crossvalidate(table, target="kind", group="site", **options)
    assert [job.settings.from_scratch for job in jobs] == [False, True] * 3
    for job, control in zip(jobs[::2], jobs[1::2], strict=True):
        assert len(set(job.data.choices.groups)) == 4 and len(job._unlabelled) == 100
        assert job.settings.adversary == control.settings.adversary
        assert job.settings.adversary.batch_size and not control.settings.restraint.share
