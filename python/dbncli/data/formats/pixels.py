"""One PNG or JPEG image as an array of 8 or 16 bits, brought to a given shape."""

import contextlib
from collections.abc import Iterator
from typing import IO

import numpy as np
from PIL import Image, ImageOps

from dbncli.arrays import Array
from dbncli.errors import RowError

File = str | IO[bytes]

_PNG_MAGIC, _JPEG_MAGIC = b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff"
_DEPTH, _COLOUR_TYPE = 24, 25  # These are places of bytes in a PNG file.
_RGB, _GREY_ALPHA, _RGB_ALPHA = 2, 4, 6  # These are colour types of PNG.
_GREY_MODES = ("1", "L", "LA", "I", "I;16")
_LUMA = (0.299, 0.587, 0.114)  # Pillow turns colour into grey with these weights.
_WHITE = 65535


def is_image(file: File) -> bool:
    return _head(file).startswith((_PNG_MAGIC, _JPEG_MAGIC))


def has_16_bits(file: File) -> bool:
    return _deep_colour_type(file) is not None


def size_and_colour(file: File, name: str) -> tuple[tuple[int, int], bool]:
    """The image's height and width, and whether it is in colour."""
    deep_grey = _deep_colour_type(file) == _GREY_ALPHA  # Pillow takes this for RGBA.
    with _opened(file, name) as image:
        if image.mode == "P":
            colour = bool(np.ptp(np.asarray(image.convert("RGB")), axis=2).any())
        else:
            colour = image.mode not in _GREY_MODES and not deep_grey
        return (image.height, image.width), colour


def read_pixels(file: File, name: str, shape: tuple[int, ...], bits: int) -> Array:
    """One flat row, with the channels last. What is transparent is shown on white."""
    if bits == 8:
        return _bytes(file, name, shape)
    if (colour_type := _deep_colour_type(file)) is None:
        return _bytes(file, name, shape) * np.uint16(257)
    planes = _deep_channels(file, name, colour_type).astype(np.float64)
    if colour_type in (_GREY_ALPHA, _RGB_ALPHA):
        planes = _WHITE - (_WHITE - planes[..., :-1]) * planes[..., -1:] / _WHITE
    channels = 3 if shape[2:] == (3,) else 1
    if planes.shape[2] > channels:
        planes = (planes * _LUMA).sum(axis=2, keepdims=True)
    resized = [
        np.asarray(Image.fromarray(plane).resize((shape[1], shape[0])))
        for plane in planes.astype(np.float32).transpose(2, 0, 1)
    ]
    stacked = np.dstack(resized * (channels // len(resized)))
    return np.asarray(stacked.round().clip(0, _WHITE), np.uint16).ravel()


def _bytes(file: File, name: str, shape: tuple[int, ...]) -> Array:
    with _opened(file, name) as image:
        if image.mode.startswith("I"):  # Pillow would clip these 16 bits.
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if image.has_transparency_data:
            paper = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(paper, image.convert("RGBA"))
        image = image.convert("RGB" if shape[2:] == (3,) else "L")
        return np.asarray(image.resize((shape[1], shape[0]))).ravel()


def _deep_channels(file: File, name: str, colour_type: int) -> Array:
    """All 16 bits of a PNG, by row, column and channel.

    Pillow keeps only the high bytes of an image that has several channels. It gives the others
    when it is told that the same bytes are laid out differently.
    """

    def decoded(layout: str | None = None) -> Array:
        with _opened(file, name, layout) as image:
            return np.atleast_3d(np.asarray(image)).astype(np.uint16)

    if colour_type == _GREY_ALPHA:
        both = decoded("RGBA")
        return np.asarray(both[..., 0::2] * 256 + both[..., 1::2])
    if colour_type in (_RGB, _RGB_ALPHA):
        low = decoded("RGB;16L" if colour_type == _RGB else "RGBA;16L")
        return np.asarray(decoded() * 256 + low)
    return decoded()


@contextlib.contextmanager
def _opened(file: File, name: str, layout: str | None = None) -> Iterator[Image.Image]:
    try:
        with Image.open(file, formats=["PNG", "JPEG"]) as image:
            if layout:
                image.tile = [tile._replace(args=layout) for tile in image.tile]
            ImageOps.exif_transpose(image, in_place=True)
            yield image
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise RowError(f"{name} cannot be read as a PNG or JPEG image ({error}).") from error


def _deep_colour_type(file: File) -> int | None:
    """The colour type of a PNG of 16 bits, and None for any other file."""
    head = _head(file)
    deep = head.startswith(_PNG_MAGIC) and len(head) > _COLOUR_TYPE and head[_DEPTH] == 16
    return head[_COLOUR_TYPE] if deep else None


def _head(file: File) -> bytes:
    """The first bytes. A file that cannot be opened has none, and is reported when it is read."""
    if not isinstance(file, str):
        file.seek(0)
        return file.read(_COLOUR_TYPE + 1)
    try:
        with open(file, "rb") as opened:
            return _head(opened)
    except OSError:
        return b""
