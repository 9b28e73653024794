import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_score
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import dbncli
from dbncli import DataWarning
from dbncli.sklearn import RBM, DBNClassifier, DBNRegressor, DBNTransformer
from helpers import houses, patterns

BRIEF = {"hidden_layer_sizes": (16,), "epochs": 2, "n_jobs": 1}


@pytest.mark.filterwarnings("ignore:RBM takes values")
@pytest.mark.parametrize(
    "estimator",
    [
        RBM(8, n_iter=2),
        DBNTransformer(**BRIEF),
        DBNClassifier(**BRIEF, finetune_epochs=30),
        DBNRegressor(**BRIEF, finetune_epochs=30),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_the_estimator_checks_pass(estimator):
    reason = "weighted rows meet other random numbers than repeated ones"
    inexact = {f"check_sample_weight_equivalence_on_{k}_data": reason for k in ("dense", "sparse")}
    results = check_estimator(estimator, expected_failed_checks=inexact, on_fail=None, on_skip=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(r["status"] == "passed" for r in results) > 30


def test_rbm_stands_in_for_scikit_learns():
    bits = (patterns(300)[0].reshape(300, -1) > 0) * 1.0
    gentle = {"learning_rate": 0.01, "n_iter": 60, "random_state": 0}
    ours, theirs = (kind(12, **gentle).fit(bits) for kind in (RBM, BernoulliRBM))
    assert ours.get_params() == theirs.get_params()
    for name, value in vars(theirs).items():
        assert np.shape(getattr(ours, name)) == np.shape(value)
        assert np.asarray(getattr(ours, name)).dtype == np.asarray(value).dtype

    many = (patterns(20_000)[0].reshape(20_000, -1) > 0) * 1.0
    untrained, own, of_theirs = (
        BernoulliRBM.score_samples(rbm, many) for rbm in (RBM(12, n_iter=0).fit(bits), ours, theirs)
    )
    assert np.mean(own - untrained) > 0.8 * np.mean(of_theirs - untrained) > 0
    gaps = ours.score_samples(many) - own
    assert abs(gaps.mean()) < 4 * gaps.std() / len(gaps) ** 0.5
    sparse = RBM(12, **gentle).fit(scipy.sparse.csr_array(bits))
    assert np.array_equal(sparse.components_, ours.components_)


@pytest.mark.parametrize("chain", [0, 1])
def test_partial_fit_makes_one_update_from_the_stored_chains(chain):
    """Weights so strong that the visible units copy the chain leave nothing to chance."""
    data = np.array([[1.0, 0], [1, 1], [0, 0]])
    rbm = RBM(1, batch_size=4, learning_rate=0.5)
    rbm.components_, rbm.intercept_visible_ = np.array([[60.0, 60]]), np.array([-30.0, -30])
    rbm.intercept_hidden_ = np.array([-90.0])
    if chain:
        rbm.h_samples_ = np.ones((4, 1))
    rbm.partial_fit(data)
    assert np.allclose(rbm.intercept_visible_, -30 + 0.5 * (data.mean(axis=0) - chain))
    assert np.allclose(rbm.components_, 60 + 0.5 * (1 / 3 - chain))
    assert np.all(rbm.h_samples_ == chain)


def test_a_pipeline_is_searched_in_parallel_and_pickled():
    images, labels = patterns(200)
    images = images.reshape(200, -1) / 255
    pipeline = make_pipeline(
        RBM(16, learning_rate=0.02, random_state=0), DBNTransformer(16), LogisticRegression(C=100)
    )
    grid = {"dbntransformer__epochs": np.array([0, 60]), "rbm__n_iter": [30]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(images, labels)
    assert search.best_score_ > 0.9
    copy = pickle.loads(pickle.dumps(search.best_estimator_))
    assert np.array_equal(copy.predict_proba(images), search.predict_proba(images))


@pytest.mark.parametrize(
    "classes", [[1, 2, 3], ["b", "NA", "10"], ["10", "9", "1"], [2.0, 0.0, 5.0]]
)
def test_the_inner_model_and_validation_have_the_real_labels(classes):
    images, numbers = patterns(150, classes=3)
    labels = np.array(classes)[numbers]
    options = {"validation": (images[100:], labels[100:]), "epochs": 20}
    classifier = DBNClassifier(**BRIEF, finetune_options=options).fit(images[:100], labels[:100])
    assert classifier.score(images, labels) > 0.9
    assert dbncli.evaluate(classifier.model_, images, labels)["accuracy"] > 0.9


def test_data_frames_keep_their_text_and_gaps():
    train, test = (pd.DataFrame(houses(300, seed)).replace("NA", None) for seed in (0, 1))
    inputs = ["area", "district", "age", "garden"]
    brief = {"hidden_layer_sizes": 32, "epochs": 5, "finetune_epochs": 60}
    classifier = DBNClassifier(**brief).fit(train[inputs], train["grade"])
    assert list(classifier.classes_) == ["high", "low"]
    assert classifier.score(test[inputs], test["grade"]) > 0.85
    regressor = DBNRegressor(**brief).fit(train[inputs], train[["price", "rent"]])
    assert regressor.score(test[inputs], test[["price", "rent"]]) > 0.85


@pytest.mark.parametrize("kind", [DBNClassifier, DBNRegressor])
def test_members_is_a_parameter(rng, kind):
    X, y = rng.normal(size=(40, 2)), np.arange(40) % 2
    for members in (1, 3):
        model = kind(4, epochs=1, finetune_epochs=1).set_params(members=members).fit(X, y).model_
        assert model.summary()["finetuning"]["members"] == members


def test_weights_of_rows_and_of_classes_move_the_answer(rng):
    X, y = rng.normal(size=(300, 1)), np.arange(300) % 2

    def share_of_ones(sample_weight=None, **parameters):
        model = DBNClassifier(4, epochs=2, finetune_epochs=60, **parameters)
        return model.fit(X, y, sample_weight=sample_weight).predict_proba(X)[:, 1].mean()

    assert share_of_ones() < 0.6 < 0.75 < share_of_ones(1 + 8 * y)
    assert share_of_ones(class_weight={0: 9, 1: 1}) < 0.25
    weighted = DBNRegressor(4, epochs=2, finetune_epochs=60).fit(X, y, sample_weight=1 + 8 * y)
    assert weighted.predict(X).mean() > 0.75


def test_an_array_of_objects_and_one_long_column(rng):
    colours = rng.choice(["red", "blue"], 200)
    X = np.array([colours, rng.normal(size=200)], object).T
    assert DBNClassifier(8).fit(X, colours == "red").score(X, colours == "red") == 1
    assert DBNTransformer(3, epochs=1).fit_transform(rng.normal(size=(2000, 1))).shape == (2000, 3)


def test_a_feature_that_grows_from_fold_to_fold_is_a_warning(rng):
    X = np.exp(np.linspace(0, 20, 300))[:, None] * rng.uniform(1, 2, (300, 2))
    model = DBNRegressor(4, epochs=2, finetune_epochs=2)
    with pytest.warns(DataWarning) as caught:
        scores = cross_val_score(model, X, X[:, 0], cv=TimeSeriesSplit(3), error_score="raise")
    assert np.isfinite(scores).all() and any("another scale" in str(w.message) for w in caught)
