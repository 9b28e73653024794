"""Made-up data, and ways into the core."""

import csv
import io
import sys
from pathlib import Path

import numpy as np

from dbncli.native import core

DBN = Path(sys.executable).with_name("dbn")
ROOT = Path(__file__).parent.parent
EPSILON = float(np.finfo(np.float32).eps)


def patterns(count, classes=4, side=12, seed=0):
    """Noisy byte images of a few random prototypes, and the prototype of each."""
    rng = np.random.default_rng(seed)
    prototypes = rng.random((classes, side, side)) < 0.3
    labels = rng.integers(classes, size=count)
    on = prototypes[labels] ^ (rng.random((count, side, side)) < 0.1)
    return (on * rng.integers(200, 256, on.shape)).astype(np.uint8), labels


def rows(values):
    return core.Rows(np.ascontiguousarray(values, np.float32), np.arange(len(values)))


def random_parameters(rng, visible, hidden, scale=1.0):
    shapes = [(visible, hidden), visible, hidden]
    return tuple(rng.normal(0, scale, shape).astype(np.float32) for shape in shapes)


def read_csv(content):
    header, *lines = csv.reader(io.StringIO(content.decode(), newline=""))
    return header, lines
