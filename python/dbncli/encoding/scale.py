"""Noticing that a later file is in other units than the training data."""

from collections.abc import Sequence

import numpy as np

from dbncli.data.matrices import Matrix, dense
from dbncli.data.schema import Schema
from dbncli.encoding.binary import Pixels
from dbncli.encoding.channels import Channels
from dbncli.encoding.part import Part
from dbncli.encoding.real import FEWEST_RESCALED_ROWS, Numbers

_JUDGED_ROWS = 1024
_JUDGED_CELLS = 1 << 22


def other_scale(schema: Schema, parts: Sequence[Part], sources: Sequence[Matrix]) -> str | None:
    """Say how the first rows are on another scale than training's, if most columns are. One column
    that has merely moved, as a temperature does in winter, is not enough."""
    judged, examples, plain = 0, [], False
    for part, source in zip(parts, sources, strict=True):
        rows = dense(source[: min(_JUDGED_ROWS, 1 + _JUDGED_CELLS // len(part.columns))])
        if isinstance(part, Pixels) and part.on_another_scale(rows):
            return (
                f"it has values in {np.nanmin(rows):g}..{np.nanmax(rows):g}, but the model was "
                f"trained on {part.low}..{part.high}"
            )
        if isinstance(part, Channels):
            rows, part = part.by_channel(rows), part.each
        if isinstance(part, Numbers) and len(rows) >= FEWEST_RESCALED_ROWS:
            judged += len(part.columns)
            rescaled = part.rescaled(rows)
            plain |= bool(rescaled.any())
            examples += [
                f"column {schema.title(part.columns[i])} has values in "
                f"{np.nanmin(rows[:, i]):g}..{np.nanmax(rows[:, i]):g}, but was trained on "
                f"{part.least[i]:g}..{part.most[i]:g}, around {part.shift[i]:g}"
                for i in np.flatnonzero(rescaled | part.moved(rows))
            ]
    return examples[0] if 2 * len(examples) > judged and (plain or len(examples) > 1) else None
