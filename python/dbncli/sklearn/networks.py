"""Whole stacks as estimators. They take raw arrays and data frames, with text and missing cells."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    check_random_state,
    column_or_1d,
    validate_data,
)

from dbncli.api import DBN, finetune, pretrain
from dbncli.api.arguments import Data
from dbncli.arrays import Array
from dbncli.data.spelling import places_among
from dbncli.inference.intervals import columns_of

_Options = Mapping[str, Any] | None


class _Stack(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int | str] = (128, 64),
        *,
        epochs: int | Sequence[int] | None = None,
        learning_rate: float | Sequence[float] | None = None,
        pretrain_options: _Options = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.pretrain_options = pretrain_options
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def _checked(self, X: Data, fitting: bool = False) -> Data:
        """Validate X as scikit-learn does, but leave data frames and text unconverted."""
        if not fitting:
            check_is_fitted(self)
        if hasattr(X, "columns"):
            # Only a frame's names are checked, which takes long beside answering one row.
            names = None if fitting else getattr(self, "feature_names_in_", None)
            if (
                names is not None
                and hasattr(X, "iloc")
                and np.array_equal(X.columns.to_numpy(object), names)
            ):
                return X
            return validate_data(self, X, reset=fitting, skip_check_array=True)
        return validate_data(
            self,
            X,
            reset=fitting,
            accept_sparse="csr",
            dtype=None,
            allow_nd=True,
            ensure_all_finite=False,
            ensure_min_samples=2 if fitting else 1,
        )

    def _pretrained(self, X: Data, y: Array | None, weights: Any, seed: int) -> DBN:
        options: dict[str, Any] = {
            "layers": ["auto", *np.atleast_1d(self.hidden_layer_sizes)],
            "epochs": self.epochs,
            "learning_rate": self.learning_rate,
            "seed": seed,
            "threads": self._threads,
            "transpose": False,
            "weights": weights,
        }
        return pretrain(X, y, **options | dict(self.pretrain_options or {}))

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    @property
    def _threads(self) -> int | None:
        return self.n_jobs if self.n_jobs and self.n_jobs > 0 else None

    @property
    def _run_options(self) -> dict[str, Any]:
        """The options for running the model. A feature may grow from one fold to the next, so
        data on another scale gives only a warning."""
        return {"threads": self._threads, "any_scale": True}


def _weights(sample_weight: Any, data: Data) -> Array | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, float)
    weights = np.full(data.shape[0], weights) if weights.ndim == 0 else weights
    if weights.shape != data.shape[:1]:
        raise ValueError(f"sample_weight has the shape {weights.shape}, not {data.shape[:1]}.")
    return weights


class DBNTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Stack):  # type: ignore[misc]
    """The top layer's features of a pretrained stack.

    `epochs` and `learning_rate` are pretraining's, and `pretrain_options` holds any other options
    of `dbncli.pretrain`. None is chosen from the data. `n_jobs` is the number of threads, by
    default the job's cores. After `fit`, `model_` is a `dbncli.DBN`.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def fit(self, X: Data, y: Any = None, sample_weight: Any = None) -> Self:
        data = self._checked(X, fitting=True)
        self.model_ = self._pretrained(data, None, _weights(sample_weight, data), self._seed())
        self._n_features_out = self.model_.summary()["layers"][-1]
        return self

    def transform(self, X: Data) -> Array:
        data = self._checked(X)
        return self.model_.transform(data, **self._run_options)


class _Network(_Stack):
    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int | str] = (128, 64),
        *,
        epochs: int | Sequence[int] | None = None,
        learning_rate: float | Sequence[float] | None = None,
        pretrain_options: _Options = None,
        finetune_epochs: int | None = None,
        finetune_learning_rate: float | None = None,
        dropout: float | None = None,
        members: int | None = None,
        finetune_options: _Options = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            hidden_layer_sizes,
            epochs=epochs,
            learning_rate=learning_rate,
            pretrain_options=pretrain_options,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.finetune_epochs = finetune_epochs
        self.finetune_learning_rate = finetune_learning_rate
        self.dropout = dropout
        self.members = members
        self.finetune_options = finetune_options

    def _require_targets(self, y: Any) -> None:
        if y is None:
            raise ValueError("Fitting requires y to be passed, but the target y is None.")

    def _fit(
        self, X: Data, y: Array, task: str, weights: Array | None, emphasis: Array | None = None
    ) -> Self:
        """Pretrain and fine-tune. `emphasis` multiplies the rows' weights in fine-tuning."""
        check_consistent_length(X, y)
        seed = self._seed()
        options: dict[str, Any] = {
            "task": task,
            "epochs": self.finetune_epochs,
            "learning_rate": self.finetune_learning_rate,
            "dropout": self.dropout,
            "members": self.members,
            "weights": weights
            if emphasis is None
            else emphasis * (1 if weights is None else weights),
            "any_scale": True,
            "seed": seed,
            "threads": self._threads,
        }
        stack = self._pretrained(X, y, weights, seed)
        self.model_ = finetune(stack, X, y, **options | dict(self.finetune_options or {}))
        return self


class DBNClassifier(ClassifierMixin, _Network):  # type: ignore[misc]
    """A stack that is pretrained, then fine-tuned to classify.

    It has the parameters of `DBNTransformer`, and those of fine-tuning: `finetune_epochs`,
    `finetune_learning_rate`, `dropout`, `members`, and any others of `dbncli.finetune` in
    `finetune_options`. `class_weight` is "balanced", or a dictionary from labels to weights.
    """

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int | str] = (128, 64),
        *,
        epochs: int | Sequence[int] | None = None,
        learning_rate: float | Sequence[float] | None = None,
        pretrain_options: _Options = None,
        finetune_epochs: int | None = None,
        finetune_learning_rate: float | None = None,
        dropout: float | None = None,
        members: int | None = None,
        finetune_options: _Options = None,
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            hidden_layer_sizes,
            epochs=epochs,
            learning_rate=learning_rate,
            pretrain_options=pretrain_options,
            finetune_epochs=finetune_epochs,
            finetune_learning_rate=finetune_learning_rate,
            dropout=dropout,
            members=members,
            finetune_options=finetune_options,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.class_weight = class_weight

    def fit(self, X: Data, y: Any, sample_weight: Any = None) -> Self:
        self._require_targets(y)
        data = self._checked(X, fitting=True)
        labels = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        emphasis = compute_sample_weight(self.class_weight, labels) if self.class_weight else None
        self._fit(data, labels, "classify", _weights(sample_weight, data), emphasis)
        # dbn has its own order of classes.
        names = list(map(str, self.model_.classes or ()))
        self._columns = places_among(list(map(str, self.classes_)), names)
        if sorted(self._columns) != list(range(len(names))):
            raise ValueError("Some labels are empty, or are one number spelled in several ways.")
        return self

    def predict_proba(self, X: Data) -> Array:
        data = self._checked(X)
        shares = self.model_.predict_proba(data, **self._run_options)[:, self._columns].astype(
            float
        )
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def predict(self, X: Data) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


class DBNRegressor(RegressorMixin, _Network):  # type: ignore[misc]
    """As `DBNClassifier`, for one quantity or several."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Data, y: Any, sample_weight: Any = None) -> Self:
        self._require_targets(y)
        data, values = self._checked(X, fitting=True), check_array(y, ensure_2d=False, dtype=float)
        self._target_shape = values.shape[1:]
        return self._fit(data, values, "regress", _weights(sample_weight, data))

    def predict(self, X: Data) -> Array:
        data = self._checked(X)
        values = self.model_.predict(data, **self._run_options)
        return np.asarray(values).reshape(-1, *self._target_shape)

    def predict_interval(self, X: Data, level: float = 0.9) -> tuple[Array, Array]:
        """Return the lower and the upper ends of intervals that hold this share of the targets.
        Each has the shape of `predict`'s result."""
        data = self._checked(X)
        columns = self.model_.predict(data, interval=level, **self._run_options)
        assert isinstance(columns, dict)
        lower, upper = (
            columns_of(columns, end).reshape(-1, *self._target_shape) for end in ("lower", "upper")
        )
        return lower, upper
