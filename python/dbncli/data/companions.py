"""What goes with a dataset's rows: the chosen columns, labels, weights and groups."""

import hashlib
import os
from dataclasses import replace

import numpy as np

from dbncli.arrays import Array
from dbncli.data import naming
from dbncli.data.column import Column
from dbncli.data.dataset import Dataset, check_width, name_key
from dbncli.data.formats.choice import arrays_in, table_in
from dbncli.data.labels import label_columns
from dbncli.data.options import ReadOptions
from dbncli.data.preparation import Preparation, found_by
from dbncli.errors import InputError
from dbncli.files import open_input, split_selector


def with_companions(data: Dataset, options: ReadOptions) -> Dataset:
    check_width(data.width, data.name)
    if (
        sum(each is not None for each in (options.target, options.labels, options.label_pattern))
        > 1
    ):
        raise InputError("Give the labels by one of --target, --labels and --label-by-file.")
    pattern = options.label_pattern
    if not (pattern or options.target or options.labels is not None or data.labels):
        pattern = options.remembered.label_pattern
    if options.labels is not None:
        data = replace(data, labels=_read_labels(options.labels, data, options))
    elif pattern and data.origin:
        classes = [found_by(pattern, path, "--label-pattern") for path in data.origin.paths]
        data = replace(data, labels={"file": data.origin.column_of(classes)})
    if options.weights is not None:
        data = _weighted(data, options.weights, options)
    if group := options.group or _remembered_group(data, options):
        data = _grouped(data, group)
    return replace(
        _with_kept(data, options),
        targets=data.select("--target", options.target),
        ignored=data.ignored + data.select("--ignore", options.ignore),
        preparation=Preparation(label_pattern=pattern, group=group),
    )


def _means_the_file(data: Dataset, word: str) -> bool:
    return word.strip().lower() == "file" and data.position_of("file") is None


def _with_kept(data: Dataset, options: ReadOptions) -> Dataset:
    words = (options.keep or "").split(",")
    others = [word for word in words if not _means_the_file(data, word)]
    positions = data.select("--keep", ",".join(others) or None)
    kept = {data.header(position): data.column(position) for position in positions}
    if others != words and data.origin and not options.cuts_windows:  # windows have it anyway
        kept = {"file": data.origin.column_of(data.origin.paths)} | kept
    return replace(data, kept=data.kept | kept, kept_positions=positions)


def _remembered_group(data: Dataset, options: ReadOptions) -> str | None:
    """Only where the column is known by its name or the file's layout, and cannot be mistaken."""
    column = (group := options.remembered.group or "").partition("=")[0]
    known = _means_the_file(data, column) or data.position_of(column) is not None
    windows = options.remembered.windows
    same_layout = windows and column.isdecimal() and data.width == windows.recording.width
    return group if known or same_layout else None


def _grouped(data: Dataset, option: str) -> Dataset:
    """`COLUMN` or `COLUMN=PATTERN`. A row with an empty cell is a group of its own."""
    whole = data.position_of(option) is not None
    word, _, pattern = (option, "", "") if whole else option.partition("=")
    if _means_the_file(data, word) and data.origin:
        positions: tuple[int, ...] = ()
        columns = [data.origin.column_of(data.origin.paths)]
    else:
        positions = data.select("--group", word)
        columns = [data.column(position) for position in positions]
    groups = np.zeros(len(data), np.uint64)
    for texts, places in map(Column.texts, columns):
        keys = [name_key(found_by(pattern, t, "--group") if pattern and t else t) for t in texts]
        # A hash of the name, so that a group has one number in all the blocks of a file.
        digests = b"".join(hashlib.sha256(key.encode()).digest()[:8] for key in keys)
        own = np.arange(len(data), dtype=np.uint64)
        hashes = np.frombuffer(digests, np.uint64)[places]
        groups = groups * np.uint64(31) + np.where((np.array(keys) == "")[places], own, hashes)
    return replace(data, groups=groups, grouped_by=positions)


def _weighted(data: Dataset, source: str | Array, options: ReadOptions) -> Dataset:
    """With the weights in an array, in a file, or in one of its columns."""
    if not isinstance(source, str):
        numbers = source.astype(float) if source.dtype == bool else source
        columns, origin = list(_read_labels(numbers, data, options).values()), data.name
    elif data.position_of(source) is None and os.path.exists(split_selector(source)[0]):
        columns, origin = list(_read_labels(source, data, options).values()), source
    else:
        positions = data.select("--weights", source)
        columns, origin = [data.column(position) for position in positions], data.name
        data = replace(data, ignored=data.ignored + positions)
    if len(columns) != 1:
        raise InputError(f"--weights has {len(columns)} columns, not one.")
    weights = columns[0].checked_numbers(lambda row: f"{origin}, weight {row + 1}", "Mend it.")
    if not np.all(weights >= 0) or not weights.any():
        raise InputError(
            f"{origin}, weight {np.argmin(weights >= 0) + 1}: weights must be 0 or more, none "
            "missing, and not all 0."
        )
    return replace(data, weights=weights / weights.mean(dtype=np.float64))


def _read_labels(source: str | Array, data: Dataset, options: ReadOptions) -> dict[str, Column]:
    if not isinstance(source, str):
        return label_columns(source, (len(data), data.width), data.name, literal=True)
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
