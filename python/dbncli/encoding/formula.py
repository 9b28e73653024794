"""How a part's units follow from the cells, as numbers from which every export is written."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dbncli.arrays import Array

Constants = float | Sequence[float] | Array  # one for all of a part's units, or one for each


@dataclass(frozen=True)
class Formula:
    """The units of one part. With x for a unit's cell, its value is, by `kind`:

    - binary: (x - shift) / scale, clipped to 0..1
    - number: x is clipped to low..high, y = x - shift, then y = asinh(y / knee) unless the knee
      is 0, and the unit is (y - centre) / scale
    - count: log(1 + x), rounded
    - presence: 1 if the cell is filled
    - category: 1 if the cell is the unit's category

    Before all that, if the period is not 0, x becomes floor(x / tick) modulo the period.
    An empty cell gives `fill`. With the defaults, a value in 0..1 passes unchanged.
    """

    kind: Literal["binary", "number", "count", "presence", "category"]
    column: Sequence[int]  # for each unit, its column in the schema
    category: Constants = -1  # a place among the column's categories
    tick: Constants = 1.0
    period: Constants = 0.0
    low: Constants = 0.0
    high: Constants = 1.0
    shift: Constants = 0.0
    knee: Constants = 0.0
    centre: Constants = 0.0
    scale: Constants = 1.0
    fill: Constants = 0.0
    least: Constants = 0.0  # a decoded value is clipped to least..most
    most: Constants = 1.0
    whole: Constants = False  # whether the column held only whole numbers in training

    def standardised(self, cells: Constants) -> Array:
        """For the kind `number`: each unit's value for its cell, without clipping."""
        y, bent = np.subtract(cells, self.shift), np.greater(self.knee, 0)
        y = np.where(bent, np.arcsinh(y / np.where(bent, self.knee, 1)), y)
        return np.asarray((y - self.centre) / self.scale)
