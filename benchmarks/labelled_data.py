"""Data sets as files for `dbn` and as arrays for scikit-learn, and draws of their labelled rows."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import dump_svmlight_file, load_svmlight_files
from sklearn.feature_extraction.text import TfidfTransformer

from suite import write_suite_table
from table_runs import Split


@dataclass(frozen=True)
class Source:
    task: str
    train: Path
    test: Path
    write: Callable[[np.ndarray, Path], Path]  # some training rows, into a file in a folder
    # Each of these is a pair, for the training rows and the test rows.
    labels: tuple[np.ndarray, np.ndarray]
    vectors: tuple[Any, Any]  # scaled as suits a linear model
    raw: tuple[Any, Any]  # for trees

    def draw(self, count: int, per_class: bool, seed: int) -> np.ndarray:
        """The numbers of `count` training rows, or of so many of each class."""
        order = np.random.default_rng(seed).permutation(len(labels := self.labels[0]))
        if not per_class:
            return order[:count]
        return np.concatenate([order[labels[order] == each][:count] for each in np.unique(labels)])

    def loss(self, predicted: np.ndarray) -> float:
        actual, predicted = self.labels[1], np.ravel(predicted)
        if self.task == "classify":
            return float(np.mean(predicted != actual))
        return float(np.sqrt(np.mean((predicted - actual) ** 2)) / actual.std())


def images(folder: Path, name: str) -> Source:
    paths = [folder / f"{name}-{part}.npz" for part in ("train", "test")]
    (x, y), (test_x, test_y) = ((each["X"], each["y"]) for each in map(np.load, paths))

    def write(rows: np.ndarray, into: Path) -> Path:
        np.savez(into / "few.npz", X=x[rows], y=y[rows])
        return into / "few.npz"

    train, test = (each.reshape(len(each), -1) / np.float32(255) for each in (x, test_x))
    return Source("classify", *paths, write, (y, test_y), (train, test), (train, test))


def newsgroups(folder: Path) -> Source:
    paths = [folder / f"20ng.{part}.svm.gz" for part in ("train", "test")]
    x, y, test_x, test_y = load_svmlight_files(list(map(str, paths)), zero_based=False)

    def write(rows: np.ndarray, into: Path) -> Path:
        dump_svmlight_file(x[rows], y[rows], str(into / "few.svm"), zero_based=False)
        return into / "few.svm"

    weigh = TfidfTransformer(sublinear_tf=True).fit(x).transform
    return Source("classify", *paths, write, (y, test_y), (weigh(x), weigh(test_x)), (x, test_x))


def table(path: Path, task: str, folder: Path) -> Source:
    split = Split(folder / str(os.getpid()), task)  # Each worker writes files of its own.
    split.folder.mkdir(parents=True, exist_ok=True)
    write_suite_table(path, split)
    header, *lines = split.train.read_text().splitlines(keepends=True)

    def write(rows: np.ndarray, into: Path) -> Path:
        (into / "few.csv").write_text("".join([header, *(lines[row] for row in rows)]))
        return into / "few.csv"

    frame, cut = pd.concat(map(pd.read_csv, (split.train, split.test))), len(lines)
    labels = frame.pop("target").to_numpy()
    labels = pd.factorize(labels)[0] if task == "classify" else labels
    numbers, texts = frame.select_dtypes("number"), frame.select_dtypes(exclude="number")
    scaled = ((numbers - numbers[:cut].mean()) / numbers[:cut].std()).replace([np.inf, -np.inf], 0)
    raw = pd.concat([numbers, texts.fillna("").astype(str)], axis=1)
    vectors = pd.get_dummies(raw.assign(**scaled.fillna(0))).to_numpy(float)
    pairs = ((each[:cut], each[cut:]) for each in (labels, vectors, raw))
    return Source(task, split.train, split.test, write, *pairs)
