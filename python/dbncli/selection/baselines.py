"""The metrics of constant answers, which are fitted to a fold's training rows like any model."""

import numpy as np

from dbncli.arrays import Array
from dbncli.inference.classifier_metrics import ClassifierMetrics
from dbncli.inference.metrics import IntervalMetrics, RegressionMetrics, Report
from dbncli.model.tasks import Classes


def constant_classifier(task: Classes, seen: Array, held_out: Array, balanced: bool) -> Report:
    """Always answer with the commonest class, and with the classes' shares as probabilities; or
    with equal ones where training weighs the classes as equally common. The arrays hold the class
    numbers of the training rows and of the held-out ones."""
    counts = np.bincount(seen, minlength=task.outputs)
    weights = counts > 0 if balanced else counts
    shares = (weights / weights.sum()).astype(np.float32)
    commonest = np.full(len(held_out), counts.argmax())
    probabilities = np.broadcast_to(shares, (len(held_out), task.outputs))
    metrics = ClassifierMetrics(task.outputs).add(held_out, commonest, probabilities)
    return metrics.report(task.classes)


def constant_regression(seen: Array, held_out: Array) -> Report:
    """Always answer with the mean, and a normal interval around it. Both are rows by targets."""
    mean = seen.mean(axis=0, dtype=float)
    intervals = IntervalMetrics(mean, seen.std(axis=0, dtype=float))
    intervals.add(held_out, *intervals.baseline)
    return RegressionMetrics(mean).add(held_out, mean).report() | intervals.report()
