"""Every metric that applies to a model and some data, each beside a trivial baseline."""

from typing import Any

import numpy as np

from dbncli.arrays import Array
from dbncli.data.dataset import Dataset
from dbncli.data.matrices import blocks
from dbncli.data.rows import RowStore, whole
from dbncli.encoding.category import UNSEEN
from dbncli.encoding.layout import target_columns
from dbncli.errors import InputError
from dbncli.inference import predict
from dbncli.model import Model
from dbncli.tasks import Classes, Quantities, label_texts

Report = dict[str, Any]

_MOST_UNSEEN_LABELS = 1000


def evaluate(model: Model, data: Dataset, rows: RowStore, threads: int) -> Report:
    """`data` and `rows` are what Model.accept gives."""
    records = (model.record, model.network.record if model.network else None)
    report: Report = {
        "rows": len(data),
        "seen_in_training": any(
            record.recipe.inputs.get("data") == rows.fingerprint for record in records if record
        ),
    }
    report |= _reconstruction(model, rows, threads)
    if model.network is None or not target_columns(data):
        return report
    task = model.network.task
    labelled = task.labelled(task.targets(data))
    report["unlabelled_rows"] = int(np.sum(~labelled))
    if not labelled.any():
        return report
    results = predict(model, rows, False, threads)
    predictions = np.concatenate([np.stack(list(r.columns.values()), axis=1) for r in results])
    if isinstance(task, Quantities):
        return report | _regression(task, task.values(data)[labelled], predictions[labelled])
    return report | _classification(task, data, predictions[:, 0])


def _classification(task: Classes, data: Dataset, predictions: Array) -> Report:
    texts, rows = label_texts(data)
    true = task.targets(data)
    new, places = np.unique(rows[true == UNSEEN], return_inverse=True)
    if len(new) > _MOST_UNSEEN_LABELS:
        raise InputError(f"{len(new):,} labels are not among the model's classes: wrong labels?")
    true[true == UNSEEN] = task.outputs + places
    unseen = [task.like_a_class(texts[place]) for place in new]
    names = [*task.classes, *unseen]
    counts = np.zeros((len(names), len(names)), np.int64)
    labelled = task.labelled(true)
    np.add.at(counts, (true[labelled], np.searchsorted(task.classes, predictions[labelled])), 1)
    right, support, predicted = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    total, present = support.sum(), support > 0
    return {
        "accuracy": float(right.sum() / total),
        "error_rate": float((total - right.sum()) / total),
        "balanced_accuracy": float(np.mean(right[present] / support[present])),
        "baseline_accuracy": float(support.max() / total),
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


def _regression(task: Quantities, true: Array, predictions: Array) -> Report:
    """With several targets: errors pooled over them, and the mean of their R²."""

    def metrics(columns: slice) -> Report:
        errors, trivial = (predictions - true)[:, columns], (task.centre - true)[:, columns]
        spread = np.var(true[:, columns] - true[0, columns], axis=0)
        return {
            "rmse": float(np.sqrt(np.mean(errors**2))),
            "mae": float(np.mean(np.abs(errors))),
            "r2": float(np.mean(1 - np.mean(errors**2, axis=0) / spread)) if spread.all() else None,
            "baseline_rmse": float(np.sqrt(np.mean(trivial**2))),
            "baseline_mae": float(np.mean(np.abs(trivial))),
        }

    each = {name: metrics(slice(i, i + 1)) for i, name in enumerate(task.names)}
    return metrics(slice(None)) | {"per_target": each}


def _reconstruction(model: Model, rows: RowStore, threads: int) -> Report:
    """A pass of means up the whole stack and down again, against answering with the mean row."""
    bottom, *upper = (layer.rbm() for layer in model.stack)
    mean = rows.mean(np.arange(len(rows))).astype(np.float32)
    errors = np.empty((3, len(rows)))
    for block in blocks(len(rows), max(model.sizes)):
        visible = rows.take(block)
        hidden = bottom.hidden_means(visible, threads)
        for rbm in upper:
            hidden = rbm.hidden_means(whole(hidden), threads)
        for rbm in reversed(upper):
            hidden = rbm.visible_means(whole(hidden), threads)
        errors[:2, block] = bottom.reconstruction_errors(whole(hidden), visible, threads)
        errors[2, block] = np.square(rows.values(block) - mean).sum(axis=1)
    cross_entropy, squared_error, baseline = errors.mean(axis=1).tolist()
    return {
        "reconstruction_cross_entropy": cross_entropy,
        "reconstruction_squared_error": squared_error,
        "baseline_squared_error": baseline,
    }
