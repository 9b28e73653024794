"""What the training peers share: their options, their data, the clock and the JSON report."""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_info, threadpool_limits

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]

# A dense loop takes the same time on any row, so a part of the data gives the rate of the whole.
MAX_ROWS = 20_000


@dataclass(frozen=True)
class Epoch:
    rows: int
    seconds: float


def training_parser(description: str | None, layers: str, batch: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help=".npz with bytes in X and any labels in y")
    parser.add_argument("--layers", type=_sizes, default=layers)
    parser.add_argument("--batch-size", type=int, default=batch)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--epochs", type=int, default=6, help="the first is a warm-up")
    parser.add_argument("--epoch-seconds", type=float, default=0.35, help="cuts an epoch short")
    parser.add_argument("--launched-at", type=float, help="Unix time from which start-up counts")
    return parser


def _sizes(text: str) -> list[int]:
    return [int(size) for size in text.split(",")]


def load_rows(path: Path) -> Floats:
    """The first rows of X, flattened and scaled to 0..1."""
    with np.load(path) as arrays:
        raw = arrays["X"][:MAX_ROWS]
    rows = raw.reshape(len(raw), -1).astype(np.float32)
    rows /= rows.max()
    return rows


def load_labels(path: Path) -> Indices:
    with np.load(path) as arrays:
        return arrays["y"][:MAX_ROWS].astype(np.int64)


def steady_epoch(step: Callable[[Indices], None], rows: int, options: argparse.Namespace) -> Epoch:
    """Call `step` on shuffled batches of row numbers; return the median epoch after the first.

    An epoch ends early at its time limit. Emulated bfloat16 can overrun that limit with a single
    batch, so the epochs also stop once their total is spent and one steady epoch is done.
    """
    generator = np.random.default_rng(0)
    size = options.batch_size
    epochs: list[Epoch] = []
    with threadpool_limits(options.threads, user_api="blas"):
        for _ in range(max(options.epochs, 2)):
            batches = generator.permutation(rows)[: rows - rows % size].reshape(-1, size)
            epochs.append(_timed_epoch(step, batches, options.epoch_seconds))
            spent = sum(epoch.seconds for epoch in epochs)
            if len(epochs) > 1 and spent > options.epochs * options.epoch_seconds:
                break
    steady = epochs[1:]
    typical_rows = statistics.median_low(epoch.rows for epoch in steady)
    seconds_per_row = statistics.median(epoch.seconds / epoch.rows for epoch in steady)
    return Epoch(typical_rows, typical_rows * seconds_per_row)


def _timed_epoch(step: Callable[[Indices], None], batches: Indices, limit: float) -> Epoch:
    start = time.perf_counter()
    rows = 0
    for batch in batches:
        step(batch)
        rows += len(batch)
        if time.perf_counter() - start > limit:
            break
    return Epoch(rows, time.perf_counter() - start)


def openblas_kernel() -> str | None:
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    return ", ".join(sorted(kernels)) or None


def stage(epoch: Epoch, error_before: float, error_after: float) -> dict[str, float]:
    """One layer's or network's entry in the report. The errors show that the peer learns."""
    return {
        "rows": epoch.rows,
        "seconds": epoch.seconds,
        "error_before": error_before,
        "error_after": error_after,
    }


def startup_seconds(options: argparse.Namespace) -> float | None:
    return time.time() - options.launched_at if options.launched_at else None


def print_report(
    library: dict[str, Any], startup: float | None, stages: list[dict[str, float]]
) -> None:
    rate = 1 / sum(entry["seconds"] / entry["rows"] for entry in stages)
    results = {"startup_seconds": startup, "rows_per_second": rate, "stages": stages}
    print(json.dumps(library | results))
