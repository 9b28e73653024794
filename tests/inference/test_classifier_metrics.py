"""The metrics of probabilities, against scikit-learn's."""

import tracemalloc

import numpy as np
import pytest
import scipy.special
from sklearn.calibration import calibration_curve
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score

import dbncli
from dbncli.inference import ranking
from dbncli.inference.classifier_metrics import ClassifierMetrics
from helpers import EPSILON


def calibrated(rng, rows, classes, spread=2.0, ties=False):
    """Labels, and the probabilities that they were drawn from."""
    logits = rng.normal(0, spread, (rows, classes))
    logits = logits.round() if ties else logits
    labels = np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)
    return labels, scipy.special.softmax(logits, axis=1).astype(np.float32)


def report_of(labels, probabilities, blocks=1):
    metrics = ClassifierMetrics(classes := probabilities.shape[1])
    for rows in np.array_split(np.arange(len(labels)), blocks):
        metrics.add(labels[rows], probabilities[rows].argmax(axis=1), probabilities[rows])
    return metrics.report(list(range(max(classes, labels.max() + 1))))


def against_the_rest(score, labels, probabilities, classes):
    return np.mean([score(labels == each, probabilities[:, each]) for each in classes])


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(("spread", "ties"), [(2, False), (1, True), (30, False)])
def test_the_metrics_are_scikit_learns(rng, classes, spread, ties):
    labels, p = calibrated(rng, 3000, classes, spread, ties)
    labels[:50] = 0  # some are confident mistakes
    report, judged = report_of(labels, p, blocks=7), [1] if classes == 2 else range(classes)
    shares = np.tile(np.bincount(labels) / len(labels), (len(labels), 1))
    for prefix, answer in (("", p), ("baseline_", shares)):
        # scikit-learn takes the logarithms in float32, and clips at 1 - EPSILON too.
        assert report[f"{prefix}log_loss"] == pytest.approx(
            log_loss(labels, answer), rel=16 * EPSILON, abs=2 * EPSILON
        )
        for name, score in (
            ("roc_auc", roc_auc_score),
            ("average_precision", average_precision_score),
        ):
            expected = against_the_rest(score, labels, answer, judged)
            assert report[prefix + name] == pytest.approx(expected, abs=1e-12)

    said, true = (p[:, 1], labels == 1) if classes == 2 else (p.max(1), labels == p.argmax(1))
    happened, expected = calibration_curve(true, said.astype(float), n_bins=10)
    sizes = np.unique(np.ceil(10 * said.astype(float)).clip(1), return_counts=True)[1]
    gap = np.average(np.abs(happened - expected), weights=sizes)
    assert report["calibration_error"] == pytest.approx(gap, abs=1e-12)


def test_exact_probabilities_have_the_baseline_calibration_error_on_average(rng):
    reports = [report_of(*calibrated(rng, 2000, 2)) for _ in range(200)]
    excess = [each["calibration_error"] - each["baseline_calibration_error"] for each in reports]
    assert abs(np.mean(excess)) < 4 * np.std(excess) / len(excess) ** 0.5


def test_a_rare_first_class_is_the_positive_one(rng):
    labels, p = calibrated(rng, 2000, 2)
    rows = np.flatnonzero((labels == 1) | (rng.random(2000) < 0.1))
    report = report_of(labels[rows], p[rows])
    expected = average_precision_score(labels[rows] == 0, p[rows, 0])
    assert (report["positive_class"], report["average_precision"]) == (0, pytest.approx(expected))


def test_absent_classes_and_unseen_labels(rng):
    labels, p = calibrated(rng, 500, 4)
    labels[labels == 2] = 4  # which the model does not have
    report = report_of(labels, p, blocks=3)
    padded = np.pad(p, ((0, 0), (0, 1)))
    expected = log_loss(labels, padded, labels=range(5))
    assert report["log_loss"] == pytest.approx(expected, rel=16 * EPSILON)
    assert report["roc_auc"] == pytest.approx(against_the_rest(roc_auc_score, labels, p, [0, 1, 3]))
    assert report["against_the_rest"]["2"] == {"roc_auc": None, "average_precision": None}

    alone = report_of(labels[labels == 1], p[labels == 1])
    assert alone["roc_auc"] is alone["average_precision"] is alone["baseline_roc_auc"] is None
    assert alone["baseline_log_loss"] == 0 < alone["log_loss"]


def test_merged_probabilities_change_little_and_not_with_the_blocks(rng, monkeypatch):
    monkeypatch.setattr(ranking, "_MOST_COUNTS", 1 << 14)
    labels, p = calibrated(rng, 100_000, 2, spread=3)
    whole, cut = report_of(labels, p), report_of(labels[::-1], p[::-1], blocks=41)
    assert (whole["roc_auc"], whole["average_precision"]) == (
        cut["roc_auc"],
        cut["average_precision"],
    )
    # Only pairs of rows on one level can be misjudged, and there are over a thousand levels.
    assert 0 < abs(whole["roc_auc"] - roc_auc_score(labels, p[:, 1])) < 1e-3
    assert abs(whole["average_precision"] - average_precision_score(labels, p[:, 1])) < 1e-3


def test_memory_does_not_grow_with_the_rows(rng, monkeypatch):
    monkeypatch.setattr(ranking, "_MOST_COUNTS", 1 << 12)
    metrics, blocks, rows = ClassifierMetrics(3), 200, 1000
    tracemalloc.start()
    for _ in range(blocks):
        labels, p = calibrated(rng, rows, 3)
        metrics.add(labels, p.argmax(axis=1), p)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < blocks * p.nbytes / 2


def test_evaluate_judges_what_predict_gives(dbn):
    model, test = dbncli.load("tuned.npz"), np.load("test.npz")
    labels = np.where(np.arange(200) % 9, test["y"], (test["y"] + 1) % 4)
    np.savez("noisy.npz", X=test["X"], y=labels)
    report, p = dbn.json("evaluate tuned.npz noisy.npz"), model.predict_proba(test["X"])
    assert report["log_loss"] == pytest.approx(log_loss(labels, p), rel=1e-5)
    assert report["roc_auc"] == pytest.approx(roc_auc_score(labels, p, multi_class="ovr"))
    text = dbn("evaluate tuned.npz noisy.npz").stdout.decode()
    assert all(w in text for w in ("log loss", "ROC AUC", "average precision", "calibration error"))
