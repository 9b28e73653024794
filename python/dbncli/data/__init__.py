"""Reading data files into one dataset type."""
