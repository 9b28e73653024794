"""Reading data files, and encoding their columns as visible units."""
