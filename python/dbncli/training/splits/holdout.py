"""Which rows a user wants held out."""

import math
from dataclasses import dataclass

from dbncli.data.dataset import Dataset
from dbncli.errors import InputError

_DEFAULT_FRACTION = 0.1
_MOST_DEFAULT_ROWS = 3000


@dataclass(frozen=True)
class Holdout:
    fraction: float | None = None  # None for the default share
    last: bool = False  # the end of the data, rather than rows from all over it

    def __post_init__(self) -> None:
        if not 0 <= (self.fraction or 0) < 1:
            raise InputError(
                f"--validation {self.fraction:g}: a fraction must be at least 0 and below 1."
            )

    def count(self, rows: int) -> int:
        if self.fraction is None:
            return min(math.floor(rows * _DEFAULT_FRACTION), _MOST_DEFAULT_ROWS)
        return math.ceil(round(rows * self.fraction, 6))


Validation = Holdout | Dataset
