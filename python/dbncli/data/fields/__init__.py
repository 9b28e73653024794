"""What cells mean: settling a schema in training, and reading every file by it."""
