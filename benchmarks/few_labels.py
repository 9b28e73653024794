"""Default settings with few labels and many unlabelled rows, beside other tools on the same rows.

DATA_FOLDER holds images/ with mnist-train.npz, mnist-test.npz, fashion-train.npz and
fashion-test.npz; text/ with 20ng.train.svm.gz and 20ng.test.svm.gz; and suite/, as for suite.py.
"""

import argparse
import functools
import json
import statistics
import tempfile
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import few_label_peers as peers
import machine
from dbn_runs import STACK, dbn
from labelled_data import Source, images, newsgroups, table
from processes import run
from suite import listed_tasks
from table_runs import LAYERS
from tables import at_most, print_facts, print_table

CONTESTANTS = ("dbn", "scratch", "frozen", *peers.PEERS)
DENSE = ("--layers", STACK)
CONVOLVED = ("--shape", "28x28", "--layers", "auto,conv32x5,pool2,conv64x5,pool2,500")
TABLE = ("--target", "target", "--layers", LAYERS)


@dataclass(frozen=True)
class Case:
    data: str  # "mnist", "fashion", "news", or a table of the suite
    stack: tuple[str, ...]  # the options of `pretrain`
    labels: int
    per_class: bool = False
    target: float | None = None


def all_cases(tasks: dict[str, str]) -> dict[str, dict[str, Case]]:
    """Groups of cases, each by its name."""
    words, some = ("--layers", "auto,128"), ("satellite", "spambase", "splice", "vehicle")
    alone = {
        "mnist-1000": Case("mnist", DENSE, 1000, target=0.02),
        "mnist-100": Case("mnist", DENSE, 100, target=0.06),
        "convolved-1000": Case("mnist", CONVOLVED, 1000, target=0.015),
        "fashion-1000": Case("fashion", DENSE, 1000),
        "news-1000": Case("news", words, 1000),
    }
    kinds = {"mnist": DENSE, "fashion": DENSE, "news": words} | dict.fromkeys(some, TABLE)
    return {
        **{name: {name: case} for name, case in alone.items()},
        "kinds-3": {f"{name}-3": Case(name, stack, 3, True) for name, stack in kinds.items()},
        **{f"suite-{n}": {name: Case(name, TABLE, n) for name in tasks} for n in (100, 500)},
    }


@dataclass(frozen=True)
class Bench:
    folder: Path
    scratch: Path

    @functools.cache  # noqa: B019 (a worker has one bench, for all its life)
    def source(self, name: str) -> Source:
        if name in ("mnist", "fashion"):
            return images(self.folder / "images", name)
        if name == "news":
            return newsgroups(self.folder / "text")
        task = listed_tasks(self.folder / "suite")[name]
        return table(self.folder / "suite" / f"{name}.csv.gz", task, self.scratch / name)

    def stack(self, case: Case) -> Path:
        return self.scratch / f"{case.data}-{case.stack[-1]}.npz"

    def pretrain(self, case: Case) -> None:
        options = [*case.stack, "--threads", 1, "-q", "-o", self.stack(case)]
        run(dbn("pretrain", self.source(case.data).train, *options))

    def measure(self, case: Case, contestant: str, draw: int) -> tuple[float, float]:
        """The loss on the test rows, and the seconds of `finetune`."""
        source = self.source(case.data)
        chosen = source.draw(case.labels, case.per_class, draw)
        with threadpool_limits(1), tempfile.TemporaryDirectory() as name:
            if contestant in peers.PEERS:
                return peers.PEERS[contestant](source, chosen), 0
            few, model = source.write(chosen, Path(name)), Path(name, "model.npz")
            if contestant == "frozen":
                features = (self._features(case, each, Path(name)) for each in (few, source.test))
                return peers.on_features(source, chosen, *features), 0
            options = ["--unlabelled", source.train, "--task", source.task, "--threads", 1, "-q"]
            options += ["--from-scratch"] * (contestant == "scratch")
            seconds = run(dbn("finetune", self.stack(case), few, *options, "-o", model)).seconds
            report = json.loads(run(dbn("evaluate", model, source.test, "--json", "-q")).output)
        return report["error_rate"] if "error_rate" in report else (
            1 - report["r2"]
        ) ** 0.5, seconds

    def _features(self, case: Case, data: Path, folder: Path) -> np.ndarray:
        run(dbn("transform", self.stack(case), data, "--any-scale", "-q", "-o", folder / "h.npy"))
        return np.load(folder / "h.npy")


Jobs = dict[str, list[Future[tuple[float, float]]]]  # each contestant's draws


def rows(cases: dict[str, Case], jobs: dict[str, Jobs]) -> Iterator[list[str]]:
    losses: list[dict[str, float]] = []
    for name, case in cases.items():
        results = {
            each: np.array([job.result() for job in jobs[name][each]]) for each in jobs[name]
        }
        losses.append({each: found[:, 0].mean() for each, found in results.items()})
        ours = results.get("dbn", np.full((1, 2), np.nan))
        target = at_most(ours[:, 0].mean(), case.target) if case.target and "dbn" in results else ""
        shown = (f"{loss:.4f}" for loss in losses[-1].values())
        yield [name, *shown, f"{ours[:, 0].max():.4f}", f"{ours[:, 1].mean():.0f}", target]
    if len(losses) > 1 and "dbn" in losses[0]:
        ratios = {n: [e["dbn"] / e[n] for e in losses if not np.isnan(e[n])] for n in losses[0]}
        means = (f"{statistics.geometric_mean(each):.3f}" for each in ratios.values())
        yield ["Geometric mean of dbn's loss over this", *means, "", "", ""]


def main() -> None:
    names = list(all_cases({}))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--with", nargs="+", choices=CONTESTANTS, default=CONTESTANTS, dest="who")
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to leave the stacks")
    options = parser.parse_args()
    groups = all_cases(listed_tasks(options.folder / "suite"))
    print_facts(machine.describe())
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(machine.available_cores()) as pool,
    ):
        bench = Bench(options.folder, options.keep or Path(scratch))
        stacks = {bench.stack(c): c for group in options.only for c in groups[group].values()}
        list(pool.map(bench.pretrain, stacks.values()))
        jobs = {
            group: {
                name: {
                    each: [pool.submit(bench.measure, case, each, n) for n in range(options.draws)]
                    for each in options.who
                }
                for name, case in groups[group].items()
            }
            for group in options.only
        }
        columns = ["Data", *options.who, "dbn's worst draw", "dbn (s)", "Target"]
        for group in options.only:
            print_table(group, columns, rows(groups[group], jobs[group]))


if __name__ == "__main__":
    main()
