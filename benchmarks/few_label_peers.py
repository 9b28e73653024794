"""What a sceptic with few labels would try. Each gives its loss on the test rows."""

import warnings

import numpy as np
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import normalize
from sklearn.semi_supervised import LabelSpreading

from labelled_data import Source


def on_features(
    source: Source, chosen: np.ndarray, known: np.ndarray, test: np.ndarray, penalty: float = 1
) -> float:
    classify = source.task == "classify"
    model = LogisticRegression(C=1 / penalty, max_iter=1000) if classify else Ridge(penalty)
    return source.loss(model.fit(known, source.labels[0][chosen]).predict(test))


def linear(source: Source, chosen: np.ndarray) -> float:
    train, test = source.vectors
    return min(on_features(source, chosen, train[chosen], test, p) for p in (0.01, 0.1, 1, 10, 100))


def catboost(source: Source, chosen: np.ndarray) -> float:
    train, test = source.raw
    is_table = hasattr(train, "iloc")
    kind = CatBoostClassifier if source.task == "classify" else CatBoostRegressor
    categories = list(train.select_dtypes(exclude="number")) if is_table else None
    model = kind(thread_count=1, verbose=0, allow_writing_files=False, cat_features=categories)
    model.fit(train.iloc[chosen] if is_table else train[chosen], source.labels[0][chosen])
    return source.loss(model.predict(test))


def spreading(source: Source, chosen: np.ndarray) -> float:
    """NaN for a regression, which it cannot do."""
    if source.task != "classify":
        return np.nan
    train, test = source.vectors
    if train.shape[1] > 50:
        reduce = TruncatedSVD(50, random_state=0).fit(train).transform
        train, test = normalize(reduce(train)), normalize(reduce(test))
    labels = np.full(train.shape[0], -1)
    labels[chosen] = source.labels[0][chosen]
    with warnings.catch_warnings(action="ignore"):  # of rows that no label reaches
        models = (
            LabelSpreading("knn", n_neighbors=10, alpha=alpha, max_iter=100) for alpha in (0.2, 0.9)
        )
        return min(source.loss(model.fit(train, labels).predict(test)) for model in models)


PEERS = {"linear": linear, "catboost": catboost, "spreading": spreading}
