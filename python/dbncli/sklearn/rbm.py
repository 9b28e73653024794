"""scikit-learn's RBM, trained by the core."""

import time
import warnings
from typing import Any, Self

import numpy as np
from sklearn.neural_network import BernoulliRBM
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from dbncli.arrays import Array, RowNumbers
from dbncli.data.matrices import Matrix, blocks, compact, dense, is_sparse
from dbncli.encoding.rows import whole
from dbncli.errors import Diverged
from dbncli.model.layer import base_bias
from dbncli.system.machine import MOST_THREADS, default_threads, useful_threads
from dbncli.system.native import core
from dbncli.training.learners.rbm import work_per_update
from dbncli.training.run.loop import slices


class RBM(BernoulliRBM):  # type: ignore[misc]
    """`BernoulliRBM` with the same parameters, attributes and methods, and faster training.

    The rule is the same too: persistent chains, one sweep and a constant rate. Unlike there, rows
    are shuffled, grey values are sampled, and the visible biases start at the data's base rates.
    """

    components_: Array
    h_samples_: Array

    def fit(self, X: Matrix, y: Any = None) -> Self:
        values = self._start(X, fresh=True)
        generator, rows = check_random_state(self.random_state), values.shape[0]
        self.__dict__.update(self._first_state(values, generator))
        stored = values if is_sparse(values) else compact(values)
        for iteration in range(1, self.n_iter + 1):
            started = time.perf_counter()
            self._learn(stored, generator.permutation(rows), self.batch_size, generator)
            if self.verbose:
                score, seconds = self.score_samples(X).mean(), time.perf_counter() - started
                print(f"[RBM] Pass {iteration}: pseudo-likelihood {score:.2f}, {seconds:.2f} s")
        return self

    def partial_fit(self, X: Matrix, y: Any = None) -> Self:
        """One update, on all of these rows."""
        fresh = not hasattr(self, "components_")
        values = self._start(X, fresh)
        if not hasattr(self, "random_state_"):
            self.random_state_ = check_random_state(self.random_state)
        if not hasattr(self, "h_samples_"):  # the user may have set the others
            self.__dict__.update(self._first_state(values, self.random_state_) | vars(self))
        self._learn(values, np.arange(values.shape[0]), values.shape[0], self.random_state_)
        return self

    def score_samples(self, X: Matrix) -> Array:
        """An estimate of each row's pseudo-likelihood, from flipping one of its bits. The row's
        content picks the bit, so its score does not depend on the other rows."""
        check_is_fitted(self)
        values = validate_data(self, X, accept_sparse="csr", reset=False)
        (rows, width), rbm = values.shape, self._rbm()
        keys = check_random_state(self.random_state).randint(width, size=width + 1)
        gains = np.empty(rows)
        for block in blocks(rows, width):
            v = dense(values[block]).astype(np.float32, order="C")
            before = rbm.free_energy(whole(v), 1)
            bit = np.arange(len(v)), ((v > 0.5) @ keys[1:] + keys[0]) % width
            v[bit] = 1 - v[bit]
            gains[block] = rbm.free_energy(whole(v), 1) - before
        return np.asarray(-width * np.logaddexp(0, -gains))

    def _rbm(self) -> core.Rbm:
        return core.Rbm(self.components_.T, self.intercept_visible_, self.intercept_hidden_)

    def _start(self, X: Matrix, fresh: bool) -> Matrix:
        self._validate_params()
        floats = (np.float64, np.float32)
        values = validate_data(self, X, accept_sparse="csr", dtype=floats, order="C", reset=fresh)
        if values.min() < 0 or values.max() > 1:
            warnings.warn(
                "RBM takes values in 0..1 and clips others. DBNTransformer takes raw data.",
                stacklevel=3,
            )
        return values

    def _first_state(self, values: Matrix, generator: np.random.RandomState) -> dict[str, Any]:
        (rows, visible), hidden, dtype = values.shape, self.n_components, values.dtype
        means = np.asarray(values.mean(axis=0)).ravel().clip(0, 1)
        return {
            "components_": generator.normal(0, 0.01, (visible, hidden)).astype(dtype).T,
            "intercept_visible_": base_bias(means, rows, [("binary", visible)]).astype(dtype),
            "intercept_hidden_": np.zeros(hidden, dtype),
            "h_samples_": np.zeros((self.batch_size, hidden), dtype),
            "_n_features_out": hidden,
        }

    def _learn(
        self, values: Matrix, order: RowNumbers, batch_size: int, generator: np.random.RandomState
    ) -> None:
        """Make one pass. The state comes from the attributes and goes back to them, so that users
        may change them in between."""
        rbm = self._rbm()
        chains, seed = len(self.h_samples_), generator.randint(2**32, dtype=np.uint32)
        rule = core.ContrastiveDivergence(rbm, core.LearningRule(chains=chains, seed=int(seed)))
        rule.start_chains(whole(self.h_samples_.astype(np.float32, order="C")))
        work = work_per_update(self.components_.size, batch_size, chains)
        threads = useful_threads(work, min(default_threads(), MOST_THREADS))
        step = 0
        for numbers, count in slices(order, batch_size, 0, work, values.shape[1]):
            if is_sparse(values) or values.dtype == np.float64:
                rows = whole(dense(values[numbers]).astype(np.float32))
            else:
                rows = core.Rows(values, numbers)
            rule.train(rows, batch_size, step, np.full(count, self.learning_rate), threads)
            step += count
        if not rbm.finite():
            raise Diverged(f"Training diverged: try a learning_rate below {self.learning_rate}.")
        weight, visible, hidden = (each.astype(self.components_.dtype) for each in rbm.parameters())
        self.components_, self.intercept_visible_ = weight.T, visible
        self.intercept_hidden_, self.h_samples_ = hidden, rule.chains().astype(weight.dtype)
