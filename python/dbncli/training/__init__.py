"""Pretraining and fine-tuning, on one shared loop."""
