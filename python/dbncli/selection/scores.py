"""Summarising a metric's scores over folds, and judging pretraining's gain against the noise."""

import math
import statistics
from typing import Any

import scipy.special

from dbncli.settings.metrics import Metric

Scores = list[float | None]  # for each fold; None where the metric is undefined


def summary(scores: Scores) -> dict[str, Any]:
    known = [score for score in scores if score is not None]
    return {
        "mean": statistics.mean(known) if known else None,
        "std": statistics.stdev(known) if len(known) > 1 else None,
        "folds": scores,
    }


def comparison(metric: Metric, pretrained: Scores, scratch: Scores, rows: int) -> dict[str, Any]:
    """Both summaries, and the gain, which is positive where pretraining did better. The noise is
    half a 95% interval, widened because folds share training rows (Nadeau and Bengio, 2003).
    Two folds at least must have scores; `rows` is the number of labelled rows in all."""
    gains = [
        metric.merit(ours) - metric.merit(control)
        for ours, control in zip(pretrained, scratch, strict=True)
        if ours is not None and control is not None
    ]
    error = statistics.stdev(gains) * math.sqrt(1 / len(gains) + 1 / (len(pretrained) - 1))
    if metric.unit != "target":
        error = max(error, 0.5 / rows)  # folds may agree by chance
    gain = statistics.mean(gains)
    noise = float(scipy.special.stdtrit(len(gains) - 1, 0.975) * error)
    verdict = "helped" if gain > noise else "hurt" if gain < -noise else "within noise"
    return summary(pretrained) | {
        "from_scratch": summary(scratch),
        "gain": gain,
        "noise": noise,
        "pretraining": verdict,
    }
