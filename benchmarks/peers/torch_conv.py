"""Convolutional CD-1 with probabilistic max-pooling, on PyTorch's `conv2d` without autograd.

The images are square and grey, and `--layers` gives each layer's number of filters.
"""

import argparse
import math

import torch
from data_files import Floats, Indices, load
from libraries import PyTorch
from stack import INIT_STD, MOMENTUM
from timing import print_report, time_training, training_parser
from torch import Tensor, nn
from torch.nn import functional

SIDE, RATE, SPARSITY = 5, 0.02, 0.025


def as_images(rows: Floats) -> Tensor:
    side = math.isqrt(rows.shape[1])
    return torch.from_numpy(rows).view(-1, side, side, 1)


def first(images: Tensor) -> Tensor:
    """The view that `conv2d` takes of an array whose channels are last."""
    return images.permute(0, 3, 1, 2)


class ConvolutionalRbm:
    """Arrays are rows by height by width by channels."""

    def __init__(self, library: PyTorch, images: Tensor, filters: int) -> None:
        self.library, self.images = library, images
        self.weight = first(INIT_STD * torch.randn(filters, SIDE, SIDE, images.shape[3]))
        self.visible_bias = torch.logit(images[:500].mean((0, 1, 2)), 1e-3)
        self.hidden_bias = torch.full((filters,), math.log(SPARSITY))
        self.parameters = (self.weight, self.visible_bias, self.hidden_bias)
        self.velocities = [torch.zeros_like(each) for each in self.parameters]

    def uniforms(self, like: Tensor) -> Tensor:
        return self.library.uniforms(*like.shape)

    def hidden(self, visible: Tensor) -> Tensor:
        means = functional.conv2d(first(visible), self.weight, self.hidden_bias)
        means = means.permute(0, 2, 3, 1).contiguous().clamp_(max=80).exp_()
        a, b, c, d = members = self.members(means)
        share = (a + b).add_(c).add_(d).add_(1).reciprocal_()
        for member in members:
            member.mul_(share)
        return means

    def members(self, hidden: Tensor) -> list[Tensor]:
        return [hidden[:, y::2, x::2] for y in (0, 1) for x in (0, 1)]

    def visible(self, hidden: Tensor) -> Tensor:
        drive = functional.conv_transpose2d(first(hidden), self.weight, self.visible_bias)
        return drive.permute(0, 2, 3, 1).sigmoid_()

    def draw_pooled(self, means: Tensor) -> Tensor:
        states = torch.empty_like(means)
        left = self.uniforms(self.members(means)[0])
        for mean, state in zip(self.members(means), self.members(states), strict=True):
            torch.lt(left, mean, out=state)
            left.sub_(mean).add_(state, alpha=2)
        return states

    def step(self, batch: Indices) -> None:
        v0 = self.images.index_select(0, torch.from_numpy(batch))
        v0.gt_(self.uniforms(v0))
        h0 = self.hidden(v0)
        v1 = self.visible(self.draw_pooled(h0))
        v1.gt_(self.uniforms(v1))
        h1 = self.hidden(v1)
        data, model = (
            nn.grad.conv2d_weight(first(v), self.weight.shape, first(h))
            for v, h in ((v0, h0), (v1, h1))
        )
        gradients = (
            data.sub_(model).div_(h0[..., 0].numel()),
            (v0 - v1).mean((0, 1, 2)),
            SPARSITY - h1.mean((0, 1, 2)),  # the data's term cancels against the target's pull
        )
        for each, velocity, gradient in zip(
            self.parameters, self.velocities, gradients, strict=True
        ):
            each.add_(velocity.mul_(MOMENTUM).add_(gradient), alpha=RATE)

    def error(self) -> float:
        probe = self.images[:100]
        return float((self.visible(self.hidden(probe)) - probe).square().sum() / len(probe))

    def pooled(self) -> Tensor:
        return torch.cat([sum(self.members(self.hidden(part))) for part in self.images.split(200)])


def pretrain(options: argparse.Namespace) -> None:
    library, images, stages = PyTorch("float32"), as_images(load(options.data).rows), []
    for number, filters in enumerate(options.layers, 1):
        rbm = ConvolutionalRbm(library, images, filters)
        stages.append(time_training(rbm.step, rbm.error, len(images), library, options))
        images = rbm.pooled() if number < len(options.layers) else images
    print_report(library, stages)


if __name__ == "__main__":
    with torch.inference_mode():
        pretrain(training_parser(__doc__).parse_args())
