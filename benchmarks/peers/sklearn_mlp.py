"""scikit-learn's MLP with default settings, on standardised, imputed and one-hot columns."""

import argparse
import json
import warnings

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", help="a CSV file with a column named target")
    parser.add_argument("test")
    parser.add_argument("task", choices=["classify", "regress"])
    options = parser.parse_args()
    train, test = pd.read_csv(options.train), pd.read_csv(options.test)
    targets = train.pop("target"), test.pop("target")

    numeric = train.select_dtypes(np.number).columns
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numeric),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    settings = {"hidden_layer_sizes": (128, 64), "random_state": 0}
    if options.task == "classify":
        network = MLPClassifier(**settings)
    else:
        network = TransformedTargetRegressor(MLPRegressor(**settings), transformer=StandardScaler())
    warnings.simplefilter("ignore", ConvergenceWarning)
    model = make_pipeline(columns, network).fit(train, targets[0])
    print(json.dumps({"score": model.score(test, targets[1])}))


if __name__ == "__main__":
    main()
