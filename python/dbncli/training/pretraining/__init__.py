"""Training a stack one layer at a time, without labels."""
