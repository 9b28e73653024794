"""From files or arrays to a dataset, whole or block by block."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from dbncli.data.companions import with_companions
from dbncli.data.dataset import Dataset
from dbncli.data.formats.choice import source_in_memory, source_of
from dbncli.data.joining import join
from dbncli.data.options import ReadOptions
from dbncli.data.origin import Origin
from dbncli.data.sources import Block, Loaded, Source
from dbncli.data.windows import Cutter, windows_for
from dbncli.errors import InputError, RowError
from dbncli.files import display_name, open_input, split_selector

T = TypeVar("T")

LONG_RECORDING = 1000  # samples


@dataclass(frozen=True)
class InMemory:
    values: Any
    name: str = "the data"


Sources = Sequence[str | InMemory]  # text is `FILE` or `FILE:NAME`


def read_dataset(sources: str | Sources, options: ReadOptions = ReadOptions()) -> Dataset:  # noqa: B008
    """Read each source whole. What is beyond the memory budget stays on disk."""
    sources, parts = [sources] if isinstance(sources, str) else sources, []
    for source in sources:
        with _opened(source, options) as opened:
            parts.append(opened.whole())
    origins = [
        part.origin or Origin.of_file(path, len(part), 0 if options.cuts_windows else None)
        for part, path in zip(parts, _paths(sources), strict=True)
    ]
    data = with_companions(replace(join(parts), origin=Origin.joined(origins)), options)
    if not options.cuts_windows:
        return data
    cutter = Cutter(windows_for(data, options))
    windows = cutter.cut(data)
    cutter.finish()
    assert windows is not None
    return windows


def read_blocks(sources: str | Sources, options: ReadOptions) -> Iterator[Block]:
    """The same rows a block at a time, for the commands that need each only once."""
    if options.labels is not None:  # which are matched with the rows by their number
        yield from Loaded(read_dataset(sources, options)).blocks()
        return
    blocks = _blocks([sources] if isinstance(sources, str) else sources, options)
    if windows := options.remembered.windows:
        cutter = Cutter(windows)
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


def check_form(data: Dataset, transpose_settled: bool) -> None:
    """Refuse what looks like a recording, or like data whose examples are its columns."""
    if data.preparation.windows or len(data.shape) > 1:
        return
    inputs = data.width - len(data.non_inputs)
    labelled_by_row = data.targets or (data.labels and not data.preparation.label_pattern)
    files = len(data.origin.paths) if data.origin else 1
    if data.rate or (
        not labelled_by_row
        and (
            (inputs == 1 and len(data) >= LONG_RECORDING and data.column(0).is_numeric())
            or (len(data) == files and data.width >= 10 * LONG_RECORDING and not transpose_settled)
        )
    ):
        raise InputError(
            f"The content of {data.name} looks like a recording. Cut it into rows, such as with "
            "--window 1024:512 --spectrum; or give --window 1 if each sample is an example."
        )
    unlabelled = not (transpose_settled or data.labels or data.targets)
    if unlabelled and data.width >= max(1000, 50 * len(data)):
        raise InputError(
            f"{data.name} has {len(data):,} rows and {data.width:,} columns. Add --transpose if "
            "its examples are the columns, or --no-transpose if they are the rows."
        )


@contextlib.contextmanager
def _opened(source: str | InMemory, options: ReadOptions) -> Iterator[Source]:
    if isinstance(source, InMemory):
        yield source_in_memory(source.values, source.name, options)
        return
    if os.path.isdir(source):
        from dbncli.data.formats.pictures import read_folder

        yield read_folder(source, options)
        return
    path, selector = split_selector(source)
    with open_input(path) as content:
        yield source_of(content, selector, options)


def _paths(sources: Sources) -> list[str]:
    """What tells the files apart: their selectors too, if one file comes twice."""
    names = [each if isinstance(each, str) else each.name for each in sources]
    paths = [display_name(split_selector(name)[0]) for name in names]
    return paths if len(set(paths)) == len(paths) else names


def _blocks(sources: Sources, options: ReadOptions) -> Iterator[Block]:
    for source, name in zip(sources, _paths(sources), strict=True):
        row = 0
        with _opened(source, options) as opened:
            for block in opened.blocks():
                if isinstance(block, RowError):
                    row += 1
                    yield block
                    continue
                origin = block.origin or Origin.of_file(name, len(block), row)
                row += len(block)
                yield with_companions(replace(block, origin=origin), options)
