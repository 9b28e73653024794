"""scikit-learn's BernoulliRBM in float32. It has PCD-1 only, with no momentum or decay."""

import argparse

import numpy as np
from data_files import Encoded, Floats, Indices
from libraries import NumPy
from sklearn.neural_network import BernoulliRBM
from stack import stack_parser, time_stack


class SklearnRbm:
    def __init__(
        self, library: NumPy, data: Encoded, hidden_units: int, options: argparse.Namespace
    ) -> None:
        size = options.batch_size
        self.rows = data.rows
        self.generator = np.random.RandomState(0)
        # `fit` sets up float32 weights, where `partial_fit` would choose float64.
        self.model = BernoulliRBM(
            hidden_units, learning_rate=0.02, batch_size=size, n_iter=0, random_state=0
        ).fit(self.rows[:size])

    def parameters(self) -> tuple[Floats, Floats, Floats]:
        model = self.model
        return model.components_.T, model.intercept_visible_, model.intercept_hidden_

    def step(self, batch: Indices) -> None:
        # The body of `fit`'s loop. `partial_fit` would add input checks to every batch.
        self.model._fit(self.rows[batch], self.generator)


if __name__ == "__main__":
    parser = stack_parser(__doc__)
    options = parser.parse_args()
    if options.gibbs_steps != 1 or options.visible != "binary":
        parser.error("BernoulliRBM has binary units, and takes exactly one Gibbs step")
    time_stack(SklearnRbm, NumPy(), options)
