"""Names for the kinds of array that pass between modules."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float32]
RowNumbers = NDArray[np.int64]
Runs = Sequence[tuple[str, int]]  # a visible layer, as types of unit and their numbers
