"""From a name on the command line to a dataset, with the columns that the options name."""

import os
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dbncli.data import naming
from dbncli.data.column import Column
from dbncli.data.dataset import Dataset, check_width, label_columns
from dbncli.data.formats.choice import arrays_in, source_of, table_in
from dbncli.data.options import ReadOptions
from dbncli.data.sources import Block, Loaded
from dbncli.errors import InputError
from dbncli.files import open_input, split_selector


def read_dataset(source: str, options: ReadOptions = ReadOptions()) -> Dataset:  # noqa: B008
    """Read `FILE` or `FILE:NAME` whole. What is beyond the memory budget stays on disk."""
    path, selector = split_selector(source)
    with open_input(path) as content:
        data = source_of(content, selector, options).whole()
    if options.labels is not None:
        if options.target is not None:
            raise InputError("Give the labels by --labels or by --target, not both.")
        data = replace(data, labels=_read_labels(options.labels, data, options))
    if options.weights is not None:
        data = _weighted(data, options.weights, options)
    return _with_chosen_columns(data, options)


def read_blocks(source: str, options: ReadOptions) -> Iterator[Block]:
    """The same rows a block at a time, for the commands that need each only once."""
    if options.labels is not None:  # which are matched with the rows by their number
        yield from Loaded(read_dataset(source, options)).blocks()
        return
    path, selector = split_selector(source)
    with open_input(path) as content:
        for block in source_of(content, selector, options).blocks():
            yield _with_chosen_columns(block, options) if isinstance(block, Dataset) else block


def check_orientation(data: Dataset) -> None:
    """Refuse data that has no labels to tell by, and looks as if its examples were columns."""
    if not (data.labels or data.targets) and data.width >= max(1000, 50 * len(data)):
        raise InputError(
            f"{data.name} has {len(data):,} rows and {data.width:,} columns. Add --transpose if "
            "its examples are the columns, or --no-transpose if they are the rows."
        )


def _with_chosen_columns(data: Dataset, options: ReadOptions) -> Dataset:
    check_width(data.width, data.name)
    return replace(
        data,
        targets=data.select("--target", options.target),
        ignored=data.ignored + data.select("--ignore", options.ignore),
        kept=data.select("--keep", options.keep),
    )


def _weighted(data: Dataset, source: str, options: ReadOptions) -> Dataset:
    """With the weights in one of its columns, or in a file."""
    if data.position_of(source) is None and os.path.exists(split_selector(source)[0]):
        columns, origin = list(_read_labels(source, data, options).values()), source
    else:
        positions = data.select("--weights", source)
        columns, origin = [data.column(position) for position in positions], data.name
        data = replace(data, ignored=data.ignored + positions)
    if len(columns) != 1:
        raise InputError(f"--weights {source} has {len(columns)} columns, not one.")
    weights = columns[0].checked_numbers(lambda row: f"{origin}, weight {row + 1}", "Mend it.")
    if not np.all(weights >= 0) or not weights.any():
        raise InputError(
            f"{origin}, weight {np.argmin(weights >= 0) + 1}: weights must be 0 or more, none "
            "missing, and not all 0."
        )
    return replace(data, weights=weights / weights.mean(dtype=np.float64))


def _read_labels(source: str, data: Dataset, options: ReadOptions) -> dict[str, Column]:
    path, selector = split_selector(source)
    with open_input(path) as content:
        name, content = content.name, content.rewound()
        if (arrays := arrays_in(content)) is not None:
            labels = arrays[naming.pick_labels(arrays, selector, name)]
            return label_columns(labels, (len(data), data.width), data.name)
        # The number of rows tells whether there is a header.
        plain = ReadOptions(header=False, decimal=options.decimal, encoding=options.encoding)
        table = table_in(content, selector, plain).whole()
        if len(table) == len(data) + 1:
            table = table_in(content.rewound(), selector, replace(plain, header=True)).whole()
    if len(table) != len(data):
        raise InputError(
            f"{data.name} has {len(data):,} rows, but {name} has {len(table):,} labels."
        )
    return {table.title(position): table.column(position) for position in range(table.width)}
