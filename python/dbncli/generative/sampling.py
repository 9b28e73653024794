"""Drawing rows: Gibbs sampling in the top RBM, then one pass down through the others."""

from collections.abc import Iterator

import numpy as np

from dbncli.arrays import Floats
from dbncli.data.matrices import blocks
from dbncli.data.rows import whole
from dbncli.generative import partition
from dbncli.generative.streams import Stream
from dbncli.model import Model, units_of_type
from dbncli.native import core


def sample_units(
    model: Model, count: int, sweeps: int, mean: bool, seed: int, threads: int
) -> Iterator[Floats]:
    """Blocks of visible states, each from a chain of its own.

    Chains cool from the base-rate model over the first half of their sweeps. Started cold, they
    would stay in whichever modes lie nearest to their start.
    """
    rbms, top = [layer.rbm() for layer in model.stack], model.stack[-1]
    betas = np.concatenate([partition.schedule(sweeps // 2 + 1)[1:], np.ones(sweeps - sweeps // 2)])
    words = units_of_type(model.encoding.runs(), "counts")
    generator = np.random.default_rng(seed)
    for number, block in enumerate(blocks(count, 4 * max(model.sizes))):
        rows = block.stop - block.start
        lengths = generator.choice(
            model.encoding.counts.lengths if model.encoding.counts else [1.0], rows
        )
        start = np.zeros((rows, len(top.visible_bias)), np.float32)
        if len(rbms) == 1:
            start[:, words.argmax()] = lengths * words.any()
        key = (int(generator.integers(2**32)), Stream.SAMPLE, 0)
        chains = core.Annealing(rbms[-1], top.base(), whole(start), 0, key)
        partition.follow(chains, betas[:-1], rows * top.weight.size, threads)
        states = chains.hidden()
        for index in reversed(range(len(rbms))):
            if index == 0 and mean:
                states = rbms[0].visible_means(whole(states), threads)
                states[:, words] *= lengths[:, None]
            else:
                down = (seed, Stream.DOWNWARD + index, number)
                states = core.sample_visible(rbms[index], whole(states), lengths, down, threads)
        yield states
