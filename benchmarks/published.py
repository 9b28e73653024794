"""Reproduce published figures from plain `dbn` command lines, and print ours beside them.

DATA_FOLDER holds images/, binary/ and weights/, with the files named below.
"""

import argparse
import json
import shlex
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import machine
from dbn_runs import dbn
from processes import run
from tables import print_facts, print_table

MNIST, BINARY_MNIST = "images/mnist-train.npz", "images/mnist-binary-test.npz"
CALTECH = "images/caltech101_silhouettes_28_split1.mat"


@dataclass(frozen=True)
class Figure:
    title: str
    published: str
    data: str  # to train on; or a model, if there are no options
    options: str
    test: str
    finetune: bool = False


def density(name: str, published: str, options: str) -> Figure:
    train, test = (f"binary/{name.lower()}.{part}.csv.gz" for part in ("train", "test"))
    return Figure(
        f"{name}, 23 units", published, train, f"--layers auto,23 --validation 0 {options}", test
    )


FIGURES = {
    "digits": Figure(
        "MNIST classifier, error",
        "1.2%",
        MNIST,
        "--layers 784,500,500,2000",
        "images/mnist-test.npz",
        True,
    ),
    "cd25": Figure("The CD-25 RBM's weights", "-86.34", "weights/mnist-cd25.npz", "", BINARY_MNIST),
    "rbm": Figure("MNIST RBM", "-86.34; best -84.6", MNIST, "--layers 784,500", BINARY_MNIST),
    "dbn": Figure(
        "MNIST DBN, bound",
        "-86.22",
        MNIST,
        "--layers 784,500,2000 --method pcd",
        BINARY_MNIST,
    ),
    "adult": density("Adult", "-16.26", "--epochs 3000"),
    "connect4": density("Connect4", "-22.66", ""),
    "mushrooms": density("Mushrooms", "-15.15", ""),
    "nips": density(
        "NIPS", "-277.37", "--learning-rate 0.01 --weight-decay 0.005 --average 0.5 --epochs 1000"
    ),
    "caltech": Figure(
        "Caltech silhouettes, 500 units",
        "-120.0; -114.75",
        f"{CALTECH}:train_data",
        "--layers 784,500 --validation 0",
        f"{CALTECH}:test_data",
    ),
}


def reproduce(figure: Figure, folder: Path, scratch: Path) -> list[str]:
    model, seconds = folder / figure.data, 0.0
    if figure.options:
        model, data = scratch / "model.npz", folder / figure.data
        seconds = run(
            dbn("pretrain", data, *shlex.split(figure.options), "-q", "-o", model)
        ).seconds
        if figure.finetune:
            seconds += run(dbn("finetune", model, data, "-q", "-o", model)).seconds
    wanted = [] if figure.finetune else ["--likelihood"]
    measured = run(dbn("evaluate", model, folder / figure.test, *wanted, "-q", "--json"))
    report = json.loads(measured.output)
    if figure.finetune:
        ours, check = f"{report['error_rate']:.2%}", ""
    else:
        reverse = report.get("reverse_log_likelihood")
        ours = f"{report['log_likelihood']:.2f}"
        check = "exact" if reverse is None else f"{reverse:.2f}"
        check += "" if report["likelihood_reliable"] else ", unreliable"
    times = [f"{seconds:.0f}", f"{measured.seconds:.0f}"]
    return [
        figure.title,
        figure.published,
        ours,
        check,
        f"`{figure.options}`" * bool(seconds),
        *times,
    ]


def rows(names: list[str], folder: Path) -> Iterator[list[str]]:
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            yield reproduce(FIGURES[name], folder, Path(scratch))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--only", nargs="+", choices=FIGURES, default=list(FIGURES))
    options = parser.parse_args()
    print_facts(machine.describe())
    columns = [
        "Model",
        "Published",
        "dbn",
        "Reverse AIS",
        "`pretrain` options",
        "Training (s)",
        "Measuring (s)",
    ]
    print_table("Published figures", columns, rows(options.only, options.folder))


if __name__ == "__main__":
    main()
