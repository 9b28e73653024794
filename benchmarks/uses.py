"""impute, score and sample on real data, each beside a simple alternative.

DATA_FOLDER holds images/, tables/ and sequences/, with the files named below.
"""

import argparse
import io
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

import machine
from dbn_runs import dbn
from processes import run
from tables import print_facts, print_table

BLANKED = 0.2
Row = list[str]


def table_of(*arguments: object) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(run(dbn(*arguments, "-q")).output))


def row(task: str, measure: str, ours: float, other: str, theirs: float) -> Row:
    return [task, measure, f"{ours:.3f}", f"{other}: {theirs:.3f}"]


def impute_table(path: Path, scratch: Path) -> Iterator[Row]:
    """The model is trained on the blanked table itself."""
    whole = pd.read_csv(path)
    blank = (np.random.default_rng(0).random(whole.shape) < BLANKED) & whole.notna()
    holed, file, model = whole.mask(blank), scratch / "holed.csv", scratch / "table.npz"
    holed.to_csv(file, index=False)
    run(dbn("pretrain", file, "--layers", "auto,64", "-q", "-o", model))
    filled = table_of("impute", model, file)
    numeric = whole.select_dtypes(np.number).columns
    text = whole.columns.difference(numeric)

    def rmse(guess: pd.DataFrame | pd.Series) -> float:
        errors = ((whole[numeric] - guess) / whole[numeric].std()).to_numpy()[blank[numeric]]
        return float(np.sqrt(np.mean(errors**2)))

    def wrong(guess: pd.DataFrame | pd.Series) -> float:
        return float((whole[text] != guess).to_numpy()[blank[text]].mean())

    task = f"`impute` {path.stem}"
    yield row(
        task, "RMSE in deviations", rmse(filled[numeric]), "means", rmse(holed[numeric].mean())
    )
    yield row(
        task, "wrong categories", wrong(filled[text]), "modes", wrong(holed[text].mode().iloc[0])
    )


def images(folder: Path, scratch: Path) -> Iterator[Row]:
    train, model = folder / "mnist-train.npz", scratch / "mnist.npz"
    run(dbn("pretrain", train, "--layers", "784,500", "--epochs", 30, "-q", "-o", model))
    known = np.load(train)["X"]
    digits, clothes = (
        np.load(folder / f"{name}-test.npz")["X"][:2000] for name in ("mnist", "fashion")
    )

    blank = np.random.default_rng(0).random(digits.shape) < BLANKED
    np.save(scratch / "holed.npy", np.where(blank, np.nan, digits))
    filled = table_of("impute", model, scratch / "holed.npy").to_numpy()
    ours, theirs = (
        np.sqrt(np.mean((g - digits)[blank] ** 2)) / 255 for g in (filled, known.mean(0))
    )
    yield row("`impute` MNIST", "RMSE on 0..1", ours, "means", theirs)

    np.save(scratch / "both.npy", both := np.vstack([digits, clothes]))
    scores = table_of("score", model, scratch / "both.npy")["score"]
    yield anomalies(
        "`score` Fashion-MNIST among digits", scores, known, both, np.arange(4000) < 2000
    )


def intrusions(folder: Path, scratch: Path) -> Iterator[Row]:
    train, test = (
        pd.read_csv(folder / f"kdd-{part}.csv.gz", header=None) for part in ("train", "test")
    )
    normal, model = train[train[41] == "normal"], scratch / "kdd.npz"
    normal.to_csv(scratch / "normal.csv", header=False, index=False)
    run(
        dbn(
            "pretrain",
            scratch / "normal.csv",
            "--ignore",
            "42,43",
            "--layers",
            "auto,64",
            "-q",
            "-o",
            model,
        )
    )
    scores = table_of("score", model, folder / "kdd-test.csv.gz")["score"]
    encoded = pd.get_dummies(pd.concat([normal, test]).iloc[:, :41]).to_numpy(float)
    known, new = encoded[: len(normal)], encoded[len(normal) :]
    yield anomalies(
        "`score` NSL-KDD attacks", scores, known, new, (test[41] == "normal").to_numpy()
    )


def anomalies(
    task: str, scores: pd.Series, known: np.ndarray, new: np.ndarray, usual: np.ndarray
) -> Row:
    forest = IsolationForest(random_state=0).fit(known).score_samples(new)
    return row(
        task, "AUC", roc_auc_score(usual, scores), "IsolationForest", roc_auc_score(usual, forest)
    )


def proteins(path: Path, scratch: Path) -> Iterator[Row]:
    def letters(fasta: str) -> np.ndarray:
        return np.array([list(line) for line in fasta.split() if not line.startswith(">")])

    real, model = letters(path.read_text()), scratch / "ww.npz"
    run(dbn("pretrain", path, "--layers", "auto,100", "-q", "-o", model))
    drawn = letters(run(dbn("sample", model, "-n", 5000, "--gibbs-steps", 1000)).output)
    shuffled = np.random.default_rng(0).permuted(real, axis=0)[: len(drawn)]
    alphabet = np.unique(real)
    position = np.arange(real.shape[1] * len(alphabet)) // len(alphabet)

    def covariances(sequences: np.ndarray) -> np.ndarray:
        one_hot = (sequences[:, :, None] == alphabet).reshape(len(sequences), -1)
        return np.cov(one_hot.T)[position[:, None] < position]

    ours, theirs = (np.corrcoef(covariances(real), covariances(s))[0, 1] for s in (drawn, shuffled))
    yield row(
        "`sample` WW proteins",
        "correlation of pair covariances",
        ours,
        "independent columns",
        theirs,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DATA_FOLDER")
    folder = parser.parse_args().folder
    print_facts(machine.describe())
    with tempfile.TemporaryDirectory() as name:
        trials = [
            impute_table(folder / "tables/penguins.csv", Path(name)),
            impute_table(folder / "tables/housing.csv", Path(name)),
            images(folder / "images", Path(name)),
            intrusions(folder / "tables", Path(name)),
            proteins(folder / "sequences/WW_domain_MSA.fasta", Path(name)),
        ]
        rows = (each for trial in trials for each in trial)
        print_table("Uses of the density", ["Task", "Measure", "dbn", "Alternative"], rows)


if __name__ == "__main__":
    main()
