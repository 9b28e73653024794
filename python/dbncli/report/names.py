"""What each visible unit stands for."""

import numpy as np

from dbncli.arrays import Array
from dbncli.encoding.binary import Presence
from dbncli.encoding.category import Category
from dbncli.encoding.encoding import Encoding
from dbncli.report.exhibits import cell


class UnitNames:
    """Names are made only when asked for, since there may be a million units."""

    def __init__(self, encoding: Encoding) -> None:
        self._encoding, self._spans = encoding, encoding.spans()
        self._ends = [span.stop for _, span in self._spans]

    def __getitem__(self, unit: int) -> str:
        part, span = self._spans[np.searchsorted(self._ends, unit, side="right")]
        place = unit - span.start
        if isinstance(part, Category):
            categories = self._encoding.schema.fields[part.columns[0]].categories
            category = cell(categories[place + part.binary]) or "(empty)"
            return f"{self._column(part.columns[0])} = {category}"
        return self._column(part.columns[place]) + " is filled" * isinstance(part, Presence)

    def strongest(self, values: Array, count: int) -> list[tuple[str, float]]:
        """The units with the values furthest from 0, and those as shares of the furthest."""
        units = np.argsort(-np.abs(values), kind="stable")[:count]
        return [(self[u], float(values[u] / abs(values[units[0]]))) for u in units if values[u]]

    def _column(self, column: int) -> str:
        encoding = self._encoding
        if windows := encoding.preparation.windows:
            step, channel = divmod(column, windows.shape[1])
            name = f"bin {step}" if windows.spectrum else f"sample {step + 1}"
            title = cell(windows.recording.header(windows.recording.used[channel]))
            return f"{title}, {name}" if windows.shape[1] > 1 else name
        if encoding.sequences:
            return f"position {column + 1}"
        if encoding.schema.names:
            return cell(encoding.schema.title(column))
        first = 1 if encoding.schema.first_index is None else encoding.schema.first_index
        return f"{'word' if encoding.counts else 'column'} {column + first}"
