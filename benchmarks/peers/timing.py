"""What the peers share: their options, the clock and the JSON report."""

import argparse
import json
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from data_files import Indices
from libraries import DTYPES, NumPy

LAPS, LAP_SECONDS = 4, 0.125

Work = Callable[[], int]  # does a little more of a job, and returns the number of rows done
Stage = dict[str, float]  # one layer's or network's entry in a report


def peer_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="an .npz file")
    parser.add_argument("--threads", type=int, default=1, help="the most threads to use")
    parser.add_argument("--dtype", choices=DTYPES, default="float32", help="of PyTorch's products")
    return parser


def training_parser(description: str | None) -> argparse.ArgumentParser:
    parser = peer_parser(description)
    parser.add_argument("--layers", type=sizes, required=True)
    parser.add_argument("--batch-size", type=int, required=True)
    return parser


def sizes(text: str) -> list[int]:
    return [int(size) for size in text.split(",")]


def thread_counts(most: int) -> list[int]:
    """Small jobs are often faster on fewer threads, so a peer tries each of these."""
    return sorted({1, max(1, most // 2), most}, reverse=True)


def steady_rate(work: Work) -> float:
    """Rows a second in the median lap, after a lap to warm up."""
    _lap_rate(work)
    return statistics.median(_lap_rate(work) for _ in range(LAPS))


def _lap_rate(work: Work) -> float:
    start, rows = time.perf_counter(), 0
    while (seconds := time.perf_counter() - start) < LAP_SECONDS:
        rows += work()
    return rows / seconds


def best_rate(work: Work, library: NumPy, most_threads: int) -> Stage:
    """The steady rate on the best number of threads. Fewer are given a trial lap first."""
    rates: dict[int, float] = {}
    for count in thread_counts(most_threads):
        with library.threads(count):
            if not rates or _lap_rate(work) > max(rates.values()):
                rates[count] = steady_rate(work)
    best = max(rates, key=rates.__getitem__)
    return {"rows_per_second": rates[best], "threads": best}


def time_training(
    step: Callable[[Indices], None],
    error: Callable[[], float],
    rows: int,
    library: NumPy,
    options: argparse.Namespace,
) -> Stage:
    """Time `step` on batches of row numbers. The errors in the result show that the peer learns."""
    batches = _shuffled_batches(rows, options.batch_size)

    def work() -> int:
        step(next(batches))
        return options.batch_size

    before = error()
    stage = best_rate(work, library, options.threads)
    return stage | {"error_before": before, "error_after": error()}


def _shuffled_batches(rows: int, size: int) -> Iterator[Indices]:
    generator = np.random.default_rng(0)
    while True:
        yield from generator.permutation(rows)[: rows - rows % size].reshape(-1, size)


def print_report(library: NumPy, stages: list[Stage]) -> None:
    rate = 1 / sum(1 / stage["rows_per_second"] for stage in stages)
    print(json.dumps(library.describe() | {"rows_per_second": rate, "stages": stages}))
