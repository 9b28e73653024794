"""Rows as pictures."""

import math

import numpy as np

from dbncli.architecture import Image
from dbncli.arrays import Array
from dbncli.encoding.encoding import Encoding
from dbncli.errors import InputError

MOST_PICTURES = 10_000


def picture_shape(encoding: Encoding, count: int) -> tuple[int, ...]:
    """The shape of the training arrays' rows, or else a square."""
    columns = len(encoding.schema.inputs)
    shape = tuple(size for size in encoding.shape if size > 1) or (math.isqrt(columns),) * 2
    known = len(encoding.schema.of_kind("number", "category", "constant"))
    numeric = all(kind != "softmax" for kind, _ in encoding.unit_groups()) and known == columns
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
