"""Running a model on rows, and measuring how well it does."""
