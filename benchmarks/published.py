"""Reproduce published figures from plain `dbn` command lines, and print ours beside them.

DATA_FOLDER holds images/, binary/ and weights/, with the files named below.
"""

import argparse
import contextlib
import json
import shlex
import statistics
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import machine
from dbn_runs import dbn
from processes import run
from tables import print_facts, print_table

Report = dict[str, Any]

MNIST, TEST, BITS = "mnist-train.npz", "mnist-test.npz", "mnist-binary-test.npz"
CALTECH = "caltech101_silhouettes_28_split1.mat"


def error(reports: list[Report]) -> str:
    (report,) = reports
    return f"{report['error_rate']:.2%}"


def accuracy(reports: list[Report]) -> str:
    return f"{statistics.mean(report['accuracy'] for report in reports):.1%}"


def likelihood(reports: list[Report]) -> str:
    (report,) = reports
    reverse = report.get("reverse_log_likelihood")
    check = "exact" if reverse is None else f"reverse {reverse:.2f}"
    check += "" if report["likelihood_reliable"] else ", unreliable"
    return f"{report['log_likelihood']:.2f} ({check})"


def squared_error(reports: list[Report]) -> str:
    (report,) = reports
    return f"{report['reconstruction_squared_error']:.2f} (PCA {report['pca_squared_error']:.2f})"


@dataclass(frozen=True)
class Figure:
    title: str
    published: str
    shown: Callable[[list[Report]], str]
    lines: list[str]  # those of `evaluate` give the reports


def density(title: str, published: str, train: str, test: str, options: str) -> Figure:
    lines = [
        f"pretrain {train} {options} -o density.npz",
        f"evaluate density.npz {test} --likelihood",
    ]
    return Figure(title, published, likelihood, lines)


def small(name: str, published: str, options: str = "") -> Figure:
    files = (f"{name.lower()}.{part}.csv.gz" for part in ("train", "test"))
    options = f"--layers auto,23 --validation 0 {options}".strip()
    return density(f"{name}, 23 units", published, *files, options)


def tuned(stack: str, data: str, options: str, name: str, test: str = TEST) -> list[str]:
    model = stack.split()[-1]
    return [
        stack,
        f"finetune {model} {data} {options} -o {name}.npz",
        f"evaluate {name}.npz {test}",
    ]


STACK = f"pretrain {MNIST} --layers 784,500,500,2000 -o stack.npz"
JOINT = f"pretrain {MNIST} --layers 784,500,500,2000 --joint-labels -o joint.npz"
UP_DOWN = tuned(JOINT, MNIST, "--task generate --epochs 90 --validation 0", "untied")
TWO = f"pretrain {MNIST} --layers 784,500,500 -o two.npz"


CONV = "--shape 28x28 --layers auto,conv32x5,pool2,conv64x5,pool2,500"
FILTERS = f"pretrain {MNIST} {CONV} -o filters.npz"


def drawn(title: str, training: list[str]) -> Figure:
    """A hundred samples of each digit, judged by a classifier that was trained apart."""
    model, lines = training[-1].split()[-1], [*training, *tuned(STACK, MNIST, "", "digits")[:2]]
    for digit in range(10):
        lines += [
            f"sample {model} --label {digit} --mean -o drawn.npz",
            "evaluate digits.npz drawn.npz",
        ]
    return Figure(f"{title}: samples of the digit asked for", "", accuracy, lines)


FIGURES = {
    "digits": Figure(
        "Backpropagation, default settings", "1.2%", error, tuned(STACK, MNIST, "", "digits")
    ),
    "joint": Figure("Labels in the top RBM", "2.49%", error, [JOINT, f"evaluate joint.npz {TEST}"]),
    "updown": Figure("After up-down", "1.25%", error, UP_DOWN),
    "drawn": drawn("Greedy", [JOINT]),
    "redrawn": drawn("After up-down", UP_DOWN[:2]),
    "autoencoder": Figure(
        "Autoencoder, squared error",
        "3.00 (PCA 13.87)",
        squared_error,
        tuned(
            f"pretrain {MNIST} --layers 784,1000,500,250,30 --code linear -o code.npz",
            MNIST,
            "--task autoencode --epochs 30",
            "auto",
        ),
    ),
    "fashion": Figure(
        "Fashion-MNIST, default settings",
        "11.7% (an MLP)",
        error,
        tuned(
            "pretrain fashion-train.npz --layers 784,500,500,2000 -o fashion.npz",
            "fashion-train.npz",
            "",
            "clothes",
            "fashion-test.npz",
        ),
    ),
    "conv": Figure(
        "Convolutions, default settings", "0.8%", error, tuned(FILTERS, MNIST, "", "conv")
    ),
    "convfashion": Figure(
        "Convolutions on Fashion-MNIST",
        "",
        error,
        tuned(
            f"pretrain fashion-train.npz {CONV} -o weave.npz",
            "fashion-train.npz",
            "",
            "woven",
            "fashion-test.npz",
        ),
    ),
    "cd25": Figure(
        "The CD-25 RBM's weights",
        "-86.34",
        likelihood,
        [f"evaluate mnist-cd25.npz {BITS} --likelihood"],
    ),
    "rbm": density("MNIST RBM", "-86.34; best -84.6", MNIST, BITS, "--layers 784,500"),
    "dbn": density("MNIST DBN, bound", "-86.22", MNIST, BITS, "--layers 784,500,2000 --method pcd"),
    "greedy": Figure(
        "784,500,500, bound", "", likelihood, [TWO, f"evaluate two.npz {BITS} --likelihood"]
    ),
    "wakesleep": Figure(
        "The same after up-down",
        "",
        likelihood,
        tuned(TWO, MNIST, "--task generate", "woken", f"{BITS} --likelihood"),
    ),
    "adult": small("Adult", "-16.26", "--epochs 3000"),
    "connect4": small("Connect4", "-22.66"),
    "mushrooms": small("Mushrooms", "-15.15"),
    "nips": small(
        "NIPS", "-277.37", "--learning-rate 0.01 --weight-decay 0.005 --average 0.5 --epochs 1000"
    ),
    "caltech": density(
        "Caltech silhouettes, 500 units",
        "-120.0; best -114.75",
        f"{CALTECH}:train_data",
        f"{CALTECH}:test_data",
        "--layers 784,500 --validation 0 --weight-decay 0.002 --gibbs-steps 5 --epochs 300",
    ),
}


def rows(names: list[str]) -> Iterator[list[str]]:
    """A model that an earlier figure made is up to date; its first training is what counts."""
    seconds: dict[str, float] = {}
    for figure in map(FIGURES.__getitem__, names):
        reports = []
        for line in figure.lines:
            words = shlex.split(line)
            finished = run(dbn(*words, "-q", *["--json"] * (words[0] == "evaluate")))
            seconds.setdefault(line, finished.seconds)
            reports += [json.loads(finished.output)] if finished.output else []
        training = [
            line
            for line in dict.fromkeys(figure.lines)
            if line.startswith(("pretrain", "finetune"))
        ]
        total = sum(seconds[line] for line in training)
        commands = "<br>".join(f"`{' '.join(line.split())}`" for line in training)
        yield [figure.title, figure.published, figure.shown(reports), f"{total:.0f}", commands]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--only", nargs="+", choices=FIGURES, default=list(FIGURES))
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to leave the models")
    options = parser.parse_args()
    print_facts(machine.describe())
    files = [
        file
        for name in ("images", "binary", "weights")
        for file in (options.folder / name).resolve().iterdir()
    ]
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(options.keep or scratch):
        for file in files:
            if not Path(file.name).exists():
                Path(file.name).symlink_to(file)
        columns = ["Model", "Published", "dbn", "Training (s)", "`dbn` commands"]
        print_table("Published figures", columns, rows(options.only))


if __name__ == "__main__":
    main()
