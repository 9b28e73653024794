"""The rows of a data file, encoded as dbn encodes them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]

# A dense loop takes the same time on any row, so a part of the data gives the rate of the whole.
MAX_ROWS = 20_000
VISIBLE_TYPES = ("binary", "gaussian", "categorical", "counts")


@dataclass(frozen=True)
class Encoded:
    rows: Floats
    kind: str = "binary"  # the type of unit, as a model file names it
    group_size: int = 1


def load(path: Path, visible: str = "binary") -> Encoded:
    """The first rows of X, or of a sparse matrix of counts. `visible` is dbn's option."""
    if visible == "counts":
        from scipy.sparse import load_npz

        counts = load_npz(path)[:MAX_ROWS].astype(np.float32)
        counts.data = np.rint(np.log1p(counts.data))
        return Encoded(counts.toarray(), "counts", counts.shape[1])
    with np.load(path) as arrays:
        raw = arrays["X"][:MAX_ROWS]
    if visible == "categorical":
        size = int(raw.max()) + 1
        return Encoded(np.eye(size, dtype=np.float32)[raw].reshape(len(raw), -1), "softmax", size)
    rows = raw.reshape(len(raw), -1).astype(np.float32)
    rows /= rows.max()
    if visible == "gaussian":
        rows = (rows - rows.mean(axis=0)) / (rows.std(axis=0) + 0.01)
    return Encoded(rows, visible)


def load_labels(path: Path) -> Indices:
    with np.load(path) as arrays:
        return arrays["y"][:MAX_ROWS].astype(np.int64)
