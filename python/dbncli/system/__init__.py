"""The native core, the machine, worker processes, and input and output files."""
