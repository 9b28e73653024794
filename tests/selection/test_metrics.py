"""What cross-validation and the diagnoses judge by, above all where a class is rare."""

import numpy as np
import pytest
import scipy.special

import dbncli
from dbncli.selection.scores import comparison
from dbncli.settings.metrics import METRICS
from helpers import houses, write_csv

QUICK = {"epochs": 5, "finetune_epochs": 30, "folds": 3, "threads": 1}


@pytest.fixture(scope="module")
def rare():
    """An event that is foreseeable, but hardly ever likelier than not."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (3000, 3))
    return x, np.where(rng.random(3000) < 0.3 * scipy.special.expit(12 * x[:, 0] - 8), "ill", "ok")


def test_a_classifier_is_reported_by_accuracy_and_chosen_by_log_loss(rare):
    report = dbncli.crossvalidate(*rare, layers=["auto,1", "auto,16"], **QUICK)
    assert (report["metric"], report["chosen_by"]) == ("accuracy", "log_loss")
    losses = {each["layers"]: each["log_loss"]["mean"] for each in report["results"]}
    assert report["best"] == min(losses, key=losses.get)
    share, baseline = np.mean(rare[1] == "ill"), report["baseline"]
    entropy = scipy.special.entr([share, 1 - share]).sum()
    assert min(losses.values()) < baseline["log_loss"]["mean"] == pytest.approx(entropy, rel=0.01)
    assert baseline["mean"] == pytest.approx(1 - share, abs=1 / 1000)


def test_average_precision_is_that_of_the_rare_class(rare):
    report = dbncli.crossvalidate(*rare, layers="auto,16", metric="average_precision", **QUICK)
    share = np.mean(rare[1] == "ill")
    assert report["baseline"]["mean"] == pytest.approx(share, abs=1 / 1000)
    assert 2 * share < report["results"][0]["mean"] < 0.5


@pytest.mark.parametrize("weight", [None, "balanced"])
def test_a_model_of_a_rare_class_is_not_called_useless(rare, weight):
    def faults(model, labels):
        return {each["kind"] for each in model.summary(rare[0], labels)["diagnoses"]}

    stack = dbncli.pretrain(rare[0], layers="auto,16", epochs=5, threads=1)
    model = dbncli.finetune(stack, *rare, epochs=30, class_weight=weight, threads=1)
    assert "no_better_than_baseline" not in faults(model, rare[1])
    unrelated = np.where(rare[0][:, 1] > 0.5, "ill", "ok")
    assert "no_better_than_baseline" in faults(model, unrelated)


def test_an_error_is_in_the_targets_units_and_the_least_wins(dbn):
    write_csv("h.csv", columns := houses(200))
    line = "crossvalidate h.csv --target price --ignore rent,grade --layers auto,1 --layers auto,24"
    line += " --folds 3 --epochs 10 --finetune-epochs 40"
    report = dbn.json(f"{line} --metric rmse")
    assert report["best"] == min(report["results"], key=lambda each: each["mean"])["layers"]
    assert report["baseline"]["mean"] == pytest.approx(np.std(columns["price"]), rel=0.1)
    dbn.refuses(f"{line} --metric roc_auc", "--task classify", "rmse")


def test_a_metric_that_no_fold_defines_is_refused_before_training(rng):
    x, labels = rng.normal(size=(90, 2)), np.arange(90) // 30
    with pytest.raises(dbncli.InputError, match="labels that differ"):
        dbncli.crossvalidate(x, labels, layers="auto,2", metric="roc_auc", ordered=True, **QUICK)


def test_a_lower_loss_is_a_gain():
    low, high = [0.1, None, 0.11, 0.1], [0.5, None, 0.5, 0.52]
    assert comparison(METRICS["log_loss"], low, high, 1000)["pretraining"] == "helped"
    assert comparison(METRICS["roc_auc"], low, high, 1000)["pretraining"] == "hurt"
