"""PNG and JPEG images: one file, or a folder with a subfolder for each class."""

import contextlib
import itertools
import math
import os
from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
from PIL import Image, ImageOps

from dbncli.arrays import Array
from dbncli.data import storage
from dbncli.data.column import Column
from dbncli.data.dataset import Dataset, check_width
from dbncli.data.options import ReadOptions
from dbncli.data.origin import Origin
from dbncli.data.sources import Block
from dbncli.errors import InputError, RowError

_SUFFIXES = (".png", ".jpg", ".jpeg")
_OTHER_IMAGES = (".bmp", ".gif", ".heic", ".tif", ".tiff", ".webp")
_GREY_MODES = ("1", "L", "LA", "I", "I;16")
_CELLS_PER_BLOCK = 1 << 23


class Pictures:
    """Bytes, with the channels last. Given a shape, every image is brought to it."""

    def __init__(
        self, name: str, files: dict[str, str | IO[bytes]], classes: list[str], options: ReadOptions
    ) -> None:
        if options.transpose or options.cuts_windows:
            raise InputError(f"--transpose and --window do not apply to the images of {name}.")
        self._name, self._files, self._classes = name, files, classes
        self._paths, self._skip = list(files), options.skip_bad_rows
        self._shape = options.image_shape or self._common_shape()
        if len(self._shape) < 2 or self._shape[2:] not in ((), (1,), (3,)):
            sizes = "x".join(map(str, self._shape))
            raise InputError(f"{name} holds grey or RGB images, which cannot become {sizes}.")
        check_width(math.prod(self._shape), name)

    def whole(self) -> Dataset:
        values = storage.empty((len(self._paths), math.prod(self._shape)), np.uint8)
        for row, path in enumerate(self._paths):
            values[row] = self._pixels(path)
        return self._dataset(values, slice(None))

    def blocks(self) -> Iterator[Block]:
        size, start = 1 + _CELLS_PER_BLOCK // math.prod(self._shape), 0
        while results := list(map(self._pixels_or_error, self._paths[start : start + size])):
            for failed, group in itertools.groupby(results, lambda r: isinstance(r, RowError)):
                run = list(group)
                rows = slice(start, start := start + len(run))
                yield from run if failed else [self._dataset(np.array(run), rows)]  # type: ignore[misc]

    def _dataset(self, values: Array, rows: slice) -> Dataset:
        paths = self._paths[rows]
        origin = Origin(paths, np.arange(len(paths), dtype=np.int32))
        classes = Column.of_words(np.array(self._classes[rows]), literal=True)
        return Dataset(
            self._name,
            values,
            shape=self._shape,
            labels={"folder": classes} if any(self._classes) else {},
            line_of=lambda row: paths[row],
            stored_as=values.dtype,
            origin=origin,
            kept={"file": origin.column_of(paths)},
        )

    def _common_shape(self) -> tuple[int, ...]:
        sizes: dict[tuple[int, int], str] = {}
        colour = False
        for path in self._paths:
            with self._opened(path) as image:
                sizes.setdefault((image.height, image.width), path)
                colour = colour or _has_colour(image)
            if len(sizes) > 1:
                first, second = (f"{path} is {h}x{w}" for (h, w), path in sizes.items())
                advice = "Give `dbn pretrain` a --shape to resize them to, such as 64x64x3."
                raise InputError(f"{first}, but {second}. {advice}")
        return next(iter(sizes)) + (3,) * colour

    def _pixels_or_error(self, path: str) -> Array | RowError:
        try:
            return self._pixels(path)
        except RowError as error:
            if not self._skip:
                raise
            return error

    def _pixels(self, path: str) -> Array:
        with self._opened(path) as image:
            if image.mode.startswith("I"):  # 16 bits, which Pillow would clip
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            if image.has_transparency_data:
                paper = Image.new("RGBA", image.size, "white")
                image = Image.alpha_composite(paper, image.convert("RGBA"))
            image = image.convert("RGB" if self._shape[2:] == (3,) else "L")
            return np.asarray(image.resize((self._shape[1], self._shape[0]))).ravel()

    @contextlib.contextmanager
    def _opened(self, path: str) -> Iterator[Image.Image]:
        try:
            with Image.open(self._files[path], formats=["PNG", "JPEG"]) as image:
                ImageOps.exif_transpose(image, in_place=True)
                yield image
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise RowError(f"{path} cannot be read as a PNG or JPEG image ({error}).") from error


def _has_colour(image: Image.Image) -> bool:
    if image.mode == "P":
        return bool(np.ptp(np.asarray(image.convert("RGB")), axis=2).any())
    return image.mode not in _GREY_MODES


def read_folder(folder: str, options: ReadOptions) -> Pictures:
    """In the order of their names. Images beside the subfolders have no class."""
    images, subfolders = _listing(folder)
    classes = [""] * len(images)
    for subfolder in subfolders:
        own, deeper = _listing(subfolder)
        if nested := next(filter(_holds_images, deeper), None):
            raise InputError(
                f"{nested} is too deep: a data set is a folder with a subfolder of images for each "
                f"class, as {subfolder} may be."
            )
        images += own
        classes += [os.path.basename(subfolder)] * len(own)
    if not images:
        raise InputError(f"{folder} is a folder with no PNG or JPEG images. Name the files in it.")
    return Pictures(folder, {path: path for path in images}, classes, options)


def _holds_images(folder: str) -> bool:
    return any(
        name.lower().endswith(_SUFFIXES) for _, _, names in os.walk(folder) for name in names
    )


def _listing(folder: str) -> tuple[list[str], Sequence[str]]:
    """Its images and its subfolders, without the hidden ones that systems leave about."""
    try:
        names = sorted(
            name for name in os.listdir(folder) if not name.startswith((".", "__MACOSX"))
        )
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}.") from error
    paths = [os.path.join(folder, name) for name in names]
    folders = list(filter(os.path.isdir, paths))
    paths = [path for path in paths if not os.path.isdir(path)]
    if other := next((path for path in paths if path.lower().endswith(_OTHER_IMAGES)), None):
        raise InputError(f"{other} is neither PNG nor JPEG: convert it, or move it away.")
    images = [path for path in paths if path.lower().endswith(_SUFFIXES)]
    return images, folders
