"""From sources and options to a dataset: several files, labels beside them, and windows."""
