"""Comparing ways to train, on held-out folds."""
