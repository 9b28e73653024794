"""The metrics that models can be compared by. Their names are keys of `evaluate --json`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

INTERVAL_LEVEL = 0.9  # at which intervals are judged


@dataclass(frozen=True)
class Metric:
    title: str
    task: Literal["classify", "regress"]
    merit: Callable[[float], float]  # of a score: the greater, the better
    unit: Literal["share", "target", None] = None  # a share of the rows, or the target's own unit


def _high(score: float) -> float:
    return score


def _low(score: float) -> float:
    return -score


def _near_the_level(coverage: float) -> float:
    return -abs(coverage - INTERVAL_LEVEL)


METRICS = {
    "accuracy": Metric("accuracy", "classify", _high, "share"),
    "error_rate": Metric("error rate", "classify", _low, "share"),
    "balanced_accuracy": Metric("balanced accuracy", "classify", _high, "share"),
    "log_loss": Metric("log loss", "classify", _low),
    "roc_auc": Metric("ROC AUC", "classify", _high),
    "average_precision": Metric("average precision", "classify", _high),
    "calibration_error": Metric("calibration error", "classify", _low),
    "rmse": Metric("RMSE", "regress", _low, "target"),
    "mae": Metric("MAE", "regress", _low, "target"),
    "r2": Metric("R²", "regress", _high),
    "interval_coverage": Metric("interval coverage", "regress", _near_the_level, "share"),
}
# Those that judge a classifier's probabilities, and not just its likeliest class.
PROBABILITY_METRICS = ("log_loss", "roc_auc", "average_precision", "calibration_error")
