"""Samples in the data's own form: a table, sequences, or a grid of pictures."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from dbncli.arrays import Floats
from dbncli.data.column import Column
from dbncli.encoding.encoding import Encoding
from dbncli.model.model import Model
from dbncli.results.pictures import picture_grid, shades
from dbncli.results.result import Result, as_table
from dbncli.system.outputs import open_output

_SIDE = 800  # small pictures are enlarged to make a grid about this wide


def sample_table(model: Model, units: Floats, mean: bool, generator: np.random.Generator) -> Result:
    """Samples as a table, with any label first, if the training data had a column for it."""
    table = as_table(model.encoding, units, mean, None if mean else generator)
    if model.labels is None:
        return table
    (labels,) = model.labels.task.predictions(units[:, model.sizes[0] :]).values()
    column = Column.of_words(labels) if labels.dtype.kind == "U" else Column(labels)
    by_file = ["label"] if model.encoding.preparation.label_pattern else []
    kept = dict.fromkeys(model.labels.targets.names or by_file, labels)
    return replace(table, kept=kept, labels=[column])


def write_fasta(tables: Iterable[Result], path: str) -> None:
    sequences = (
        letters for table in tables for letters in zip(*table.columns.values(), strict=True)
    )
    with open_output(path) as file:
        for number, letters in enumerate(sequences, 1):
            file.write(f">sample{number}\n{''.join(letters)}\n".encode())


def write_png(
    tables: Iterator[Result], encoding: Encoding, shape: tuple[int, ...], path: str
) -> None:
    import PIL.Image

    values = np.concatenate([table.numbers() for table in tables])
    across = math.ceil(math.sqrt(len(values)))
    grid = picture_grid(shades(values, encoding).reshape(-1, *shape), across)
    zoom = max(1, min(8, _SIDE // grid.shape[1]))
    with open_output(path) as file:
        PIL.Image.fromarray(grid.repeat(zoom, axis=0).repeat(zoom, axis=1)).save(file, "PNG")
