"""Whether a model's rows are images, and grids of them as PNG."""

import base64
import io
import math

import matplotlib
import numpy as np
from PIL import Image

from dbncli.arrays import Array
from dbncli.encoding.category import Category
from dbncli.encoding.encoding import Encoding
from dbncli.errors import InputError
from dbncli.results.pictures import picture_grid, picture_shape

ACROSS = 12
MOST_PIXELS = 300_000  # in one grid


def image_shape(encoding: Encoding) -> tuple[int, ...] | None:
    """Nobody asked for pictures here, so a table that merely has 9 or 16 columns is no image."""
    words = any(isinstance(part, Category) for part in encoding.parts)
    if encoding.preparation.windows or encoding.counts or encoding.has_bins or words:
        return None
    try:
        shape = picture_shape(encoding, 1)
    except InputError:
        return None
    stated = sum(size > 1 for size in encoding.shape) > 1
    likely = shape[0] >= 8 if encoding.pixels else shape[0] >= 16 and not encoding.schema.names
    constants = (encoding.schema.fields[column].value for column, _ in encoding.schema.left_out())
    return shape if (stated or likely) and all(isinstance(c, float) for c in constants) else None


def coloured(values: Array, scale: str) -> Array:
    """RGB bytes for values from 0 to 1, by one of Matplotlib's colour maps."""
    return np.asarray(matplotlib.colormaps[scale](values, bytes=True))[..., :3]


def signed(pictures: Array) -> Array:
    """RGB bytes for weights from -1 to 1: red and blue, unless they have colours of their own."""
    shades = (pictures + 1) / 2
    return coloured(shades, "RdBu_r") if pictures.ndim == 3 else (255 * shades).astype(np.uint8)


def grid_png(pictures: Array, most_pixels: int = MOST_PIXELS) -> str:
    """Large pictures are thinned out to fit."""
    step = math.ceil(math.sqrt(math.prod(pictures.shape[:3]) / most_pixels))
    return png(picture_grid(pictures[:, ::step, ::step], ACROSS, border=255))


def png(picture: Array) -> str:
    Image.fromarray(picture).save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()
