"""Making a classifier's probabilities true of held-out rows (after Guo et al., 2017)."""

from dataclasses import dataclass

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.model.network import NetworkLayer

# How far the correction is expected to go, as the deviations of normal priors. They keep a few
# held-out rows of a class, or rows without any error, from making a large one.
_SHARPNESS_DEVIATION, _SHIFT_DEVIATION = 0.3, 0.3
_ROUNDS, _ROUGH_ROUNDS, _TOLERANCE = 30, 3, 1e-3


@dataclass(frozen=True)
class Calibration:
    """New logits are the old ones times `sharpness`, which is 1 / temperature, plus `shifts`."""

    sharpness: float
    shifts: Array  # one for each class

    @classmethod
    def fit(
        cls, logits: Array, classes: Array, weights: Array, log_shares: Array, rounds: int = _ROUNDS
    ) -> "Calibration":
        """Minimise the weighted log loss of these rows by Newton's steps. `logits` are rows by
        classes, and `log_shares` are the classes' own, which is what no evidence leads back to."""
        # The arrays below are classes by rows, since NumPy is slow along a short last axis.
        evidence = np.array(logits.T, float, order="C") - log_shares[:, None]
        evidence -= evidence.mean(axis=0)
        of_truth = evidence[classes, np.arange(len(classes))]
        counts = np.bincount(classes, weights, len(log_shares))
        sharpness, shifts = 1.0, np.zeros(len(log_shares))
        for _ in range(rounds):
            p = _softmax(sharpness * evidence + (log_shares + shifts)[:, None])
            expected = np.sum(p * evidence, axis=0)
            centred, weighted = evidence - expected, p * weights
            # Each class's shift is taken apart from the others', with a curvature that is never too
            # small. `coupling` is the mixed derivative of the sharpness and that shift.
            slopes = weighted.sum(axis=1) - counts + shifts / _SHIFT_DEVIATION**2
            curvatures = 2 * np.sum(weighted * (1 - p), axis=1) + _SHIFT_DEVIATION**-2
            coupling = np.sum(weighted * centred, axis=1)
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


def recalibrated(
    probabilities: Floats, classes: Array, weights: Array, log_shares: Array
) -> Floats:
    """Nearly the probabilities, rows by classes, that calibration on these same rows would give."""
    logits = np.log(probabilities + 1e-37)
    found = Calibration.fit(logits, classes, weights, log_shares, _ROUGH_ROUNDS)
    corrected = found.sharpness * np.ascontiguousarray(logits.T) + found.shifts[:, None]
    return np.ascontiguousarray(_softmax(corrected).T, np.float32)


def _softmax(logits: Array) -> Array:
    """`logits` are classes by rows."""
    powers = np.exp(logits - logits.max(axis=0))
    return np.asarray(powers / powers.sum(axis=0))
