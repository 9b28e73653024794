"""Backpropagation in PyTorch with dropout and fused AdamW, in float32 or under bfloat16 autocast.

`--layers` gives the dense hidden layers. Convolutions have ordinary max-pooling, which costs
PyTorch less than the probabilistic kind.
"""

import argparse

import numpy as np
import torch
from data_files import Indices, load, load_labels
from libraries import PyTorch
from timing import print_report, sizes, time_training, training_parser
from torch import Tensor, nn
from torch.nn import functional
from torch_conv import SIDE, as_images, first

LEARNING_RATE = 1e-3
WEIGHT_DECAY = 1e-2
DROPOUT = 0.2  # on the inputs and on every sigmoid layer


class Dropout(nn.Module):
    """Masks come from 16 of NumPy's random bits a unit, many times as fast as `nn.Dropout`'s."""

    def __init__(self, library: PyTorch) -> None:
        super().__init__()
        self.random_words = library.generator.bit_generator.random_raw

    def forward(self, units: Tensor) -> Tensor:
        if not self.training:
            return units
        draws = self.random_words(units.numel() // 4 + 1).view(np.uint16)
        kept = (draws >= round(DROPOUT * 2**16)).view(np.uint8)
        mask = torch.from_numpy(kept).to(units.dtype).mul_(1 / (1 - DROPOUT))
        return units * mask.as_strided(units.shape, units.stride())


class Sigmoid(nn.Module):
    def forward(self, inputs: Tensor) -> Tensor:
        return inputs.sigmoid_()


class Network:
    def __init__(self, library: PyTorch, options: argparse.Namespace) -> None:
        self.library, self.autoencode = library, options.task == "autoencode"
        rows = load(options.data).rows
        inputs = as_images(rows) if options.filters else torch.from_numpy(rows)
        self.inputs = inputs.to(library.dtype)
        self.labels = torch.from_numpy(load_labels(options.data))
        self.layers = nn.Sequential(Dropout(library))
        for filters in options.filters:
            self.layers.extend([nn.LazyConv2d(filters, SIDE), nn.MaxPool2d(2), Sigmoid()])
            self.layers.append(Dropout(library))
        self.layers.append(nn.Flatten())
        if self.autoencode:
            *encoder, code = options.layers
            self._add_dense(encoder, code)
            self._add_dense(encoder[::-1], rows.shape[1])
        else:
            self._add_dense(options.layers, int(self.labels.max()) + 1)
        self.error()  # which settles the sizes
        self.layers.to(memory_format=torch.channels_last)
        self.optimiser = torch.optim.AdamW(
            self.layers.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
        )

    def _add_dense(self, sigmoid_layers: list[int], linear_units: int) -> None:
        for units in sigmoid_layers:
            self.layers.extend([nn.LazyLinear(units), Sigmoid(), Dropout(self.library)])
        self.layers.append(nn.LazyLinear(linear_units))

    def step(self, batch: Indices) -> None:
        self._cross_entropy(torch.from_numpy(batch)).backward()
        self.optimiser.step()
        self.optimiser.zero_grad()

    def error(self) -> float:
        """The loss on the first rows, without dropout."""
        self.layers.eval()
        loss = self._cross_entropy(torch.arange(128)).item()
        self.layers.train()
        return loss

    def _cross_entropy(self, batch: Tensor) -> Tensor:
        inputs = self.inputs.index_select(0, batch)
        with torch.autocast("cpu", torch.bfloat16, enabled=inputs.dtype == torch.bfloat16):
            outputs = self.layers(first(inputs) if inputs.ndim == 4 else inputs)
            if self.autoencode:
                return functional.binary_cross_entropy_with_logits(outputs, inputs)
            return functional.cross_entropy(outputs, self.labels[batch])


if __name__ == "__main__":
    parser = training_parser(__doc__)
    parser.add_argument("--filters", type=sizes, default=[], help="of each convolutional layer")
    parser.add_argument("--task", choices=["classify", "autoencode"], default="classify")
    options = parser.parse_args()
    library = PyTorch(options.dtype)
    network = Network(library, options)
    stage = time_training(network.step, network.error, len(network.inputs), library, options)
    print_report(library, [stage])
