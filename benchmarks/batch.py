"""Data beyond --memory, and MPI ranks. It needs `mpiexec`, and 10 GB for temporary files.

DATA_FOLDER holds mnist-train.npz, with bytes in X and labels in y.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import machine
from dbn_runs import STACK, Pretraining, dbn, pretrained_stack, timed
from tables import at_least, at_most, print_facts, print_table, rate

ROWS = 3_000_000


def beyond_memory(mnist: Path, scratch: Path) -> Iterator[list[object]]:
    images, path = np.load(mnist)["X"].reshape(-1, 784), scratch / "many.npy"
    many = np.lib.format.open_memmap(path, "w+", np.uint8, (ROWS, 784))
    many.reshape(-1, *images.shape)[:] = images
    many.flush()
    line = dbn("pretrain", *Pretraining(path, "784,500,500").arguments())
    held, mapped = (timed([*line, *more], None, 2) for more in (["--memory", "8G"], []))
    ratio = held.total_seconds / mapped.total_seconds
    for title, each in (("`--memory 8G`", held), ("The default", mapped)):
        figures = [rate(each.rows_per_second), f"{each.total_seconds:.0f}"]
        verdict = f"{at_most(each.anonymous_megabytes, 1000)}; {ratio:.2f}, {at_least(ratio, 0.7)}"
        yield [title, *figures, f"{each.anonymous_megabytes:.0f}", verdict * (each is mapped)]


def ranks(mnist: Path, scratch: Path) -> Iterator[list[object]]:
    model = pretrained_stack(mnist, scratch)
    for batch in (1000, 100):
        lines = {
            "784,500": dbn("pretrain", mnist, "--layers", "784,500", "--method", "cd"),
            f"Fine-tuning {STACK}": dbn("finetune", model, mnist, "--consistency", 0),
        }
        for work, line in lines.items():
            turns = [
                [
                    timed(
                        ["mpiexec", "-n", n, *line, "--mpi", "--batch-size", batch], 1, epochs
                    ).rows_per_second
                    for n in (1, 2)
                ]
                for epochs in ([3] if "finetune" in line else [8] * 5)
            ]
            one, two = np.median(turns, axis=0)
            target = at_least(two / one, 1.6) if batch == 1000 else ""
            yield [work, batch, rate(one), rate(two), f"{two / one:.2f}", target]


SECTIONS = {
    "memory": (
        f"{ROWS:,} rows through 784,500,500",
        ["Memory", "Rows a second", "Whole command (s)", "Anonymous MB", "Memory; speed ratio"],
        beyond_memory,
    ),
    "ranks": (
        "Ranks of one thread: rows a second",
        ["Work", "Batch", "One", "Two", "Gain", "Target"],
        ranks,
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    options = parser.parse_args()
    print_facts(machine.describe())
    with tempfile.TemporaryDirectory() as scratch:
        for title, columns, measure in map(SECTIONS.__getitem__, options.only):
            print_table(title, columns, measure(options.folder / "mnist-train.npz", Path(scratch)))


if __name__ == "__main__":
    main()
