"""Gibbs sampling and AIS on a binary RBM, in sweeps of one chain a second.

The peers are in-place float32 loops with the same cheap joint weights as dbn's. `dbn` here is its
core, called as `dbn sample` and `dbn evaluate --likelihood` call it.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits
from timing import Floats

CHAINS = 128
Run = Callable[[list[float]], None]  # one sweep at each beta


def array_loop(
    library: str, weight: Floats, a: Floats, b: Floats, base: Floats, threads: int
) -> Run:
    xp, wrap = np, np.asarray

    def sigmoid(x: Floats) -> None:
        np.reciprocal(np.add(np.exp(np.negative(x, out=x), out=x), 1, out=x), out=x)

    if library == "torch":
        import torch

        torch.set_num_threads(threads)
        xp, wrap, sigmoid = torch, torch.from_numpy, torch.sigmoid_
    generator = np.random.Generator(np.random.SFC64(0))
    noises = [np.empty((CHAINS, units), np.float32) for units in weight.shape]
    v, h, x, u, t = (wrap(np.zeros_like(noises[i])) for i in (0, 1, 1, 0, 1))
    weight, b, shift, base, *noise = map(wrap, (weight, b, a - base, base, *noises))
    log_weights = wrap(np.zeros(CHAINS))

    def sample(inputs: Floats, layer: int, out: Floats) -> None:
        sigmoid(inputs)
        generator.random(dtype=np.float32, out=noises[layer])
        (np.less if xp is np else xp.lt)(noise[layer], inputs, out=out)

    def run(betas: list[float]) -> None:
        for before, beta in zip([betas[0], *betas], betas, strict=False):
            if beta != before:
                log_weights[:] += (beta - before) * (v @ shift + xp.einsum("ij,ij->i", h, x))
            xp.matmul(h, weight.T, out=u)
            if beta != 1:
                xp.multiply(u, beta, out=u)
            sample(xp.add(u, base + beta * shift, out=u), 0, v)
            xp.add(xp.matmul(v, weight, out=x), b, out=x)
            sample(xp.multiply(x, beta, out=t), 1, h)

    return run


def core_loop(weight: Floats, a: Floats, b: Floats, base: Floats, threads: int) -> Run:
    from dbncli.encoding.rows import whole
    from dbncli.system.native import core

    start = whole(np.zeros((CHAINS, len(a)), np.float32))
    chains = core.Chains(core.Rbm(weight, a, b), base, start, 0, (0, 0, 0))
    return lambda betas: chains.follow(betas, threads)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("library", choices=["dbn", "numpy", "torch"])
    parser.add_argument("work", choices=["gibbs", "ais"])
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    model = np.load(options.model)
    arrays = [
        model[f"layer0.{name}"] for name in ("weight", "visible_bias", "hidden_bias", "base_bias")
    ]
    if options.library == "dbn":
        run = core_loop(*arrays, options.threads)
    else:
        run = array_loop(options.library, *arrays, options.threads)
    # The betas of an anneal are spaced as dbn spaces them.
    betas = [1.0] * 300 if options.work == "gibbs" else (1 - np.linspace(1, 0, 300) ** 1.5).tolist()
    seconds = []
    with (
        threadpool_limits(options.threads if options.library == "numpy" else None, "blas"),
        np.errstate(over="ignore"),
    ):
        for _ in range(5):
            start = time.perf_counter()
            run(betas)
            seconds.append(time.perf_counter() - start)
    print(json.dumps({"rows_per_second": CHAINS * len(betas) / statistics.median(seconds[1:])}))


if __name__ == "__main__":
    main()
