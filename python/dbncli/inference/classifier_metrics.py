"""How good a classifier and its probabilities are. Rows may be added block by block."""

import math
import statistics
from collections.abc import Sequence

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.data.matrices import blocks
from dbncli.inference.metrics import ClassificationMetrics, Report
from dbncli.inference.ranking import Ranking

# As in scikit-learn, no row costs more than this probability would: about 16 nats.
_LEAST_PROBABILITY = float(np.finfo(np.float32).eps)
_BIN_EDGES = np.linspace(0, 1, 11)[1:-1]  # between the bins of the calibration error
_RARE_SHARE = 0.25
_CELLS_PER_PROBABILITY = 8  # roughly, in the arrays that are made on the way


def positive_class(support: Array) -> int:
    """Which of two classes is the one to be found, given the number of rows of each: the second,
    unless the first is rare."""
    return 0 if 0 < support[0] < _RARE_SHARE * (support[0] + support[1]) else 1


class ClassifierMetrics:
    """The metrics of a classifier's choices, and of its probabilities.

    Classes are given by number. A number beyond the model's classes stands for a label that
    training never saw, whose probability is 0.
    """

    def __init__(self, classes: int) -> None:
        self._classes, self._loss = classes, 0.0
        self.choices = ClassificationMetrics()
        self._ranking, self._calibration = Ranking(classes), _Calibration()

    def add(self, actual: Array, predicted: Array, probabilities: Floats) -> "ClassifierMetrics":
        """`probabilities` is rows by classes, and the others hold a class for each row."""
        self.choices.add(actual, predicted)
        for block in blocks(len(actual), _CELLS_PER_PROBABILITY * self._classes):
            self._add_block(actual[block], probabilities[block])
        return self

    def _add_block(self, actual: Array, probabilities: Floats) -> None:
        known = np.flatnonzero(actual < self._classes)
        of_actual = np.zeros(len(actual))
        of_actual[known] = probabilities[known, actual[known]]
        self._loss -= float(np.log(np.maximum(of_actual, _LEAST_PROBABILITY)).sum())
        self._ranking.add(actual, probabilities)
        if self._classes == 2:
            self._calibration.add(probabilities[:, 1], actual == 1)
        else:
            self._calibration.add(probabilities.max(axis=1), actual == probabilities.argmax(axis=1))

    def report(self, names: Sequence[int | str]) -> Report:
        """All the metrics. `names` are the model's classes, and then any unseen labels."""
        report = self.choices.report(names)
        support = np.array([report["per_class"][str(name)]["support"] for name in names])
        rows = int(support.sum())
        shares = support / rows
        each = [
            {"roc_auc": ranked.roc_auc, "average_precision": ranked.average_precision}
            for ranked in self._ranking.by_class()
        ]
        # Of two classes one is judged. Of more, each is judged against the rest, and counts alike.
        chosen = [positive_class(support)] if self._classes == 2 else range(self._classes)
        judged = [number for number in chosen if each[number]["roc_auc"] is not None]
        return report | {
            "log_loss": self._loss / rows,
            "baseline_log_loss": sum(-p * math.log(p) for p in shares.tolist() if p),
            "roc_auc": _mean([each[number]["roc_auc"] for number in judged]),
            "baseline_roc_auc": 0.5 if judged else None,
            "average_precision": _mean([each[number]["average_precision"] for number in judged]),
            "baseline_average_precision": _mean([shares[number] for number in judged]),
            "calibration_error": self._calibration.gaps() / rows,
            "baseline_calibration_error": self._calibration.gaps_by_chance() / rows,
            "positive_class": names[chosen[0]] if self._classes == 2 else None,
            "against_the_rest": dict(zip(map(str, names), each, strict=False)),
        }


class _Calibration:
    """Events are put in bins by their probability, to compare how many were expected in each bin
    with how many happened."""

    def __init__(self) -> None:
        self._surplus = np.zeros(len(_BIN_EDGES) + 1)  # of expected events over those that happened
        self._variance = np.zeros_like(self._surplus)  # of the surplus, if probabilities are exact

    def add(self, probabilities: Array, happened: Array) -> None:
        p = probabilities.astype(float)
        bins = np.searchsorted(_BIN_EDGES, p)
        self._surplus += np.bincount(bins, p - happened, len(self._surplus))
        self._variance += np.bincount(bins, np.abs(p * (1 - p)), len(self._surplus))

    def gaps(self) -> float:
        return float(np.abs(self._surplus).sum())

    def gaps_by_chance(self) -> float:
        """What `gaps` would be on average if the probabilities were exact, taking each bin's
        surplus as normal."""
        return float(np.sqrt(2 / np.pi * self._variance).sum())


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None
