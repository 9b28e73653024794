"""Default LightGBM on a CSV file with a column `target`, read and written by PyArrow.

`predict` is a whole script at its best: it builds no data frame, and it hides pandas, scikit-learn
and the plotting libraries, which LightGBM would otherwise take a second to import.
"""

import argparse
import json
import sys
from pathlib import Path

sys.modules.update(dict.fromkeys(["sklearn", "matplotlib", "graphviz", "dask", "polars"]))


class WithoutPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


sys.meta_path.insert(0, WithoutPandas())

import lightgbm  # noqa: E402
import numpy as np  # noqa: E402
import pyarrow as pa  # noqa: E402
import pyarrow.compute as pc  # noqa: E402
import pyarrow.csv  # noqa: E402


def features(table: pa.Table, categories: dict[str, list[str]]) -> np.ndarray:
    columns = [
        pc.index_in(cells, pa.array(categories[name])) if name in categories else cells
        for name, cells in zip(table.column_names, table.columns, strict=True)
        if name != "target"
    ]
    return np.stack([cells.to_numpy() for cells in columns], dtype=np.float32).T


def train(data: Path, model: Path) -> None:
    table = pyarrow.csv.read_csv(data)
    inputs = table.drop_columns("target")
    categories = {
        field.name: inputs[field.name].unique().to_pylist()
        for field in inputs.schema
        if field.type == pa.string()
    }
    rows = lightgbm.Dataset(
        features(table, categories),
        pc.equal(table["target"], "yes").to_numpy(),
        categorical_feature=[inputs.column_names.index(name) for name in categories],
    )
    booster = lightgbm.train({"objective": "binary", "verbose": -1}, rows)
    model.write_text(json.dumps([booster.model_to_string(), categories]))


def predict(data: Path, model: Path, output: Path) -> None:
    trees, categories = json.loads(model.read_text())
    rows = features(pyarrow.csv.read_csv(data), categories)
    yes = lightgbm.Booster(model_str=trees).predict(rows).astype(np.float32)
    pyarrow.csv.write_csv(pa.table({"p_no": 1 - yes, "p_yes": yes}), output)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["train", "predict"])
    parser.add_argument("paths", nargs="+", type=Path, help="the data, the model, and any output")
    options = parser.parse_args()
    (train if options.action == "train" else predict)(*options.paths)
