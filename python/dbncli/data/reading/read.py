"""From files or arrays to a dataset, whole or block by block."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from dbncli.data.dataset import Dataset
from dbncli.data.fields.kinds import holds_numbers
from dbncli.data.formats.choice import source_of_folder, sources_in
from dbncli.data.formats.memory import source_in_memory
from dbncli.data.options import ReadOptions
from dbncli.data.reading.companions import with_companions
from dbncli.data.reading.joining import join
from dbncli.data.reading.windows import Cutter, windows_for
from dbncli.data.sources import Block, Loaded, Source
from dbncli.errors import InputError, RowError
from dbncli.settings.reading import InMemory
from dbncli.system.inputs import display_name, open_input, split_selector

T = TypeVar("T")

LONG_RECORDING = 1000  # samples


Sources = Sequence[str | InMemory]  # text is `FILE` or `FILE:NAME`


def read_dataset(sources: str | Sources, options: ReadOptions = ReadOptions()) -> Dataset:  # noqa: B008
    """Read each source whole. What is beyond the memory budget stays on disk."""
    first_sample = 0 if options.cuts_windows else None
    parts = []
    for source, path in _with_paths(sources):
        with _opened(source, options) as opened:
            parts += [_placed(each.whole(), path, first_sample) for each in opened]
    data = with_companions(join(parts), options)
    if not options.cuts_windows:
        return data
    cutter = Cutter(windows_for(data, options), options.note)
    windows = cutter.cut(data)
    cutter.finish()
    assert windows is not None
    return windows


def read_blocks(sources: str | Sources, options: ReadOptions) -> Iterator[Block]:
    """The same rows a block at a time, for the commands that need each only once."""
    if options.labels is not None:  # which are matched with the rows by their number
        yield from Loaded(read_dataset(sources, options)).blocks()
        return
    blocks = _blocks(sources, options)
    if windows := options.remembered.windows:
        cutter = Cutter(windows, options.note)
        cut = converted(blocks, cutter.cut, options.skip_bad_rows)
        yield from (block for block in cut if block is not None)
        cutter.finish()
    else:
        yield from blocks


def converted(
    blocks: Iterable[Block], convert: Callable[[Dataset], T], skip_bad_rows: bool
) -> Iterator[T | RowError]:
    """Bad rows that are to be skipped are found by halving their block."""
    for block in blocks:
        if isinstance(block, RowError):
            yield block
            continue
        try:
            yield convert(block)
        except RowError as error:
            if not skip_bad_rows:
                raise
            half = len(block) // 2
            yield from converted([block[:half], block[half:]], convert, True) if half else [error]


def check_form(data: Dataset, transpose: bool | None, inputs: int | None) -> None:
    """Refuse what looks like a recording, or like data whose examples are its columns, unless
    --no-transpose or the stated number of `inputs` says that the examples are its rows."""
    choices = data.choices
    if choices.preparation.windows or len(data.content.shape) > 1:
        return
    settled = transpose is not None or inputs == data.width
    labelled_by_row = choices.targets or (choices.labels and not choices.preparation.label_pattern)
    one_column = data.width - len(choices.non_inputs) == 1 and holds_numbers(data.column(0))
    long_column = one_column and len(data) >= LONG_RECORDING and transpose is not False
    long_rows = len(data) == len(data.origin.paths) and data.width >= 10 * LONG_RECORDING
    if data.rate or (not labelled_by_row and (long_column or (long_rows and not settled))):
        raise InputError(
            f"The content of {data.name} looks like a recording. Cut it into rows, such as with "
            "--window 1024:512 --spectrum; or give --window 1 if each sample is an example."
        )
    unlabelled = not (settled or choices.labels or choices.targets)
    if unlabelled and data.width >= max(1000, 50 * len(data)):
        raise InputError(
            f"{data.name} has {len(data):,} rows and {data.width:,} columns. Add --transpose if "
            "its examples are the columns, or --no-transpose if they are the rows."
        )


@contextlib.contextmanager
def _opened(source: str | InMemory, options: ReadOptions) -> Iterator[list[Source]]:
    """A file may hold several recordings, as a MATLAB cell array does."""
    if isinstance(source, InMemory):
        yield [source_in_memory(source.values, source.name, options)]
    elif os.path.isdir(source):
        yield [source_of_folder(source, options)]
    else:
        path, selector = split_selector(source)
        with open_input(path) as content:
            yield sources_in(content, selector, options)


def _with_paths(sources: str | Sources) -> Iterator[tuple[str | InMemory, str]]:
    """Each source with what tells it apart: its selector too, if one file comes twice."""
    sources = [sources] if isinstance(sources, str) else sources
    names = [each if isinstance(each, str) else each.name for each in sources]
    paths = [display_name(split_selector(name)[0]) for name in names]
    return zip(sources, paths if len(set(paths)) == len(paths) else names, strict=True)


def _placed(data: Dataset, path: str, first_sample: int | None) -> Dataset:
    """The data with its path, and with its samples' numbers if it is part of a recording."""
    if data.is_images:  # which know their own paths
        return data
    start = None if first_sample is None else np.arange(first_sample, first_sample + len(data))
    return replace(data, origin=replace(data.origin, paths=[path], start=start))


def _blocks(sources: str | Sources, options: ReadOptions) -> Iterator[Block]:
    for source, path in _with_paths(sources):
        with _opened(source, options) as opened:
            for each in opened:
                row = 0
                for block in each.blocks():
                    if isinstance(block, Dataset):
                        block = with_companions(_placed(block, path, row), options)
                    row += len(block) if isinstance(block, Dataset) else 1
                    yield block
