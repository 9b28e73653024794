"""Default settings on a suite of tables, beside default CatBoost and LightGBM: loss and time.

DATA_FOLDER/suite holds NAME.csv.gz, whose label is the column `target`, and losses.csv, whose
columns `table` and `task` list them. Every fifth row, from the first, is the test set. The case
`million` is a made-up table of a million training rows, which needs no data.
"""

import argparse
import csv
import gzip
import statistics
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import machine
import synthetic
from table_runs import (
    Predictions,
    Split,
    boosting_predictions,
    dbn_predictions,
    train_boosting,
    train_dbn,
    train_from_scratch,
)
from tables import at_least, at_most, between, print_facts, print_table
from turns import add_rounds_option

PEERS = ("CatBoost", "LightGBM")
LEVEL = 0.9  # of the intervals
MILLION = "million"
FIT = ", fit alone"
CONTESTANTS = ("dbn", "From scratch", *PEERS)
TIMED = ("dbn", *PEERS, *(peer + FIT for peer in PEERS))


@dataclass(frozen=True)
class Intervals:
    """Widths are in deviations of the test target."""

    coverage: float
    width: float  # on average
    constant_width: float  # of the interval around the same predictions that covers as many rows

    @classmethod
    def of(cls, predictions: Predictions) -> "Intervals":
        actual, columns = predictions.actual, predictions.columns
        coverage = actual.between(columns["lower"], columns["upper"]).mean()
        constant = 2 * np.quantile(abs(actual - columns["prediction"]), coverage)
        width, deviation = (columns["upper"] - columns["lower"]).mean(), actual.std(ddof=0)
        return cls(coverage, width / deviation, constant / deviation)


@dataclass(frozen=True)
class Outcome:
    name: str
    task: str
    losses: dict[str, float]  # for each of CONTESTANTS
    seconds: dict[str, float]  # for each of TIMED, the median of the rounds
    intervals: Intervals | None

    def loss_ratio(self, contestant: str) -> float:
        return self.losses[contestant] / self.losses["CatBoost"]


def write_suite_table(path: Path, split: Split) -> None:
    with gzip.open(path, "rt", newline="") as file:
        header, *rows = csv.reader(file)
    training = [row for number, row in enumerate(rows) if number % 5]
    for part, chosen in (split.train, training), (split.test, rows[::5]):
        with part.open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([header, *chosen])


def contest(name: str, split: Split, rounds: int, threads: int) -> Outcome:
    """The contestants train in turns. Then the last round's models predict the test rows."""
    turns: list[dict[str, float]] = []
    for _ in range(rounds):
        turns.append(turn := {"dbn": train_dbn(split, threads)})
        for peer in PEERS:
            turn[peer], turn[peer + FIT] = train_boosting(split, peer, threads)
    train_from_scratch(split, threads)
    interval = ["--interval", LEVEL] if split.task == "regress" else []
    predictions = {
        "dbn": dbn_predictions(split, "dbn", *interval),
        "From scratch": dbn_predictions(split, "scratch"),
        **{peer: boosting_predictions(split, peer) for peer in PEERS},
    }
    return Outcome(
        name,
        split.task,
        {contestant: each.loss() for contestant, each in predictions.items()},
        {timed: statistics.median(turn[timed] for turn in turns) for timed in TIMED},
        Intervals.of(predictions["dbn"]) if interval else None,
    )


def suite_outcomes(
    folder: Path, tasks: dict[str, str], rounds: int, threads: int
) -> Iterator[Outcome]:
    for name, task in tasks.items():
        with tempfile.TemporaryDirectory() as scratch:
            write_suite_table(folder / f"{name}.csv.gz", split := Split(Path(scratch), task))
            yield contest(name, split, rounds, threads)


def million_outcome(rounds: int, threads: int) -> Outcome:
    with tempfile.TemporaryDirectory() as scratch:
        split = Split(Path(scratch), "classify")
        synthetic.write_customers(split.train, 1_000_000, seed=1)
        synthetic.write_customers(split.test, 250_000, seed=2)
        return contest(MILLION, split, rounds, threads)


def print_outcomes(title: str, outcomes: Iterable[Outcome]) -> list[Outcome]:
    """Print each outcome as it comes, and return them all."""
    kept = []

    def rows() -> Iterator[list[str]]:
        for each in outcomes:
            kept.append(each)
            losses = [f"{each.losses[contestant]:.4f}" for contestant in CONTESTANTS]
            seconds = [f"{each.seconds[timed]:.2f}" for timed in TIMED]
            yield [each.name, each.task, *losses, f"{each.loss_ratio('dbn'):.2f}", *seconds]

    columns = ["Table", "Task", *CONTESTANTS, "dbn over CatBoost", *(f"{n} (s)" for n in TIMED)]
    print_table(title, columns, rows())
    return kept


def summary_rows(outcomes: list[Outcome]) -> Iterator[list[str]]:
    ratios = {name: [each.loss_ratio(name) for each in outcomes] for name in CONTESTANTS}
    means = {name: statistics.geometric_mean(each) for name, each in ratios.items()}
    worst = {name: max(each) for name, each in ratios.items()}
    won = {name: sum(ratio < 1 for ratio in each) for name, each in ratios.items()}
    for title, figures, form, target in [
        ("Geometric mean of loss", means, ".3f", at_most(means["dbn"], 0.97)),
        ("Worst table's loss", worst, ".2f", at_most(worst["dbn"], 1.5)),
        (f"Tables won, of {len(outcomes)}", won, "d", at_least(won["dbn"], 0.6 * len(outcomes))),
    ]:
        shown = (format(figures[name], form) for name in CONTESTANTS if name != "CatBoost")
        yield [title, *shown, target]


def time_rows(outcomes: list[Outcome]) -> Iterator[list[str]]:
    total = {timed: sum(each.seconds[timed] for each in outcomes) for timed in TIMED}
    for timed in TIMED:
        ratio = total["dbn"] / total[timed]
        median = statistics.median(each.seconds["dbn"] / each.seconds[timed] for each in outcomes)
        target = at_most(ratio, 0.5) if timed == "CatBoost" else ""
        yield [timed, f"{total[timed]:.1f}", f"{ratio:.2f}", f"{median:.2f}", target]


def interval_rows(intervals: dict[str, Intervals]) -> Iterator[list[str]]:
    ratios = {name: each.width / each.constant_width for name, each in intervals.items()}
    for name, each in intervals.items():
        figures = each.width, each.constant_width, ratios[name]
        yield [name, f"{each.coverage:.1%}", *(f"{figure:.3f}" for figure in figures), ""]
    coverage = statistics.mean(each.coverage for each in intervals.values())
    ratio = statistics.mean(ratios.values())
    targets = f"coverage {between(coverage, 0.87, 0.93)}; ratio {at_most(ratio, 1)}"
    yield ["Mean", f"{coverage:.1%}", "", "", f"{ratio:.3f}", targets]


def print_suite(outcomes: list[Outcome]) -> None:
    columns = ["", *(name for name in CONTESTANTS if name != "CatBoost"), "Target"]
    print_table("Loss over CatBoost's", columns, summary_rows(outcomes))
    columns = ["", "Seconds in all", "dbn's over these", "Median of the tables' ratios", "Target"]
    print_table("Time to train", columns, time_rows(outcomes))
    if intervals := {each.name: each.intervals for each in outcomes if each.intervals}:
        columns = ["Table", "Coverage", "Mean width", "Constant width", "Ratio", "Target"]
        print_table(f"Intervals at {LEVEL}", columns, interval_rows(intervals))


def listed_tasks(folder: Path) -> dict[str, str]:
    with (folder / "losses.csv").open(newline="") as file:
        return {row["table"]: row["task"] for row in csv.DictReader(file)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="tables, `suite` or `million`")
    parser.add_argument("--threads", type=int, default=machine.available_cores())
    add_rounds_option(parser, default=1)
    options = parser.parse_args()
    folder, names = options.folder / "suite", options.only or ["suite", MILLION]
    tasks = {} if names == [MILLION] else listed_tasks(folder)
    if unknown := set(names) - {*tasks, "suite", MILLION}:
        parser.error(f"--only: there is no {min(unknown)}. The tables are {', '.join(tasks)}.")
    print_facts(machine.describe())
    if tasks := {name: task for name, task in tasks.items() if {name, "suite"} & set(names)}:
        outcomes = suite_outcomes(folder, tasks, options.rounds, options.threads)
        print_suite(print_outcomes("Loss on test rows, and seconds to train", outcomes))
    if MILLION in names:
        print_outcomes("A million rows", [million_outcome(options.rounds, options.threads)])


if __name__ == "__main__":
    main()
