"""The shape of a row, and the encoding of images and signals for convolution."""

import math

from dbncli.architecture import MOST_COLOURS, Image
from dbncli.data.dataset import Dataset
from dbncli.data.fields.values import SchemaReader
from dbncli.data.matrices import spread_sample
from dbncli.encoding.binary import Pixels
from dbncli.encoding.channels import Channels
from dbncli.encoding.real import Numbers, varies
from dbncli.errors import InputError
from dbncli.settings.training import EncodingSettings

_SAMPLED_CELLS = 1 << 21


def shape_of(data: Dataset, inputs: int, given: tuple[int, ...] | None) -> tuple[int, ...]:
    """--shape, or else the data's own axes; () if it has none."""
    windows = data.choices.preparation.windows
    if given is None:
        if windows:
            return (1, *windows.shape)
        shape = (
            data.content.shape[1:]
            if len(data.content.shape) == 3 and data.content.shape[0] == 1
            else data.content.shape
        )
        return shape if len(shape) > 1 and math.prod(shape) == inputs else ()
    if math.prod(given) != inputs:
        raise InputError(
            f"--shape {'x'.join(map(str, given))} holds {math.prod(given):,} values, but "
            f"{data.name} has {inputs:,} columns of input."
        )
    check_axes(data, given, "--shape is")
    return (1, *windows.shape) if windows else given


def fit_image(
    reader: SchemaReader, shape: tuple[int, ...], settings: EncodingSettings
) -> Pixels | Channels:
    """One part for all the columns, even those that are constant."""
    data, columns = reader.data, reader.schema.inputs
    if not 1 <= len(shape) <= 3:
        side = math.isqrt(len(columns))
        example = f"{side}x{side}" if side**2 == len(columns) else "HEIGHTxWIDTH"
        raise InputError(
            f"Convolution needs the shape of a row of {data.name}: add --shape {example} for an "
            f"image, or --shape {len(columns)} for a signal."
        )
    if not settings.shape and len(shape) == 3 and 1 < shape[0] <= MOST_COLOURS < shape[2]:
        raise InputError(_channels_first(data))
    if (
        settings.visible in ("bins", "categorical", "counts")
        or settings.categorical
        or settings.numeric
    ):
        raise InputError(
            "Convolution takes binary or Gaussian units, and no --categorical or --numeric."
        )
    values = reader.numbers(columns, "Convolution takes only numbers: see --target and --ignore.")
    sample = spread_sample(values, _SAMPLED_CELLS)
    sample = sample.reshape(len(sample), -1, Image.of(shape).channels)
    channels = sample.reshape(-1, sample.shape[2]).T
    if not any(varied := list(map(varies, channels))):
        raise InputError(f"{data.name} has nothing to learn from: its values are constant.")
    judged = sample[:, :, varied].reshape(len(sample), -1)  # an opaque alpha says nothing
    binary = settings.visible == "binary" or (
        not (settings.visible or data.choices.preparation.windows)
        and Pixels.fit(columns[: judged.shape[1]], judged, forced=False, shaped=True)
    )
    if binary and (pixels := Pixels.fit(columns, values, forced=True, shaped=True)):
        return pixels
    if settings.visible == "binary":
        raise InputError("--visible binary needs an image in 0..1, 0..255 or -1..1.")
    return Channels(columns=columns, each=Numbers.fit_channels(channels))


def check_axes(data: Dataset, shape: tuple[int, ...], whose: str) -> None:
    """The same number of values in another arrangement would be scrambled."""
    own, wanted = ([size for size in each if size > 1] for each in (data.content.shape, shape))
    if len(data.content.shape) > 1 and math.prod(own) == math.prod(wanted) and own != wanted:
        raise InputError(
            f"The rows of {data.name} are {_sizes(data.content.shape)}, but {whose} "
            f"{_sizes(shape)}. Give height, width and then any channels."
        )


def _sizes(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))


def _channels_first(data: Dataset) -> str:
    return (
        f"The rows of {data.name} are {_sizes(data.content.shape)}, so their channels seem to "
        "come first. Save them last, as numpy.moveaxis(X, 1, -1) does."
    )
