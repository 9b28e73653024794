"""CD-k in float32 NumPy, with every large array allocated once.

SciPy's `sgemm` can fold momentum into the gradient product, but it lost as much time on the
other products as it gained there.
"""

import argparse

import numpy as np
from stack import INIT_STD, MOMENTUM, WEIGHT_DECAY, learning_rate, stack_parser, time_stack
from timing import Floats, Indices, openblas_kernel


def sigmoid_layer(rows: Floats, weight: Floats, bias: Floats, out: Floats) -> None:
    np.matmul(rows, weight, out=out)
    np.subtract(-bias, out, out=out)
    np.exp(out, out=out)
    out += 1
    np.reciprocal(out, out=out)


class NumpyRbm:
    def __init__(self, rows: Floats, hidden_units: int, options: argparse.Namespace) -> None:
        size, visible_units = options.batch_size, rows.shape[1]
        self.rows = rows
        self.gibbs_steps = options.gibbs_steps
        self.rate = learning_rate(options)
        self.normals = np.empty((size, visible_units), np.float32) if options.visible else None
        self.generator = np.random.Generator(np.random.SFC64(0))
        noise = self.generator.standard_normal((visible_units, hidden_units), np.float32)
        self.weight = INIT_STD * noise
        self.visible_bias = np.zeros(visible_units, np.float32)
        self.hidden_bias = np.zeros(hidden_units, np.float32)
        self.velocities = [np.zeros_like(parameter) for parameter in self.parameters()]
        self.gradient = np.empty_like(self.weight)
        # Data above model, so that both phases of the gradient are one product.
        self.visible = np.empty((2 * size, visible_units), np.float32)
        self.hidden = np.empty((2 * size, hidden_units), np.float32)
        self.states = np.empty((size, hidden_units), np.float32)
        self.signed_rate = np.repeat(np.float32([1, -1]), size) * (self.rate / size)

    def parameters(self) -> tuple[Floats, Floats, Floats]:
        return self.weight, self.visible_bias, self.hidden_bias

    def step(self, batch: Indices) -> None:
        size = len(batch)
        visible, hidden = self.visible[:size], self.hidden[:size]
        np.take(self.rows, batch, axis=0, out=visible, mode="clip")  # "raise" would buffer
        sigmoid_layer(visible, self.weight, self.hidden_bias, out=hidden)
        for _ in range(self.gibbs_steps):
            self.generator.random(dtype=np.float32, out=self.states)
            np.less(self.states, hidden, out=self.states)
            visible, hidden = self.visible[size:], self.hidden[size:]
            if self.normals is None:
                sigmoid_layer(self.states, self.weight.T, self.visible_bias, out=visible)
            else:
                np.matmul(self.states, self.weight.T, out=visible)
                visible += self.visible_bias
                visible += self.generator.standard_normal(dtype=np.float32, out=self.normals)
            sigmoid_layer(visible, self.weight, self.hidden_bias, out=hidden)
        self._update()

    def _update(self) -> None:
        self.hidden *= self.signed_rate[:, None]
        gradients = (
            np.matmul(self.visible.T, self.hidden, out=self.gradient),
            self.signed_rate @ self.visible,
            self.hidden.sum(axis=0),
        )
        self.weight *= 1 - self.rate * WEIGHT_DECAY
        for parameter, velocity, gradient in zip(
            self.parameters(), self.velocities, gradients, strict=True
        ):
            velocity *= MOMENTUM
            velocity += gradient
            parameter += velocity


if __name__ == "__main__":
    np.seterr(over="ignore")  # exp overflows to infinity, and the sigmoid is then rightly 0
    library = {"library": "NumPy", "version": np.__version__, "blas_kernel": openblas_kernel()}
    time_stack(NumpyRbm, stack_parser(__doc__).parse_args(), library)
