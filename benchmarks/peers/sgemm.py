"""This machine's best float32 matrix product through NumPy: the ceiling of any dense code."""

import argparse
import json
import timeit

import numpy as np
from libraries import NumPy


def best_gflops(size: int) -> float:
    left, right, out = np.random.default_rng(0).random((3, size, size), dtype=np.float32)
    seconds = min(timeit.repeat(lambda: np.matmul(left, right, out=out), number=1, repeat=5))
    return 2 * size**3 / seconds / 1e9


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    library = NumPy()
    with library.threads(parser.parse_args().threads):
        gflops = max(best_gflops(size) for size in (512, 1024, 2048))
    print(json.dumps(library.describe() | {"gflops": gflops}))
