"""CD-k in PyTorch without autograd: float32 weights, and float32 or bfloat16 products."""

import argparse

import torch
from data_files import Encoded, Floats, Indices
from libraries import NumPy, PyTorch
from stack import INIT_STD, LEARNING_RATES, MOMENTUM, WEIGHT_DECAY, stack_parser, time_stack
from units import visible_units


class TorchRbm:
    def __init__(
        self, library: NumPy, data: Encoded, hidden_units: int, options: argparse.Namespace
    ) -> None:
        size, columns = options.batch_size, data.rows.shape[1]
        self.dtype = dtype = library.dtype
        self.rows, self.generator = torch.from_numpy(data.rows).to(dtype), library.generator
        self.units = visible_units(library, data.kind, data.group_size)
        self.gibbs_steps = options.gibbs_steps
        self.rate = LEARNING_RATES[data.kind]
        self.weight = INIT_STD * torch.randn(hidden_units, columns)
        self.visible_bias = torch.zeros(columns)
        self.hidden_bias = torch.zeros(hidden_units)
        self.masters = (self.weight, self.visible_bias, self.hidden_bias)
        self.velocities = [torch.zeros_like(master) for master in self.masters]
        self.copies = [master.to(dtype) for master in self.masters]  # in float32, the masters
        self.gradient = torch.empty_like(self.weight, dtype=dtype)
        # Data above model, so that both phases of the gradient are one product.
        self.visible = torch.empty(2 * size, columns, dtype=dtype)
        self.hidden = torch.empty(2 * size, hidden_units, dtype=dtype)
        self.states = torch.empty(size, hidden_units, dtype=dtype)
        self.noise = torch.empty(size, hidden_units)
        self.sign = torch.tensor([1, -1], dtype=dtype).repeat_interleave(size)[:, None]

    def parameters(self) -> tuple[Floats, Floats, Floats]:
        return self.weight.numpy().T, self.visible_bias.numpy(), self.hidden_bias.numpy()

    def step(self, batch: Indices) -> None:
        size = len(batch)
        weight, visible_bias, hidden_bias = self.copies
        visible, hidden = self.visible[:size], self.hidden[:size]
        torch.index_select(self.rows, 0, torch.from_numpy(batch), out=visible)
        self.units.observe(visible)
        hidden_bias = self.units.hidden_bias(hidden_bias)
        torch.addmm(hidden_bias, visible, weight.T, out=hidden).sigmoid_()
        for _ in range(self.gibbs_steps):
            self.generator.random(dtype="float32", out=self.noise.numpy())
            torch.lt(self.noise, hidden, out=self.states)
            visible, hidden = self.visible[size:], self.hidden[size:]
            torch.addmm(visible_bias, self.states, weight, out=visible)
            self.units.reconstruct(visible)
            torch.addmm(hidden_bias, visible, weight.T, out=hidden).sigmoid_()
        self._update(self.rate / size)

    def _update(self, rate: float) -> None:
        weight_velocity, visible_velocity, hidden_velocity = self.velocities
        self.hidden.mul_(self.sign)
        if self.dtype == torch.float32:
            weight_velocity.addmm_(self.hidden.T, self.visible, beta=MOMENTUM)
        else:
            torch.mm(self.hidden.T, self.visible, out=self.gradient)
            torch.add(self.gradient, weight_velocity, alpha=MOMENTUM, out=weight_velocity)
        visible_velocity.mul_(MOMENTUM).add_(self.visible.mul_(self.sign).sum(0))
        hidden_velocity.mul_(MOMENTUM).add_(self.units.hidden_bias_gradient(self.hidden))
        self.weight.mul_(1 - self.rate * WEIGHT_DECAY)
        for master, velocity, copy in zip(self.masters, self.velocities, self.copies, strict=True):
            master.add_(velocity, alpha=rate)
            if copy is not master:
                copy.copy_(master)


if __name__ == "__main__":
    options = stack_parser(__doc__).parse_args()
    with torch.inference_mode():
        time_stack(TorchRbm, PyTorch(options.dtype), options)
