"""A model's architecture, settings, history, weight statistics and faults, as plain data."""

from typing import Any

import msgspec
import numpy as np

from dbncli.arrays import Floats
from dbncli.model.file import FORMAT_VERSION
from dbncli.model.model import Figures, Model, Record
from dbncli.report.diagnosis import diagnose
from dbncli.report.trial import Trial


def summarise(model: Model, trial: Trial | None = None) -> dict[str, Any]:
    summary: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "layers": model.sizes,
        "settings": model.recipe and model.recipe.settings,
        "validation": _validation(model.records[-1]) if model.records else None,
        "units": model.encoding.unit_groups(),
        "encoding": msgspec.to_builtins(model.encoding),
        "stack": [
            {part: _statistics(values) for part, values in layer.arrays().items()}
            for layer in model.stack
        ],
        "pretraining": _run(model.record) if model.record else None,
        "forms": msgspec.to_builtins(model.specs),
        "joint_labels": model.labels and model.labels.task.classes,
        "up_down": _run(model.up_down) if model.up_down else None,
        "finetuning": None,
        "diagnoses": msgspec.to_builtins(diagnose(model, trial)),
        "data": _trial(trial) if trial else None,
    }
    if model.finetuning:
        summary["finetuning"] = _run(model.finetuning) | {
            **msgspec.to_builtins(model.task),
            "members": len(model.predictor.members),
            "network": [
                {"weight": _statistics(layer.weight), "bias": _statistics(layer.bias)}
                for layer in model.predictor.layers
            ],
        }
    return summary


def _validation(record: Record) -> Figures | None:
    """The figures of the epoch whose weights were kept, if rows were held out."""
    kept = [each for each in record.history if record.best_epoch in (None, each.get("epoch"))]
    return kept[-1] | {"rows": record.validation_rows} if kept and record.validation_rows else None


def _trial(trial: Trial) -> dict[str, Any]:
    return {
        "rows": trial.excerpt.total,
        "sampled_rows": len(trial.excerpt.rows),
        "seen_in_training": trial.excerpt.seen_in_training,
        "layers": [
            {
                "hidden_activity": float(each.means.mean()),
                "dead_units": each.dead,
                "saturated_units": each.saturated,
            }
            for each in trial.activities
        ],
    }


def _run(record: Record) -> dict[str, Any]:
    return {
        "version": record.recipe.version,
        "inputs": record.recipe.inputs,
        "settings": record.recipe.settings,
        "rows": record.rows,
        "validation_rows": record.validation_rows,
        "history": record.history,
        "best_epoch": record.best_epoch,
    } | ({"earlier": list(map(_run, record.earlier))} if record.earlier else {})


def _statistics(values: Floats) -> dict[str, Any]:
    return {
        "shape": list(values.shape),
        "mean": float(values.mean(dtype=np.float64)),
        "std": float(values.std(dtype=np.float64)),
        "min": float(values.min()),
        "max": float(values.max()),
    }
