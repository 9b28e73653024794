"""Deep Belief Networks: the library behind the `dbn` command. See docs/python.md."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dbncli.api import (
        DBN,
        DataWarning,
        InputError,
        RunError,
        crossvalidate,
        dry_run,
        evaluate,
        finetune,
        load,
        pretrain,
    )

__all__ = [
    "DBN",
    "DataWarning",
    "InputError",
    "RunError",
    "crossvalidate",
    "dry_run",
    "evaluate",
    "finetune",
    "load",
    "pretrain",
]
__version__ = "0.2.0.dev0"


def __getattr__(name: str) -> Any:
    """The API is imported on first use, so that `dbn --help` does not wait for NumPy."""
    if name not in __all__:
        raise AttributeError(f"module 'dbncli' has no attribute {name!r}")
    from dbncli import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
