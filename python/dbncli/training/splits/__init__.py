"""Holding rows out, for validation or as folds."""
