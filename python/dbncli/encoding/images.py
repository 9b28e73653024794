"""Encoding images and signals. Filters slide over them, so all of a channel has one scaling."""

import math

from dbncli.architecture import MOST_COLOURS, Image, parse_shape
from dbncli.data.dataset import Dataset
from dbncli.data.matrices import dense
from dbncli.encoding.binary import Pixels
from dbncli.encoding.real import Numbers
from dbncli.errors import InputError
from dbncli.settings import EncodingSettings

_SAMPLED_CELLS = 1 << 21


def shape_of(data: Dataset, inputs: int, given: str | None) -> tuple[int, ...]:
    """--shape, or else the data's own axes; () if it has none."""
    if given is None:
        if windows := data.preparation.windows:
            return (1, *windows.shape)
        shape = data.shape[1:] if len(data.shape) == 3 and data.shape[0] == 1 else data.shape
        return shape if len(shape) > 1 and math.prod(shape) == inputs else ()
    if math.prod(shape := parse_shape(given)) != inputs:
        raise InputError(
            f"--shape {given} holds {math.prod(shape):,} values, but {data.name} has {inputs:,} "
            "columns of input."
        )
    if len(data.shape) == 3 and shape != data.shape and shape == (*data.shape[1:], data.shape[0]):
        raise InputError(_channels_first(data))
    return shape


def fit_image(
    data: Dataset, columns: list[int], shape: tuple[int, ...], settings: EncodingSettings
) -> Pixels | Numbers:
    """One part for all the columns, even those that are constant."""
    if not 1 <= len(shape) <= 3:
        side = math.isqrt(len(columns))
        example = f"{side}x{side}" if side**2 == len(columns) else "HEIGHTxWIDTH"
        raise InputError(
            f"Convolution needs the shape of a row of {data.name}: add --shape {example} for an "
            f"image, or --shape {len(columns)} for a signal."
        )
    if not settings.shape and len(shape) == 3 and 1 < shape[0] <= MOST_COLOURS < shape[2]:
        raise InputError(_channels_first(data))
    if settings.visible in ("categorical", "counts") or settings.categorical or settings.numeric:
        raise InputError(
            "Convolution takes binary or Gaussian units, and no --categorical or --numeric."
        )
    values = data.numbers(columns, "Convolution takes only numbers: see --target and --ignore.")
    if settings.visible == "binary" or not (settings.visible or data.preparation.windows):
        if pixels := Pixels.fit(columns, values, forced=settings.visible == "binary"):
            return pixels
        if settings.visible:
            raise InputError("--visible binary needs an image in 0..1, 0..255 or -1..1.")
    sample = dense(values[:: max(1, len(data) * len(columns) // _SAMPLED_CELLS)])
    if not (part := Numbers.fit_channels(columns, sample.reshape(-1, Image.of(shape).channels).T)):
        raise InputError(f"{data.name} has nothing to learn from: its values are constant.")
    return part


def _channels_first(data: Dataset) -> str:
    return (
        f"The rows of {data.name} are {'x'.join(map(str, data.shape))}, so their channels seem to "
        "come first. Save them last, as numpy.moveaxis(X, 1, -1) does."
    )
