"""How dbn's time and memory change with threads, neighbours, rows, weights and input density.

DATA_FOLDER holds mnist-train.npz, with bytes in X and labels in y.
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import machine
from dbn_runs import STACK, Pretraining, Training, dbn, finetune, pretrain, pretrained_stack
from processes import median_seconds, run, train_peer
from tables import at_least, at_most, print_facts, print_table, rate
from turns import add_rounds_option, median_ratio

MNIST_DENSITY = 0.13
LEVEL = 1.1  # "no slower", allowing for the noise between two runs
COMPARISON = ["Work", "Measured", "Against", "Ratio", "Target"]

Rows = Iterator[list[object]]


@dataclass(frozen=True)
class Bench:
    mnist: Path
    scratch: Path
    cores: int
    rounds: int

    def synthetic(self, rows: int, layers: str, density: float = MNIST_DENSITY) -> Pretraining:
        """A job on random binary rows."""
        columns = layers.split(",")[0]
        path = self.scratch / f"{rows}x{columns}-{density}.npz"
        if not path.exists():
            script = Path(__file__).with_name("synthetic.py")
            run([sys.executable, script, path, rows, columns, density])
        return Pretraining(path, layers)

    def wide(self) -> Pretraining:
        return self.synthetic(4_000, "4096,4096")


def comparison(work: str, measured: float, against: float, unit: str, limit: float) -> list[object]:
    ratio = measured / against
    figures = [f"{value:.3g} {unit}" for value in (measured, against)]
    return [work, *figures, f"{ratio:.2f}", at_most(ratio, limit)]


def threads(bench: Bench) -> Rows:
    model = pretrained_stack(bench.mnist, bench.scratch)
    jobs: dict[str, Callable[[int], Training]] = {
        "MNIST 784,500, batch 100": lambda count: pretrain(Pretraining(bench.mnist), count),
        "4096,4096, batch 100": lambda count: pretrain(bench.wide(), count, epochs=3),
        f"Fine-tuning {STACK}": lambda count: finetune(model, bench.mnist, count, epochs=2),
    }
    counts = sorted({2**power for power in range(bench.cores.bit_length())} | {bench.cores})
    for work, train in jobs.items():
        rounds = [
            {count: train(count).rows_per_second for count in counts} for _ in range(bench.rounds)
        ]
        rates = {count: [each[count] for each in rounds] for count in counts}
        for count in counts:
            gain = median_ratio(rates[count], rates[1])
            target = at_least(gain, 1.7) if count == 2 else ""
            yield [work, count, rate(statistics.median(rates[count])), f"{gain:.2f}", target]


def small_table(bench: Bench) -> Rows:
    job = bench.synthetic(2_000, "20,20", density=0.5)
    default, one = (1e6 / pretrain(job, count, epochs=50).rows_per_second for count in (None, 1))
    yield comparison("2,000 by 20: default threads against one", default, one, "µs a row", LEVEL)


def two_jobs(bench: Bench) -> Rows:
    def seconds() -> float:  # enough epochs that start-up is a small part
        return pretrain(Pretraining(bench.mnist), threads=None, epochs=15).total_seconds

    alone = seconds()
    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(seconds) for _ in range(2)]
    together = max(job.result() for job in jobs)
    yield comparison("Two jobs together against one alone", together, alone, "s", 2.5)


def startup(_: Bench) -> Rows:
    ours = median_seconds(dbn("--help"), repeats=5)
    theirs = median_seconds([sys.executable, "-c", "import sklearn"], repeats=5)
    yield comparison("`dbn --help` against `import sklearn`", ours, theirs, "s", 0.2)


def memory(bench: Bench) -> Rows:
    peak = pretrain(Pretraining(bench.mnist, STACK), threads=None, epochs=2).peak_megabytes
    yield [f"Pretraining {STACK} on MNIST", f"{peak:.0f}", at_most(peak, 400)]


def more_rows(bench: Bench) -> Rows:
    jobs = [bench.synthetic(rows, "784,500") for rows in (600_000, 60_000)]
    many, few = (1e6 / pretrain(job, bench.cores, epochs=4).rows_per_second for job in jobs)
    yield comparison("600,000 rows against 60,000", many, few, "µs a row", LEVEL)


def more_weights(bench: Bench) -> Rows:
    def picoseconds(job: Pretraining, weights: int) -> float:
        return 1e12 / pretrain(job, bench.cores, epochs=4).rows_per_second / weights

    wide = picoseconds(bench.wide(), 4096 * 4096)
    narrow = picoseconds(bench.synthetic(60_000, "784,500"), 784 * 500)
    yield comparison("4096,4096 against 784,500", wide, narrow, "ps a weight and row", 3)


def densities(bench: Bench) -> Rows:
    for density in (0.05, 0.15, 0.3, 0.5, 0.75, 1.0):
        job = bench.synthetic(20_000, "784,500", density)
        ours = pretrain(job, bench.cores).rows_per_second
        theirs = train_peer("numpy_rbm.py", job.arguments(), bench.cores)["rows_per_second"]
        ratio = ours / theirs
        yield [density, rate(ours), rate(theirs), f"{ratio:.2f}", at_least(ratio, 1)]


SECTIONS: dict[str, tuple[str, list[str], Callable[[Bench], Rows]]] = {
    "threads": ("Threads", ["Work", "Threads", "Rows a second", "Gain", "Target"], threads),
    "small": ("A small table", COMPARISON, small_table),
    "sharing": ("Sharing the cores", COMPARISON, two_jobs),
    "startup": ("Start-up", COMPARISON, startup),
    "memory": ("Peak memory", ["Work", "MB", "Target"], memory),
    "rows": ("More rows", COMPARISON, more_rows),
    "weights": ("More weights, at equal density", COMPARISON, more_weights),
    "density": (
        "Input density: rows a second at 784,500",
        ["Density", "dbn", "NumPy", "Ratio", "Target"],
        densities,
    ),
}


def main() -> None:
    names = list(SECTIONS)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DATA_FOLDER")
    parser.add_argument(
        "--only", nargs="+", choices=names, default=names, metavar="SECTION", help=", ".join(names)
    )
    add_rounds_option(parser)
    options = parser.parse_args()
    mnist = options.folder / "mnist-train.npz"
    if not mnist.exists():
        parser.error(f"there is no {mnist}")

    print_facts(machine.describe())
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(mnist, Path(scratch), machine.available_cores(), options.rounds)
        for name in options.only:
            title, columns, measure = SECTIONS[name]
            print_table(title, columns, measure(bench))


if __name__ == "__main__":
    main()
