"""Every option that the commands and the Python API share, each declared once.

The Click options, the config file's keys, the API's keywords and the reference all come from
these declarations. Nothing here imports NumPy, so that `dbn --help` starts quickly.
"""

from dbncli.settings.option import Settings, flag
from dbncli.settings.requests import SWEEPS, SWEEPS_AFTER_CD
from dbncli.settings.training import (
    UP_DOWN_ONLY,
    EncodingSettings,
    FinetuneSettings,
    LayerSettings,
    PerLayer,
    RunSettings,
)

__all__ = [
    "SWEEPS",
    "SWEEPS_AFTER_CD",
    "UP_DOWN_ONLY",
    "EncodingSettings",
    "FinetuneSettings",
    "LayerSettings",
    "PerLayer",
    "RunSettings",
    "Settings",
    "flag",
]
