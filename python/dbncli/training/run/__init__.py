"""What every training run has: a plan, the one loop, checkpoints and ranks."""
