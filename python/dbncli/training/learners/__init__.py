"""What the loop trains: each learner wraps one learning rule of the core."""
