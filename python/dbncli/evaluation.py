"""Every metric that applies to a model and some data, each beside a trivial baseline."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dbncli.arrays import Array
from dbncli.data.dataset import Dataset
from dbncli.data.labels import UNSEEN, class_numbers
from dbncli.data.rows import blocks, whole
from dbncli.errors import InputError
from dbncli.inference import predict
from dbncli.model import Model

_MOST_UNSEEN_LABELS = 1000


def evaluate(model: Model, data: Dataset, threads: int) -> dict[str, Any]:
    records = (model.record, model.network.record if model.network else None)
    report: dict[str, Any] = {
        "rows": len(data),
        "seen_in_training": any(
            record.recipe.inputs.get("data") == data.fingerprint for record in records if record
        ),
    }
    report |= _reconstruction(model, data, threads)
    if model.network and data.labels is not None:
        results = predict(model, data, False, threads)
        predictions = np.concatenate([result.columns["prediction"] for result in results])
        report |= classification_metrics(data.labels, predictions, model.network.classes)
    return report


def classification_metrics(
    labels: Array, predictions: Array, classes: Sequence[int | str]
) -> dict[str, Any]:
    unseen = np.unique(labels[class_numbers(labels, classes) == UNSEEN]).tolist()
    if len(unseen) > _MOST_UNSEEN_LABELS:
        raise InputError(f"{len(unseen):,} labels are not among the model's classes: wrong labels?")
    names = [*classes, *unseen]
    counts = np.zeros((len(names), len(names)), np.int64)
    np.add.at(counts, (class_numbers(labels, names), class_numbers(predictions, names)), 1)
    right, support, predicted = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    present = support > 0
    return {
        "accuracy": float(right.sum() / len(labels)),
        "error_rate": float((len(labels) - right.sum()) / len(labels)),
        "balanced_accuracy": float(np.mean(right[present] / support[present])),
        "baseline_accuracy": float(support.max() / len(labels)),
        "per_class": {
            str(name): {
                "precision": float(right[i] / predicted[i]) if predicted[i] else None,
                "recall": float(right[i] / support[i]) if support[i] else None,
                "support": int(support[i]),
            }
            for i, name in enumerate(names)
        },
        "confusion": {"labels": names, "counts": counts.tolist()},
        "unseen_labels": unseen,
    }


def _reconstruction(model: Model, data: Dataset, threads: int) -> dict[str, float]:
    """A pass of means up the whole stack and down again, against answering with the mean row."""
    rows = model.encoding.apply(data)
    bottom, *upper = (layer.rbm() for layer in model.stack)
    mean = rows.mean(np.arange(len(rows))).astype(np.float32)
    errors = np.empty((3, len(rows)))
    for block in blocks(len(rows), max(model.sizes)):
        hidden = bottom.hidden_means(rows.take(block), threads)
        for rbm in upper:
            hidden = rbm.hidden_means(whole(hidden), threads)
        for rbm in reversed(upper):
            hidden = rbm.visible_means(whole(hidden), threads)
        errors[:2, block] = bottom.reconstruction_errors(whole(hidden), rows.take(block), threads)
        errors[2, block] = np.square(rows.values(block) - mean).sum(axis=1)
    names = (
        "reconstruction_cross_entropy",
        "reconstruction_squared_error",
        "baseline_squared_error",
    )
    return dict(zip(names, errors.mean(axis=1).tolist(), strict=True))
