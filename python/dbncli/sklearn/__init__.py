"""Estimators for scikit-learn, which the extra `sklearn` installs."""

from dbncli.sklearn.networks import DBNClassifier, DBNRegressor, DBNTransformer
from dbncli.sklearn.rbm import RBM

__all__ = ["RBM", "DBNClassifier", "DBNRegressor", "DBNTransformer"]
