"""The stack as a probability distribution: likelihood, scores, samples and imputation."""
