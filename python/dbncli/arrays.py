"""Names for the kinds of array that pass between modules."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float32]
RowNumbers = NDArray[np.int64]
# A visible layer: for each group of units in turn, its type and its number of units.
UnitGroups = Sequence[tuple[str, int]]
