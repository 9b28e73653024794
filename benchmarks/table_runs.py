"""Train `dbn` and gradient boosting on one split of a table, and score their predictions alike."""

import io
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

from dbn_runs import dbn
from processes import Command, peer_command, run

LAYERS = "auto,128,64"
LEAST_PROBABILITY = float(np.finfo(np.float32).eps)  # as in `dbn evaluate`


@dataclass(frozen=True)
class Split:
    """Two CSV files with a column `target`, in a folder that also takes the trained models."""

    folder: Path
    task: str

    @property
    def train(self) -> Path:
        return self.folder / "train.csv"

    @property
    def test(self) -> Path:
        return self.folder / "test.csv"

    def model(self, name: str) -> Path:
        return self.folder / f"{name}.model"


@dataclass(frozen=True)
class Predictions:
    """The test rows' targets, and the columns that `dbn predict` or a peer wrote for them."""

    task: str
    actual: pd.Series
    columns: pd.DataFrame

    def loss(self) -> float:
        """Log loss, or RMSE over the test target's deviation."""
        if self.task == "regress":
            return (1 - self.score()) ** 0.5
        of_actual = self._probabilities().where(self._is_actual(), 0).sum(axis=1)
        return float(-np.log(of_actual.clip(LEAST_PROBABILITY)).mean())

    def score(self) -> float:
        """Accuracy or R²."""
        if self.task == "regress":
            return float(r2_score(self.actual, self.columns["prediction"]))
        return float(np.mean(self._probabilities().idxmax(axis=1) == self._actual_columns()))

    def _probabilities(self) -> pd.DataFrame:
        return self.columns.filter(regex="^p_")

    def _actual_columns(self) -> pd.Series:
        return "p_" + self.actual.astype(str)

    def _is_actual(self) -> np.ndarray:
        """Rows by classes."""
        return (
            self._actual_columns().to_numpy()[:, None] == self._probabilities().columns.to_numpy()
        )


def train_dbn(split: Split, threads: int) -> float:
    """Pretrain and fine-tune with default settings, and return the seconds of both commands."""
    options = ["--target", "target", "--layers", LAYERS, *_writing(split.model("stack"), threads)]
    return run(dbn("pretrain", split.train, *options)).seconds + _finetune(split, "dbn", threads)


def train_from_scratch(split: Split, threads: int) -> None:
    """Train the control, whose shape is that of the stack that `train_dbn` left."""
    _finetune(split, "scratch", threads, "--from-scratch")


def _finetune(split: Split, name: str, threads: int, *more: str) -> float:
    options = ["--task", split.task, *more, *_writing(split.model(name), threads)]
    return run(dbn("finetune", split.model("stack"), split.train, *options)).seconds


def _writing(model: Path, threads: int) -> list[object]:
    return ["--threads", threads, "--quiet", "--restart", "-o", model]


def train_boosting(split: Split, library: str, threads: int) -> tuple[float, float]:
    """Return the seconds of the whole process, and of the fit alone."""
    options = ["--task", split.task, "--threads", threads]
    files = [split.train, split.model(library)]
    finished = run(peer_command("boosting.py", library, "train", *files, *options))
    return finished.seconds, json.loads(finished.output)["fit_seconds"]


def dbn_predictions(split: Split, name: str, *options: object) -> Predictions:
    """`name` is "dbn" or "scratch"."""
    probabilities = ["--proba"] * (split.task == "classify")
    command = dbn("predict", split.model(name), split.test, "--quiet", *probabilities, *options)
    return _predictions(split, command)


def boosting_predictions(split: Split, library: str) -> Predictions:
    files = [split.test, split.model(library)]
    return _predictions(split, peer_command("boosting.py", library, "predict", *files))


def _predictions(split: Split, command: Command) -> Predictions:
    actual = pd.read_csv(split.test, usecols=["target"])["target"]
    return Predictions(split.task, actual, pd.read_csv(io.StringIO(run(command).output)))
