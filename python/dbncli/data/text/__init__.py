"""From bytes to columns of cells: text encodings, separators, headers and spelled numbers."""
