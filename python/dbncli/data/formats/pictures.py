"""PNG and JPEG images: one file, or a folder with a subfolder for each class."""

import itertools
import math
import os
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from dbncli.arrays import Array
from dbncli.data.choices import Choices
from dbncli.data.column import Column
from dbncli.data.content import NumberRows, check_width
from dbncli.data.dataset import Dataset
from dbncli.data.formats.pixels import File, has_16_bits, is_image, read_pixels, size_and_colour
from dbncli.data.matrices import compact
from dbncli.data.options import ReadOptions
from dbncli.data.origin import Origin
from dbncli.data.sources import Block
from dbncli.errors import InputError, RowError
from dbncli.system import storage

_SUFFIXES = (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".pjpeg")
_OTHER_IMAGES = (".bmp", ".gif", ".heic", ".tif", ".tiff", ".webp")
_HIDDEN = (".", "__MACOSX")  # Systems leave files and folders with such names about.
_MOST_NAMED = 3
_CELLS_PER_BLOCK = 1 << 23


class Pictures:
    """Pixels, with the channels last. Every image is brought to one shape and one bit depth."""

    def __init__(
        self,
        name: str,
        files: dict[str, File],
        classes: list[str],
        options: ReadOptions,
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
        self.bits: Literal[8, 16] = options.image_bits or (
            16 if any(map(has_16_bits, files.values())) else 8
        )
        if options.image_bits == 8 and (
            deep := [path for path in files if has_16_bits(files[path])]
        ):
            options.note(
                f"Images of 16 bits are cut to the 8 bits of the training images: {_some(deep)}."
            )

    def pixels(self, path: str) -> Array:
        """One image as a flat row, of uint8 or uint16 as `bits` says."""
        return read_pixels(self._files[path], path, self._shape, self.bits)

    def whole(self) -> Dataset:
        values = storage.empty((len(self._paths), math.prod(self._shape)), f"uint{self.bits}")
        for row, path in enumerate(self._paths):
            values[row] = self.pixels(path)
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
        origin = Origin(self._name, paths.__getitem__, paths, np.arange(len(paths), dtype=np.int32))
        classes = Column.of_words(np.array(self._classes[rows]))
        return Dataset(
            NumberRows(compact(values), self._shape, values.dtype, image_bits=self.bits),
            origin,
            Choices(
                labels={"folder": classes} if any(self._classes) else {},
                kept={"file": origin.column_of(paths)},
            ),
        )

    def _common_shape(self) -> tuple[int, ...]:
        sizes: dict[tuple[int, int], str] = {}
        colour = False
        for path in self._paths:
            size, in_colour = size_and_colour(self._files[path], path)
            sizes.setdefault(size, path)
            colour = colour or in_colour
            if len(sizes) > 1:
                first, second = (f"{path} is {h}x{w}" for (h, w), path in sizes.items())
                advice = "Give `dbn pretrain` a --shape to resize them to, such as 64x64x3."
                raise InputError(f"{first}, but {second}. {advice}")
        return next(iter(sizes)) + (3,) * colour

    def _pixels_or_error(self, path: str) -> Array | RowError:
        try:
            return self.pixels(path)
        except RowError as error:
            if not self._skip:
                raise
            return error


def read_folder(folder: str, options: ReadOptions) -> Pictures:
    """Read a folder's images in the order of their names. Images beside the subfolders have no
    class."""
    images, others, subfolders = _listing(folder)
    classes = [""] * len(images)
    for subfolder in subfolders:
        own, strays, deeper = _listing(subfolder)
        for nested in deeper:
            strays += (files := list(_files_below(nested)))
            if any(map(_is_picture, files)):
                raise InputError(
                    f"{nested} is too deep: a data set is a folder with a subfolder of images for "
                    f"each class, as {subfolder} may be."
                )
        images += own
        others += strays
        classes += [os.path.basename(subfolder)] * len(own)
    if not images:
        raise InputError(f"{folder} is a folder with no PNG or JPEG images. Name the files in it.")
    if others:
        options.note(f"What is neither PNG nor JPEG is passed over: {_some(others)}.")
    return Pictures(folder, {path: path for path in images}, classes, options)


def _listing(folder: str) -> tuple[list[str], list[str], list[str]]:
    """The folder's images, its other files and its subfolders, without the hidden ones."""
    try:
        names = sorted(name for name in os.listdir(folder) if not name.startswith(_HIDDEN))
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}.") from error
    images, others, folders = [], [], []
    for path in (os.path.join(folder, name) for name in names):
        if os.path.isdir(path):
            folders.append(path)
        elif _is_picture(path):
            images.append(path)
        elif path.lower().endswith(_OTHER_IMAGES):
            raise InputError(f"{path} is neither PNG nor JPEG: convert it, or move it away.")
        else:
            others.append(path)
    return images, others, folders


def _files_below(folder: str) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith(_HIDDEN))
        yield from (os.path.join(parent, n) for n in sorted(names) if not n.startswith(_HIDDEN))


def _is_picture(path: str) -> bool:
    """A file with an image's name counts even if it is damaged, so that it is reported."""
    if os.path.exists(path) and not os.path.isfile(path):  # Opening a pipe would wait for ever.
        return False
    return path.lower().endswith(_SUFFIXES) or is_image(path)


def _some(paths: Sequence[str]) -> str:
    first = ", ".join(paths[:_MOST_NAMED]) + (", ..." if len(paths) > _MOST_NAMED else "")
    return f"{len(paths):,} {'file' if len(paths) == 1 else 'files'} ({first})"
