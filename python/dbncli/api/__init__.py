"""The Python API: the commands' own library functions, with arrays in and arrays out."""

from dbncli.api.functions import crossvalidate, dry_run, evaluate, finetune, load, pretrain
from dbncli.api.model import DBN
from dbncli.errors import DataWarning, InputError, RunError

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
