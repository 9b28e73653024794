"""The probability of rows under a stack.

A DBN is its top RBM, with each lower RBM's p(v | h) leading down from it. For any distribution q
over the hidden layers,

    log p(v) >= E_q[log p(v | h1) + log p(h1 | h2) + ... - F_top(h)] + entropy(q) - log Z_top,

and the RBMs' own p(h | v) make a good q. For a lone RBM the bound is exact: -F(v) - log Z.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.data.matrices import blocks
from dbncli.data.rows import RowStore, whole
from dbncli.errors import InputError
from dbncli.generative import partition
from dbncli.generative.streams import Stream
from dbncli.model import Model
from dbncli.native import core

# Given a shape, uniform numbers that broadcast to it.
Uniforms = Callable[[tuple[int, ...]], Array]

_FEWEST_DRAWS = 50_000  # from q, over all rows


def bound_with_log_z(
    rbms: list[core.Rbm], v: Floats, uniforms: Uniforms, threads: int
) -> tuple[Array, Floats]:
    """Each row's bound plus log Z, from one draw of q, and the states that the top RBM saw."""
    total = np.zeros(len(v))
    for rbm in rbms[:-1]:
        q = rbm.hidden_means(whole(v), threads)
        h = (uniforms(q.shape) < q).astype(np.float32)
        entropy = -(q * np.log(q + 1e-37) + (1 - q) * np.log(1 - q + 1e-37)).sum(axis=1)
        total += entropy - rbm.reconstruction_errors(whole(h), whole(v), threads)[0]
        v = h
    return total - rbms[-1].free_energy(whole(v), threads), v


def likelihood(
    model: Model, rows: RowStore, seed: int, threads: int, note: Callable[[str], None]
) -> dict[str, Any]:
    """The mean log-likelihood of the complete rows, in nats and in the data's own units."""
    encoding, lone = model.encoding, len(model.stack) == 1
    if lone and encoding.counts:
        raise InputError(
            "A lone layer of word counts has another log Z for each length of document, so "
            "--likelihood needs a second layer above it. `dbn score` works on either."
        )
    complete = np.flatnonzero(~encoding.incomplete(rows))
    if not len(complete):
        raise InputError("--likelihood needs rows with no missing cell, and there are none.")
    rbms = [layer.rbm() for layer in model.stack]
    generator = np.random.default_rng(seed)
    repeats = 1 if lone else min(100, -(-_FEWEST_DRAWS // len(complete)))
    checked = np.resize(generator.permutation(len(complete))[: partition.CHAINS], partition.CHAINS)
    total, binarised, starts = 0.0, False, []
    for step, block in enumerate(blocks(len(complete), max(model.sizes))):
        numbers = complete[block]
        v = core.observe(rbms[0], rows.take(numbers), (seed, Stream.BINARISE, step), threads)
        binarised |= bool(np.abs(v - rows.values(numbers)).max() > 1e-5)
        for _ in range(repeats):
            values, top = bound_with_log_z(
                rbms, v, lambda s: generator.random(s, np.float32), threads
            )
            total += values.sum() / repeats
        total += np.sum(encoding.log_jacobian(rows, numbers) - encoding.surprise(rows, numbers))
        starts.append(top[checked[(checked >= block.start) & (checked < block.stop)] - block.start])
    mean, start = float(total / len(complete)), np.concatenate(starts)

    top_layer = model.stack[-1].with_base_from(start)
    found = partition.checked(top_layer, start, seed, threads, note)
    way = "exact" if found.temperatures is None else "AIS"
    report = {
        "log_likelihood": mean - found.log_z,
        "log_z": found.log_z,
        "log_z_interval": list(found.interval),
        "likelihood_method": way
        if lone
        else f"variational lower bound, log Z by {'enumeration' if way == 'exact' else way}",
        "likelihood_reliable": found.reliable,
        "likelihood_rows": len(complete),
        "binarised_by_sampling": binarised,
    }
    if found.reverse_log_z is None:
        return report
    return report | {
        "reverse_log_z": found.reverse_log_z,
        "reverse_log_likelihood": mean - found.reverse_log_z,
        "effective_sample_size": found.effective_chains,
        "temperatures": found.temperatures,
    }
