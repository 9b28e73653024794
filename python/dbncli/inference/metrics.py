"""How good predictions are, beside a trivial baseline. Rows may be added block by block."""

from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from dbncli.arrays import Array
from dbncli.settings.metrics import INTERVAL_LEVEL

Report = dict[str, Any]

_LARGEST_MATRIX = 1000  # classes


class ClassificationMetrics:
    def __init__(self) -> None:
        self.counts: Counter[tuple[Any, Any]] = Counter()  # by actual and predicted class

    def add(self, actual: Array, predicted: Array) -> "ClassificationMetrics":
        self.counts.update(zip(actual.tolist(), predicted.tolist(), strict=True))
        return self

    @property
    def accuracy(self) -> float:
        right = sum(n for (actual, predicted), n in self.counts.items() if actual == predicted)
        return right / self.counts.total()

    @property
    def support(self) -> Counter[Any]:
        """The number of rows of each actual class."""
        support: Counter[Any] = Counter()
        for (actual, _), count in self.counts.items():
            support[actual] += count
        return support

    @property
    def baseline_accuracy(self) -> float:
        """The accuracy of always answering with these rows' commonest class."""
        return max(self.support.values()) / self.counts.total()

    def report(self, names: Sequence[int | str]) -> Report:
        """All the metrics. The classes must have been added as places among these names."""
        (actual, chosen), counts = np.array(list(self.counts)).T, np.array([*self.counts.values()])
        support = np.bincount(actual, counts, len(names))
        predicted = np.bincount(chosen, counts, len(names))
        right = np.bincount(actual, counts * (actual == chosen), len(names))
        total, present = support.sum(), support > 0
        return {
            "accuracy": self.accuracy,
            "error_rate": float((total - right.sum()) / total),
            "balanced_accuracy": float(np.mean(right[present] / support[present])),
            "baseline_accuracy": self.baseline_accuracy,
            "baseline_balanced_accuracy": 1 / int(present.sum()),
            "per_class": {
                str(name): {
                    "precision": float(right[i] / predicted[i]) if predicted[i] else None,
                    "recall": float(right[i] / support[i]) if support[i] else None,
                    "support": int(support[i]),
                }
                for i, name in enumerate(names)
            },
            "confusion": {"labels": names} | self._confusion(len(names)),
        }

    def _confusion(self, classes: int) -> Report:
        """The whole matrix; or, for many classes, only the pairs that occur."""
        if classes > _LARGEST_MATRIX:
            return {"pairs": sorted([*pair, count] for pair, count in self.counts.items())}
        counts = np.zeros((classes, classes), np.int64)
        for pair, count in self.counts.items():
            counts[pair] = count
        return {"counts": counts.tolist()}


class RegressionMetrics:
    def __init__(self, baseline: Array) -> None:
        """`baseline` is the trivial answer for each target."""
        self._baseline, self._variance = baseline, RunningVariance()
        self._sums = np.zeros((4, len(baseline)))

    def add(self, actual: Array, predicted: Array) -> "RegressionMetrics":
        """Add some rows. Both arrays are rows by targets."""
        self._variance.add(actual)
        errors, trivial = predicted - actual, self._baseline - actual
        self._sums += np.sum([errors**2, np.abs(errors), trivial**2, np.abs(trivial)], axis=1)
        return self

    def report(self, target: int | None = None) -> Report:
        """The metrics of one target; or the errors pooled over all, and the mean of their R²."""
        chosen = slice(None) if target is None else slice(target, target + 1)
        means = self._sums[:, chosen] / self._variance.count
        variances = self._variance.variances()[chosen]
        squared, absolute, trivial_squared, trivial_absolute = means.mean(axis=1).tolist()
        return {
            "rmse": squared**0.5,
            "mae": absolute,
            "r2": float(np.mean(1 - means[0] / variances)) if variances.all() else None,
            "baseline_rmse": trivial_squared**0.5,
            "baseline_mae": trivial_absolute,
        }


class IntervalMetrics:
    def __init__(self, mean: Array, deviation: Array) -> None:
        """The trivial interval for each target is that of a normal distribution with these."""
        reach = NormalDist().inv_cdf((1 + INTERVAL_LEVEL) / 2) * deviation
        self.baseline = mean - reach, mean + reach
        self._rows, self._sums = 0, np.zeros((4, len(mean)))

    def add(self, actual: Array, lower: Array, upper: Array) -> "IntervalMetrics":
        """Add some rows. The arrays are rows by targets."""
        self._rows += len(actual)
        for sums, (low, high) in (self._sums[:2], (lower, upper)), (self._sums[2:], self.baseline):
            covered = (low <= actual) & (actual <= high)
            sums += np.sum(np.broadcast_arrays(covered, high - low), axis=1)
        return self

    def report(self, target: int | None = None) -> Report:
        """The metrics of one target, or their means over all."""
        chosen = slice(None) if target is None else slice(target, target + 1)
        means = (self._sums[:, chosen].mean(axis=1) / self._rows).tolist()
        names = "interval_coverage", "interval_width"
        return dict(zip([*names, *(f"baseline_{name}" for name in names)], means, strict=True))


class RunningVariance:
    """Each column's variance. Sums are taken about the first row, so that they do not cancel."""

    def __init__(self) -> None:
        self.count = 0
        self._origin = self._sums = np.zeros(1)

    def add(self, values: Array) -> None:
        if not self.count:
            self._origin = values[0].copy()
        shifted = values - self._origin
        self._sums = self._sums + [x.sum(axis=0, dtype=np.float64) for x in (shifted, shifted**2)]
        self.count += len(values)

    def variances(self) -> Array:
        mean, mean_square = self._sums / self.count
        return np.asarray(np.maximum(0, mean_square - mean**2))
