"""Making a classifier's probabilities true of held-out rows (after Guo et al., 2017)."""

from dataclasses import dataclass

import numpy as np

from dbncli.arrays import Array
from dbncli.model.network import NetworkLayer

# How far the correction is expected to go, as the deviations of normal priors. They keep a few
# held-out rows of a class, or rows without any error, from making a large one.
_SHARPNESS_DEVIATION, _SHIFT_DEVIATION = 0.3, 0.3
_ROUNDS, _TOLERANCE = 30, 1e-3


@dataclass(frozen=True)
class Calibration:
    """New logits are the old ones times `sharpness`, which is 1 / temperature, plus `shifts`."""

    sharpness: float
    shifts: Array  # one for each class

    @classmethod
    def fit(cls, logits: Array, classes: Array, weights: Array, log_shares: Array) -> "Calibration":
        """Minimise the weighted log loss of these rows by Newton's steps. `logits` are rows by
        classes, and `log_shares` are the classes' own, which is what no evidence leads back to."""
        evidence = logits.astype(float) - log_shares
        evidence -= evidence.mean(axis=1, keepdims=True)
        of_truth = evidence[np.arange(len(classes)), classes]
        counts = np.bincount(classes, weights, len(log_shares))
        sharpness, shifts = 1.0, np.zeros(len(log_shares))
        for _ in range(_ROUNDS):
            p = _softmax(sharpness * evidence + log_shares + shifts)
            expected = np.sum(p * evidence, axis=1)
            centred, weighted = evidence - expected[:, None], p * weights[:, None]
            # Each class's shift is taken apart from the others', with a curvature that is never too
            # small. `coupling` is the mixed derivative of the sharpness and that shift.
            slopes = weighted.sum(axis=0) - counts + shifts / _SHIFT_DEVIATION**2
            curvatures = 2 * np.sum(weighted * (1 - p), axis=0) + _SHIFT_DEVIATION**-2
            coupling = np.sum(weighted * centred, axis=0)
            slope = (
                np.sum(weights * (expected - of_truth)) + (sharpness - 1) / _SHARPNESS_DEVIATION**2
            )
            curvature = np.sum(weighted * centred**2) + _SHARPNESS_DEVIATION**-2
            step = (slope - np.sum(coupling * slopes / curvatures)) / (
                curvature - np.sum(coupling**2 / curvatures)
            )
            step = float(np.clip(step, -sharpness / 3, sharpness / 3))
            steps = np.clip((slopes - coupling * step) / curvatures, -1, 1)
            sharpness, shifts = sharpness - step, shifts - steps
            if max(abs(step), np.abs(steps).max()) < _TOLERANCE:
                break
        return cls(sharpness, shifts + (1 - sharpness) * log_shares)

    def applied(self, output: NetworkLayer) -> NetworkLayer:
        """The output layer with the correction multiplied in, so that nothing else need know."""
        bias = (self.sharpness * output.bias + self.shifts).astype(np.float32)
        return output.with_parameters(np.float32(self.sharpness) * output.weight, bias)


def _softmax(logits: Array) -> Array:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))
