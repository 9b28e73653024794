"""Drawing rows: Gibbs sampling in the top RBM, then one pass down through the others."""

from collections.abc import Iterator

import numpy as np

from dbncli.arrays import Floats
from dbncli.data.matrices import blocks
from dbncli.data.rows import whole
from dbncli.encoding.category import UNSEEN, places_among
from dbncli.errors import InputError
from dbncli.generative import partition
from dbncli.generative.streams import Stream
from dbncli.layer import units_of_type
from dbncli.model import Model
from dbncli.native import core


def class_number(model: Model, label: str) -> int:
    if model.labels is None:
        raise InputError("--label needs a model that was pretrained with --joint-labels.")
    classes = list(map(str, model.labels.task.classes))
    if (number := int(places_among([label], classes)[0])) == UNSEEN:
        raise InputError(f"--label {label}: the classes are {', '.join(classes[:50])}.")
    return number


def sample_units(
    model: Model,
    count: int,
    sweeps: int,
    mean: bool,
    seed: int,
    threads: int,
    label: int | None = None,
) -> Iterator[Floats]:
    """Blocks of visible states, each from a chain of its own, and after them any label units.

    Chains cool from the base-rate model over the first half of their sweeps. Started cold, they
    would stay in whichever modes lie nearest to their start.
    """
    *lower, top = model.stack
    classes = top.form.labels
    top = top if label is None else top.given_label(label)
    rbms = [*(layer.generator().rbm() for layer in lower), top.rbm()]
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
        labels = np.tile(np.arange(classes, dtype=np.float32) == label, (rows, 1))
        for index in reversed(range(len(rbms))):
            if index == 0 and mean:
                states = rbms[0].visible_means(whole(states), threads)
                states[:, np.flatnonzero(words)] *= lengths[:, None]
            else:
                down = (seed, Stream.DOWNWARD + index, number)
                states = core.sample_visible(rbms[index], whole(states), lengths, down, threads)
            if index == len(lower) and top.form.labels:
                states, labels = np.ascontiguousarray(states[:, :-classes]), states[:, -classes:]
        yield np.hstack([states, labels], dtype=np.float32)
