"""The failures that users are told about in a sentence, with no traceback."""


class InputError(ValueError):
    """Bad usage or input: nothing was trained or written."""


class RowError(InputError):
    """A fault in one row, which leaves the others usable."""


class DataWarning(UserWarning):
    """The Python API's form of a command's note that something was skipped, clipped, recoded or
    unknown."""


class RunError(RuntimeError):
    """A run that began and could not finish."""


class Diverged(RunError):
    """Training went wrong, and would again from any checkpoint."""


class Stopped(Exception):
    """A signal ended the run, and its work was saved."""

    def __init__(self, signal: int) -> None:
        self.signal = signal
