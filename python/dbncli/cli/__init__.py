"""The commands: the only code that prints or exits.

Commands import the library inside their bodies, so that `--help` does not wait for NumPy.
"""
