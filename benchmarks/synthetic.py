"""Write random binary rows to an .npz.

This is a script because a child's peak memory starts from its parent's, which must stay small.
"""

import argparse

import numpy as np

BLOCK_ROWS = 10_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("rows", type=int)
    parser.add_argument("columns", type=int)
    parser.add_argument("density", type=float, help="the share of ones")
    options = parser.parse_args()

    generator = np.random.default_rng(0)
    rows = np.empty((options.rows, options.columns), np.uint8)
    for start in range(0, len(rows), BLOCK_ROWS):
        block = rows[start : start + BLOCK_ROWS]
        block[:] = generator.random(block.shape, dtype=np.float32) < options.density
    rows[0], rows[1] = 0, 1  # every column has both values, even at density 1
    np.savez(options.path, X=rows)


if __name__ == "__main__":
    main()
