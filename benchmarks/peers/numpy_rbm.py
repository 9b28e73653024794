"""CD-k in float32 NumPy, with every large array allocated once.

SciPy's `sgemm` can fold momentum into the gradient product, but it lost as much time on the
other products as it gained there.
"""

import argparse

import numpy as np
from data_files import Encoded, Floats, Indices
from libraries import NumPy
from stack import INIT_STD, LEARNING_RATES, MOMENTUM, WEIGHT_DECAY, stack_parser, time_stack
from units import visible_units


def sigmoid_layer(rows: Floats, weight: Floats, bias: Floats, out: Floats) -> None:
    np.matmul(rows, weight, out=out)
    np.subtract(-bias, out, out=out)
    np.exp(out, out=out)
    out += 1
    np.reciprocal(out, out=out)


class NumpyRbm:
    def __init__(
        self, library: NumPy, data: Encoded, hidden_units: int, options: argparse.Namespace
    ) -> None:
        size, columns = options.batch_size, data.rows.shape[1]
        self.rows, self.generator = data.rows, library.generator
        self.units = visible_units(library, data.kind, data.group_size)
        self.gibbs_steps = options.gibbs_steps
        self.rate = LEARNING_RATES[data.kind]
        self.weight = INIT_STD * library.normals(columns, hidden_units)
        self.visible_bias = np.zeros(columns, np.float32)
        self.hidden_bias = np.zeros(hidden_units, np.float32)
        self.velocities = [np.zeros_like(parameter) for parameter in self.parameters()]
        self.gradient = np.empty_like(self.weight)
        # Data above model, so that both phases of the gradient are one product.
        self.visible = np.empty((2 * size, columns), np.float32)
        self.hidden = np.empty((2 * size, hidden_units), np.float32)
        self.states = np.empty((size, hidden_units), np.float32)
        self.signed_rate = np.repeat(np.float32([1, -1]), size) * (self.rate / size)

    def parameters(self) -> tuple[Floats, Floats, Floats]:
        return self.weight, self.visible_bias, self.hidden_bias

    def step(self, batch: Indices) -> None:
        size = len(batch)
        visible, hidden = self.visible[:size], self.hidden[:size]
        np.take(self.rows, batch, axis=0, out=visible, mode="clip")  # "raise" would buffer
        self.units.observe(visible)
        hidden_bias = self.units.hidden_bias(self.hidden_bias)
        sigmoid_layer(visible, self.weight, hidden_bias, out=hidden)
        for _ in range(self.gibbs_steps):
            self.generator.random(dtype=np.float32, out=self.states)
            np.less(self.states, hidden, out=self.states)
            visible, hidden = self.visible[size:], self.hidden[size:]
            np.matmul(self.states, self.weight.T, out=visible)
            visible += self.visible_bias
            self.units.reconstruct(visible)
            sigmoid_layer(visible, self.weight, hidden_bias, out=hidden)
        self._update()

    def _update(self) -> None:
        self.hidden *= self.signed_rate[:, None]
        gradients = (
            np.matmul(self.visible.T, self.hidden, out=self.gradient),
            self.signed_rate @ self.visible,
            self.units.hidden_bias_gradient(self.hidden),
        )
        self.weight *= 1 - self.rate * WEIGHT_DECAY
        for parameter, velocity, gradient in zip(
            self.parameters(), self.velocities, gradients, strict=True
        ):
            velocity *= MOMENTUM
            velocity += gradient
            parameter += velocity


if __name__ == "__main__":
    time_stack(NumpyRbm, NumPy(), stack_parser(__doc__).parse_args())
