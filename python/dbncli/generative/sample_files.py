"""Samples in the data's own form: a table, sequences, or a grid of pictures."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from dbncli.architecture import Image
from dbncli.arrays import Array, Floats
from dbncli.data.column import Column
from dbncli.encoding.encoding import Encoding
from dbncli.errors import InputError
from dbncli.model import Model
from dbncli.outputs import open_output
from dbncli.result import Result, as_table

MOST_PICTURES = 10_000
_SIDE = 800  # small pictures are enlarged to make a grid about this wide


def sample_table(model: Model, units: Floats, mean: bool) -> Result:
    """With any label first, if the training data had a column for it."""
    table = as_table(model.encoding, units, mean)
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


def picture_shape(encoding: Encoding, count: int) -> tuple[int, ...]:
    """The shape of the training arrays' rows, or else a square."""
    columns = len(encoding.layout.inputs)
    shape = tuple(size for size in encoding.shape if size > 1) or (math.isqrt(columns),) * 2
    known = len(encoding.used_columns()) + sum(each.value is not None for each in encoding.left_out)
    numeric = all(kind != "softmax" for kind, _ in encoding.runs()) and known == columns
    signal = bool(encoding.shape) and Image.of(encoding.shape).signal
    if (
        signal
        or not numeric
        or math.prod(shape) != columns
        or len(shape) < 2
        or shape[2:] not in ((), (3,))
    ):
        raise InputError(
            "Only grey or RGB images can be written as .png, and this data is neither."
        )
    if count > MOST_PICTURES:
        raise InputError(f"A .png holds up to {MOST_PICTURES:,} samples.")
    return shape


def shades(values: Array, encoding: Encoding) -> Array:
    """Bytes for pixels that are in the data's own units."""
    values, pixels = values.astype(np.float64), encoding.pixels
    low, high = (pixels.low, pixels.high) if pixels else (np.nanmin(values), np.nanmax(values))
    return np.asarray(np.nan_to_num((values - low) / ((high - low) or 1) * 255).round(), np.uint8)


def picture_grid(pictures: Array, across: int, border: int = 96) -> Array:
    """Grey or RGB pictures in rows, with lines of one shade between them."""
    count, *shape = pictures.shape
    height, width = shape[0] + 1, shape[1] + 1
    size = (math.ceil(count / across) * height + 1, across * width + 1)
    grid = np.full((*size, *shape[2:]), border, np.uint8)
    for number, picture in enumerate(pictures):
        top, left = number // across * height + 1, number % across * width + 1
        grid[top : top + shape[0], left : left + shape[1]] = picture
    return grid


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
