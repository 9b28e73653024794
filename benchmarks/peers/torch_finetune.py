"""Backpropagation in PyTorch with fused AdamW, in float32 or under bfloat16 autocast.

NumPy draws the dropout masks, three times as fast as `torch.nn.Dropout` does on a CPU.
"""

import argparse
from itertools import pairwise

import numpy as np
import torch
from network import LEARNING_RATE, WEIGHT_DECAY, dropout_mask, network_parser, time_network
from timing import Floats, Indices
from torch_setup import start_torch


class TorchNetwork:
    def __init__(self, rows: Floats, labels: Indices, options: argparse.Namespace) -> None:
        self.rows, self.labels = torch.from_numpy(rows), torch.from_numpy(labels)
        self.autocast = options.dtype == "bfloat16"
        self.generator = np.random.Generator(np.random.SFC64(0))
        self.layers = torch.nn.ModuleList(
            torch.nn.Linear(inputs, outputs) for inputs, outputs in pairwise(options.layers)
        )
        self.optimiser = torch.optim.AdamW(
            self.layers.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
        )

    def step(self, batch: Indices) -> None:
        with torch.autocast("cpu", torch.bfloat16, enabled=self.autocast):
            loss = self._cross_entropy(batch, dropout=True)
        loss.backward()
        self.optimiser.step()
        self.optimiser.zero_grad()

    def loss(self, batch: Indices) -> float:
        return self._cross_entropy(batch, dropout=False).item()

    def _cross_entropy(self, batch: Indices, dropout: bool) -> torch.Tensor:
        chosen = torch.from_numpy(batch)
        units = self.rows.index_select(0, chosen)
        for layer in self.layers:
            if dropout:
                mask = dropout_mask(self.generator, units.shape)
                units = units * torch.from_numpy(mask).to(units.dtype)
            units = layer(units)
            if layer is not self.layers[-1]:
                units.sigmoid_()
        return torch.nn.functional.cross_entropy(units, self.labels[chosen])


if __name__ == "__main__":
    parser = network_parser(__doc__)
    parser.add_argument("--dtype", choices=["float32", "bfloat16"], default="float32")
    options = parser.parse_args()
    library = start_torch(options.threads)
    time_network(TorchNetwork, options, library)
