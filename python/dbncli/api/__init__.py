"""The Python API: the commands' own library functions, with arrays in and arrays out."""

from dbncli.api.functions import evaluate, finetune, load, pretrain
from dbncli.api.model import DBN
from dbncli.errors import InputError, RunError

__all__ = ["DBN", "InputError", "RunError", "evaluate", "finetune", "load", "pretrain"]
