"""CatBoost or LightGBM with default settings, on a CSV file with a column `target`.

Columns of text are given as categories. `train` prints the seconds of the fit alone, and `predict`
writes the columns that `dbn predict --proba` does.
"""

import argparse
import json
import pickle
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

# The libraries would take a second to import these, which the benchmark would count against them.
sys.modules.update(dict.fromkeys(["sklearn", "matplotlib", "graphviz"]))


class CatBoost:
    def __init__(self) -> None:
        import catboost

        self._library = catboost

    def fit(self, inputs: pd.DataFrame, targets: np.ndarray, classes: int, threads: int) -> Any:
        kind = self._library.CatBoostClassifier if classes else self._library.CatBoostRegressor
        model = kind(thread_count=threads, verbose=0, allow_writing_files=False)
        categories = list(inputs.select_dtypes("category"))
        return model.fit(self._without_gaps(inputs), targets, cat_features=categories)

    def predict(self, model: Any, inputs: pd.DataFrame, classes: int) -> np.ndarray:
        return (model.predict_proba if classes else model.predict)(self._without_gaps(inputs))

    @staticmethod
    def _without_gaps(inputs: pd.DataFrame) -> pd.DataFrame:
        """CatBoost refuses a missing category, so that becomes a category of its own."""
        categories = inputs.select_dtypes("category").items()
        return inputs.assign(**{n: c.cat.add_categories("").fillna("") for n, c in categories})


class LightGBM:
    def __init__(self) -> None:
        import lightgbm

        self._library = lightgbm

    def fit(self, inputs: pd.DataFrame, targets: np.ndarray, classes: int, threads: int) -> Any:
        many = {"objective": "multiclass", "num_class": classes}
        loss = many if classes > 2 else {"objective": "binary" if classes else "regression"}
        rows = self._library.Dataset(inputs, targets)
        return self._library.train(loss | {"num_threads": threads, "verbose": -1}, rows)

    def predict(self, model: Any, inputs: pd.DataFrame, classes: int) -> np.ndarray:
        outputs = model.predict(inputs)
        return np.column_stack([1 - outputs, outputs]) if classes == 2 else outputs


LIBRARIES = {"CatBoost": CatBoost, "LightGBM": LightGBM}


def read(path: Path, categories: list[str] | None = None) -> tuple[pd.DataFrame, pd.Series]:
    """The inputs and the target. The categories are the given columns, or else those of text."""
    frame = pd.read_csv(path)
    target = frame.pop("target")
    frame.columns = [f"x{place}" for place in range(frame.shape[1])]  # LightGBM refuses some names
    if categories is None:
        categories = list(frame.select_dtypes(exclude=["number", "bool"]))
    return frame.astype(dict.fromkeys(categories, "category")), target


def train(library: CatBoost | LightGBM, options: argparse.Namespace) -> None:
    inputs, target = read(options.data)
    targets, classes = target.to_numpy(), []
    if options.task == "classify":
        targets, classes = pd.factorize(target, sort=True)
    start = time.perf_counter()
    model = library.fit(inputs, targets, len(classes), options.threads)
    print(json.dumps({"fit_seconds": time.perf_counter() - start}))
    categories = list(inputs.select_dtypes("category"))
    options.model.write_bytes(pickle.dumps((model, categories, list(classes))))


def predict(library: CatBoost | LightGBM, options: argparse.Namespace) -> None:
    model, categories, classes = pickle.loads(options.model.read_bytes())
    outputs = library.predict(model, read(options.data, categories)[0], len(classes))
    names = [f"p_{name}" for name in classes] or ["prediction"]
    pd.DataFrame(outputs, columns=names).to_csv(sys.stdout, index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=LIBRARIES)
    parser.add_argument("action", choices=["train", "predict"])
    parser.add_argument("data", type=Path)
    parser.add_argument("model", type=Path, help="written by train, and read by predict")
    parser.add_argument("--task", choices=["classify", "regress"], default="classify")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    (train if options.action == "train" else predict)(LIBRARIES[options.library](), options)
