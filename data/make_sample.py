"""Cut train.npz and test.npz from Debian's dataset-fashion-mnist package.

Usage: python data/make_sample.py [FOLDER_OF_IDX_FILES]
"""

import sys
from pathlib import Path

import numpy as np
from dbncli.data.read import read_dataset

PARTS = {"train": ("train", 600), "test": ("t10k", 100)}  # source files, and images of each class


def main(folder: str = "/usr/share/datasets/fashion-mnist") -> None:
    for name, (prefix, per_class) in PARTS.items():
        data = read_dataset(
            f"{folder}/{prefix}-images-idx3-ubyte.gz", f"{folder}/{prefix}-labels-idx1-ubyte.gz"
        )
        firsts = [np.flatnonzero(data.labels == label)[:per_class] for label in range(10)]
        rows = np.sort(np.concatenate(firsts))
        path = Path(__file__).with_name(f"{name}.npz")
        np.savez_compressed(path, X=data.values[rows], y=data.labels[rows].astype(np.uint8))


if __name__ == "__main__":
    main(*sys.argv[1:])
