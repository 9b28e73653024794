"""A trained model: its layers, its network, its task and its file."""
