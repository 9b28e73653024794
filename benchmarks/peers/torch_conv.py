"""Convolution in PyTorch's float32 `conv2d`, channels last, on square grey images.

`pretrain` is CD-1 with probabilistic max-pooling, without autograd. `finetune` has ordinary
max-pooling, which costs PyTorch less. NumPy draws the random numbers, as in the other peers.
"""

import argparse
import math

import numpy as np
import torch
from network import LEARNING_RATE, WEIGHT_DECAY, dropout_mask, time_network
from stack import INIT_STD, MOMENTUM
from timing import (
    Floats,
    Indices,
    load_rows,
    print_report,
    stage,
    startup_seconds,
    steady_epoch,
    training_parser,
)
from torch import Tensor, nn
from torch.nn import functional
from torch_setup import start_torch

SIDE, RATE, SPARSITY = 5, 0.02, 0.025


def as_images(rows: Floats) -> Tensor:
    side = math.isqrt(rows.shape[1])
    return torch.from_numpy(rows).view(-1, side, side, 1)


def first(images: Tensor) -> Tensor:
    """The view that `conv2d` takes of an array whose channels are last."""
    return images.permute(0, 3, 1, 2)


class ConvolutionalRbm:
    """Arrays are rows by height by width by channels."""

    def __init__(self, images: Tensor, filters: int) -> None:
        self.images, self.generator = images, np.random.Generator(np.random.SFC64(0))
        self.weight = first(INIT_STD * torch.randn(filters, SIDE, SIDE, images.shape[3]))
        self.visible_bias = torch.logit(images[:500].mean((0, 1, 2)), 1e-3)
        self.hidden_bias = torch.full((filters,), math.log(SPARSITY))
        self.parameters = (self.weight, self.visible_bias, self.hidden_bias)
        self.velocities = [torch.zeros_like(each) for each in self.parameters]

    def uniforms(self, like: Tensor) -> Tensor:
        return torch.from_numpy(self.generator.random(like.shape, np.float32))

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


def pretrain(options: argparse.Namespace, library: dict[str, object]) -> None:
    images, startup, stages = as_images(load_rows(options.data)), startup_seconds(options), []
    for number, filters in enumerate(options.layers, 1):
        rbm = ConvolutionalRbm(images, filters)
        before = rbm.error()
        stages.append(stage(steady_epoch(rbm.step, len(images), options), before, rbm.error()))
        images = rbm.pooled() if number < len(options.layers) else images
    print_report(library, startup, stages)


class ConvolutionalNetwork:
    def __init__(self, rows: Floats, labels: Indices, options: argparse.Namespace) -> None:
        self.images, self.labels = as_images(rows), torch.from_numpy(labels)
        self.generator = np.random.Generator(np.random.SFC64(0))
        self.layers = nn.ModuleList(
            nn.Sequential(nn.LazyConv2d(filters, SIDE), nn.MaxPool2d(2), nn.Sigmoid())
            for filters in options.layers
        )
        self.layers.append(nn.Sequential(nn.Flatten(), nn.LazyLinear(500), nn.Sigmoid()))
        self.layers.append(nn.LazyLinear(10))
        self.loss(np.arange(2))  # which settles the sizes
        self.layers.to(memory_format=torch.channels_last)
        self.optimiser = torch.optim.AdamW(
            self.layers.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
        )

    def step(self, batch: Indices) -> None:
        self._cross_entropy(batch, dropout=True).backward()
        self.optimiser.step()
        self.optimiser.zero_grad()

    def loss(self, batch: Indices) -> float:
        return self._cross_entropy(batch, dropout=False).item()

    def _cross_entropy(self, batch: Indices, dropout: bool) -> Tensor:
        chosen = torch.from_numpy(batch)
        units = first(self.images.index_select(0, chosen))
        for layer in self.layers:
            if dropout:
                mask = torch.from_numpy(dropout_mask(self.generator, (units.numel(),)))
                units = units * mask.as_strided(units.shape, units.stride())
            units = layer(units)
        return functional.cross_entropy(units, self.labels[chosen])


if __name__ == "__main__":
    parser = training_parser(__doc__, layers="32,64", batch=128)  # each layer's filters
    parser.add_argument("work", choices=["pretrain", "finetune"])
    options = parser.parse_args()
    library = start_torch(options.threads)
    if options.work == "finetune":
        time_network(ConvolutionalNetwork, options, library)
    else:
        with torch.inference_mode():
            pretrain(options, library)
