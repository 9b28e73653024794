"""Samples in the data's own form: a table, sequences, or a grid of pictures."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.encoding.binary import Presence
from dbncli.encoding.encoding import Encoding
from dbncli.errors import InputError
from dbncli.inference import Result
from dbncli.outputs import open_output

MOST_PICTURES = 10_000
_SIDE = 800  # small pictures are enlarged to make a grid about this wide


def as_table(encoding: Encoding, units: Floats, mean: bool) -> Result:
    """The input columns that the model knows, constants included, in their training order."""
    columns: dict[int, Array] = {}
    for part, span in encoding.spans():
        if isinstance(part, Presence):
            for column, present in zip(part.columns, (units[:, span] > 0.5).T, strict=True):
                known = columns.get(column, np.full(len(units), part.constants.get(column, np.nan)))
                columns[column] = np.where(present | mean, known, np.nan)
        else:
            columns |= dict(zip(part.columns, part.decode(units[:, span], mean).T, strict=True))
    for each in encoding.left_out:
        if each.value is not None:
            columns[each.column] = np.full(len(units), each.cell())
    named = {encoding.layout.header(column): columns[column] for column in sorted(columns)}
    if encoding.layout.names is None and all(c.dtype.kind == "f" for c in named.values()):
        return Result({}, np.stack(list(named.values()), axis=1), list(named))
    return Result(named)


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
    if not numeric or math.prod(shape) != columns or len(shape) < 2 or shape[2:] not in ((), (3,)):
        raise InputError(
            "Only grey or RGB images can be written as .png, and this data is neither."
        )
    if count > MOST_PICTURES:
        raise InputError(f"A .png holds up to {MOST_PICTURES:,} samples.")
    return shape


def write_png(
    tables: Iterator[Result], encoding: Encoding, shape: tuple[int, ...], path: str
) -> None:
    from PIL import Image

    values = np.concatenate([table.numbers() for table in tables]).astype(np.float64)
    pixels = encoding.pixels
    low, high = (pixels.low, pixels.high) if pixels else (np.nanmin(values), np.nanmax(values))
    shades = np.nan_to_num((values - low) / ((high - low) or 1) * 255).round().astype(np.uint8)
    across = math.ceil(math.sqrt(len(values)))
    height, width = shape[0] + 1, shape[1] + 1
    size = (math.ceil(len(values) / across) * height + 1, across * width + 1)
    grid = np.full(size + shape[2:], 96, np.uint8)
    for number, picture in enumerate(shades.reshape(-1, *shape)):
        top, left = number // across * height + 1, number % across * width + 1
        grid[top : top + shape[0], left : left + shape[1]] = picture
    zoom = max(1, min(8, _SIDE // size[1]))
    with open_output(path) as file:
        Image.fromarray(grid.repeat(zoom, axis=0).repeat(zoom, axis=1)).save(file, "PNG")
