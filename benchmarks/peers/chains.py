"""Gibbs sampling and AIS in the first RBM of a model, in sweeps of one chain a second.

The peers are in-place loops with the same cheap joint weights as dbn's. `dbn` here is its core,
called as `dbn sample` and `dbn evaluate --likelihood` call it.
"""

import importlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from data_files import VISIBLE_TYPES, Encoded, Floats, load
from libraries import NumPy, PyTorch
from timing import best_rate, peer_parser, print_report, steady_rate
from units import Binary, visible_units

CHAINS, SWEEPS = 128, 50
Follow = Callable[[list[float]], None]  # one sweep at each beta


@dataclass(frozen=True)
class Rbm:
    weight: Floats
    visible_bias: Floats
    hidden_bias: Floats
    base_bias: Floats


def load_rbm(path: Path) -> Rbm:
    with np.load(path) as arrays:
        return Rbm(*(arrays[f"layer0.{name}"] for name in Rbm.__annotations__))


class ArrayChains:
    """At each beta the energy is the base model's less beta times the coupling,
    v.(visible_bias - base_bias) + h.hidden_bias + v W h."""

    def __init__(self, library: NumPy, rbm: Rbm, start: Encoded) -> None:
        self.xp = xp = library.xp
        self.visible_units = visible_units(library, start.kind, start.group_size)
        self.visible_units.observe(xp.asarray(start.rows))
        self.hidden_units = Binary(library)
        self.weight, self.base, self.shift, hidden_bias, self.visible = (
            xp.asarray(each, dtype=library.dtype, copy=True)
            for each in (
                rbm.weight,
                rbm.base_bias,
                rbm.visible_bias - rbm.base_bias,
                rbm.hidden_bias,
                start.rows,
            )
        )
        self.hidden_bias = self.visible_units.hidden_bias(hidden_bias)
        self.hidden_inputs = self.visible @ self.weight + self.hidden_bias
        self.hidden = xp.zeros_like(self.hidden_inputs)
        self.log_weights = xp.zeros(len(start.rows), dtype=xp.float64)

    def follow(self, betas: list[float]) -> None:
        for before, beta in zip([betas[0], *betas], betas, strict=False):
            if beta != before:
                coupling = self.visible @ self.shift + (self.hidden * self.hidden_inputs).sum(1)
                self.log_weights += (beta - before) * coupling
            self._sweep(beta)

    def _sweep(self, beta: float) -> None:
        if beta != 1:
            self.hidden *= beta  # which is cheaper than scaling the visible units' inputs
        self.xp.matmul(self.hidden, self.weight.T, out=self.visible)
        self.visible += self.base + beta * self.shift
        self.visible_units.sample(self.visible)
        self.xp.matmul(self.visible, self.weight, out=self.hidden_inputs)
        self.hidden_inputs += self.hidden_bias
        self.hidden_units.sample(self.xp.multiply(self.hidden_inputs, beta, out=self.hidden))


def core_chains(rbm: Rbm, start: Encoded, threads: int) -> Follow:
    """This relies only on what every version of dbn has, so that any can be the baseline."""
    importlib.import_module("dbncli.api")  # which loads the core with the settings that it needs
    core = importlib.import_module("dbncli._core")
    (chains_class,) = (each for each in vars(core).values() if hasattr(each, "follow"))
    groups = [(start.kind, start.group_size)] * (len(rbm.weight) // start.group_size)
    units = [] if start.kind == "binary" else groups
    model = core.Rbm(rbm.weight, rbm.visible_bias, rbm.hidden_bias, units=units)
    rows = core.Rows(start.rows, np.arange(len(start.rows)))
    chains = chains_class(model, rbm.base_bias, rows, 0, (0, 0, 0))
    return lambda betas: chains.follow(betas, threads)


def main() -> None:
    parser = peer_parser(__doc__)
    parser.add_argument("model", type=Path, help="pretrained on the data")
    parser.add_argument("work", choices=["gibbs", "ais"])
    parser.add_argument("library", choices=["dbn", "numpy", "torch"])
    parser.add_argument("--visible", choices=VISIBLE_TYPES, default="binary")
    options = parser.parse_args()
    rbm, data = load_rbm(options.model), load(options.data, options.visible)
    start = Encoded(data.rows[:CHAINS], data.kind, data.group_size)
    annealing = (1 - np.linspace(1, 0, SWEEPS) ** 1.5).tolist()  # spaced as dbn spaces them
    betas = annealing if options.work == "ais" else [1.0] * SWEEPS

    def work() -> int:
        follow(betas)
        return CHAINS * SWEEPS

    if options.library == "dbn":
        follow = core_chains(rbm, start, options.threads)
        print(json.dumps({"rows_per_second": steady_rate(work)}))
    else:
        library = NumPy() if options.library == "numpy" else PyTorch(options.dtype)
        follow = ArrayChains(library, rbm, start).follow
        print_report(library, [best_rate(work, library, options.threads)])


if __name__ == "__main__":
    main()
