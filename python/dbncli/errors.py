"""The failures that users are told about in a sentence, with no traceback."""


class InputError(ValueError):
    """Bad usage or input: nothing was trained or written."""


class RunError(RuntimeError):
    """A run that began and could not finish."""
