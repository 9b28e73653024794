"""Deep Belief Networks: the library behind the `dbn` command."""

__version__ = "0.1.0"
