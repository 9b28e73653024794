"""Drawing rows: Gibbs sampling in the top RBM, then one pass down through the others."""

from collections.abc import Iterator

import numpy as np

from dbncli.arrays import Floats
from dbncli.data.matrices import blocks
from dbncli.data.spelling import UNSEEN, places_among
from dbncli.encoding.rows import whole
from dbncli.errors import InputError
from dbncli.generative import partition
from dbncli.generative.stack import Stack
from dbncli.generative.streams import Stream
from dbncli.model.layer import Layer
from dbncli.model.layer_spec import units_of_type
from dbncli.model.model import Model
from dbncli.settings.requests import SWEEPS, SWEEPS_AFTER_CD
from dbncli.system.native import core

_CANDIDATES = 8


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
    sweeps: int | None,
    mean: bool,
    seed: int,
    threads: int,
    label: int | None = None,
) -> Iterator[Floats]:
    """Blocks of visible states, each from a chain of its own, and after them any label units.

    Chains cool from the base-rate model over the first half of their sweeps. Started cold, they
    would stay in whichever modes lie nearest to their start. But CD shapes an RBM only near the
    data, and cooling would find false modes elsewhere, so after CD they start cold and stop sooner.
    """
    *lower, top = model.stack
    classes = top.spec.labels
    top = top if label is None else top.given_label(label)
    rbms = [*(layer.generator().rbm() for layer in lower), top.rbm()]
    cold = model.top_method == "cd"
    sweeps = sweeps or (SWEEPS_AFTER_CD if cold else SWEEPS)
    cooling = np.empty(0) if cold else partition.schedule(sweeps // 2 + 1)[1:]
    betas = np.concatenate([cooling, np.ones(sweeps - len(cooling))])
    words = units_of_type(model.encoding.unit_groups(), "counts")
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
        if cold:
            start = _cold_starts(model.stack[-1], label, start, key[0], threads)
        chains = core.Chains(rbms[-1], top.base(), whole(start), cold, key)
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
            if index == len(lower) and top.spec.labels:
                states, labels = np.ascontiguousarray(states[:, :-classes]), states[:, -classes:]
        yield np.hstack([states, labels], dtype=np.float32)


def _cold_starts(top: Layer, label: int | None, blank: Floats, seed: int, threads: int) -> Floats:
    """Samples of the base-rate model. A cold chain stays in the first mode that it finds, so for a
    label several are tried for a few sweeps, and the one that suits the label best is taken."""
    given = top if label is None else top.given_label(label)
    rbm, tries = given.rbm(), 1 if label is None else _CANDIDATES
    hot = core.Chains(
        rbm, given.base(), whole(np.tile(blank, (tries, 1))), 0, (seed, Stream.COLD_START, 0)
    )
    hot.follow([0], threads)
    if label is None:
        return hot.visible()
    chains = core.Chains(rbm, given.base(), whole(hot.visible()), 1, (seed, Stream.COLD_START, 2))
    chains.follow([1] * 10, threads)
    states = chains.visible()
    fits = Stack((), (), top.rbm(), top.spec.labels).class_probabilities(states, threads)[:, label]
    best = fits.reshape(tries, -1).argmax(axis=0)
    return np.asarray(states[best * len(blank) + np.arange(len(blank))])
