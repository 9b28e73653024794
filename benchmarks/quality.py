"""Default settings on real tables beside default CatBoost, and text retrieval beside LSA.

DATA_FOLDER holds tables/ and text/, with the files named below.
"""

import argparse
import statistics
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_files
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

import machine
from dbn_runs import dbn
from dbncli.data.fields.settling import plain_schema
from dbncli.data.options import ReadOptions
from dbncli.data.reading.read import read_dataset
from processes import run
from table_runs import (
    Split,
    boosting_predictions,
    dbn_predictions,
    train_boosting,
    train_dbn,
    train_from_scratch,
)
from tables import print_facts, print_table

SPLITS = 3


@dataclass(frozen=True)
class Table:
    file: str
    task: str
    target: str | None = None
    ignore: str | None = None
    with_catboost: bool = True  # It takes very long on categories with many classes.


TABLES = {
    "housing": Table("housing.csv", "regress", "median_house_value"),
    "concrete": Table("Concrete_Data.csv", "regress", "9"),
    "power": Table("Folds5x2_pp.xlsx", "regress", "EP"),
    "wine": Table("winequality-red.csv", "regress", "quality"),
    "wdbc": Table("wdbc.data", "classify", "2", "1"),
    "penguins": Table("penguins.csv", "classify", "species"),
    "eeg": Table("EEG Eye State.arff", "classify", "eyeDetection"),
    "a9a": Table("a9a", "classify"),
    "kdd": Table("kdd-train.csv.gz", "classify", "42", "43", with_catboost=False),
}


def load_frame(path: Path, table: Table) -> pd.DataFrame:
    """The input columns, then `target`, so that both contestants read the same file."""
    data = read_dataset(str(path), ReadOptions(target=table.target, ignore=table.ignore))
    inputs = {f"x{i}": data.column(i).cells() for i in plain_schema(data).inputs}
    (target,) = data.target_columns().values()
    frame = pd.DataFrame(inputs | {"target": target.cells()})
    return frame.assign(target=frame["target"].convert_dtypes())  # the class 1, and not 1.0


def scores_on_split(frame: pd.DataFrame, table: Table, seed: int) -> list[float]:
    """Pretrained, from scratch, and CatBoost: accuracy or R² on a random fifth of the rows."""
    with tempfile.TemporaryDirectory() as folder:
        split = Split(Path(folder), table.task)
        shuffled, cut = frame.sample(frac=1, random_state=seed), len(frame) * 4 // 5
        shuffled[:cut].to_csv(split.train, index=False)
        shuffled[cut:].to_csv(split.test, index=False)
        train_dbn(split, threads=1)
        train_from_scratch(split, threads=1)
        predictions = [dbn_predictions(split, name) for name in ("dbn", "scratch")]
        if table.with_catboost:
            train_boosting(split, "CatBoost", threads=1)
            predictions.append(boosting_predictions(split, "CatBoost"))
        return [each.score() for each in predictions]


def table_rows(folder: Path, names: list[str]) -> Iterator[list[str]]:
    with ThreadPoolExecutor(machine.available_cores()) as pool:
        running = {}
        for name in names:
            frame = load_frame(folder / TABLES[name].file, TABLES[name])
            jobs = [pool.submit(scores_on_split, frame, TABLES[name], s) for s in range(SPLITS)]
            running[name] = len(frame), jobs
        for name, (rows, jobs) in running.items():
            means = [
                statistics.mean(each) for each in zip(*(j.result() for j in jobs), strict=True)
            ]
            metric = "accuracy" if TABLES[name].task == "classify" else "R²"
            figures = [f"{mean:.3f}" for mean in means] + ["-"] * (3 - len(means))
            yield [name, f"{rows:,}", metric, *figures]


def retrieval_rows(folder: Path) -> Iterator[list[str]]:
    """Test documents query the training ones by cosine; a hit is from the same newsgroup."""
    files = [str(folder / f"20ng.{part}.svm.gz") for part in ("train", "test")]
    train, train_labels, test, test_labels = load_svmlight_files(files)

    def precision(known: np.ndarray, queries: np.ndarray) -> str:
        nearest = np.argpartition(-normalize(queries) @ normalize(known).T, 10)[:, :10]
        return f"{np.mean(train_labels[nearest] == test_labels[:, None]):.3f}"

    with tempfile.TemporaryDirectory() as scratch:
        model, features = Path(scratch, "model.npz"), []
        run(dbn("pretrain", files[0], "--layers", "auto,128", "-q", "-o", model))
        for file in files:
            run(dbn("transform", model, file, "-o", Path(scratch, "h.npy")))
            features.append(np.load(Path(scratch, "h.npy")))
    yield ["dbn, 128 replicated-softmax features", precision(*features)]
    tfidf = TfidfTransformer().fit(train)
    for title, weigh in (("log counts", lambda x: x.log1p()), ("tf-idf", tfidf.transform)):
        lsa = TruncatedSVD(128, random_state=0).fit(weigh(train))
        yield [f"LSA on {title}", precision(*(lsa.transform(weigh(x)) for x in (train, test)))]


def main() -> None:
    names = [*TABLES, "retrieval"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    options = parser.parse_args()
    print_facts(machine.describe())
    if tables := [name for name in options.only if name in TABLES]:
        columns = ["Table", "Rows", "Metric", "dbn", "From scratch", "CatBoost"]
        print_table("Tables", columns, table_rows(options.folder / "tables", tables))
    if "retrieval" in options.only:
        rows = retrieval_rows(options.folder / "text")
        print_table("20 Newsgroups", ["Features", "Precision at 10"], rows)


if __name__ == "__main__":
    main()
