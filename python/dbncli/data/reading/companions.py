"""What goes with a dataset's rows: the chosen columns, labels, weights and groups."""

import hashlib
import os

import numpy as np

from dbncli.arrays import Array
from dbncli.data.column import Column
from dbncli.data.content import check_width
from dbncli.data.dataset import Dataset
from dbncli.data.fields.values import checked_numbers
from dbncli.data.missing import SURE_MARKS
from dbncli.data.options import ReadOptions
from dbncli.data.preparation import Preparation, found_by
from dbncli.data.reading.pairing import columns_beside
from dbncli.data.schema import Field
from dbncli.data.spelling import as_integers, name_key
from dbncli.errors import InputError
from dbncli.system.inputs import split_selector


def with_companions(data: Dataset, options: ReadOptions) -> Dataset:
    check_width(data.width, data.name)
    ways = (options.target, options.labels, options.label_pattern)
    if sum(each is not None for each in ways) > 1:
        raise InputError("Give the labels by one of --target, --labels and --label-by-file.")
    stored = options.schema and options.schema.missing
    data = data.choosing(
        missing=stored if options.missing is None else options.missing,
        day_first=options.day_first if options.day_first or options.month_first else None,
        any_scale=options.any_scale,
        threads=options.threads,
    )
    pattern = options.label_pattern
    if not (pattern or options.target or options.labels is not None or data.choices.labels):
        pattern = options.remembered.label_pattern
    if options.labels is not None:
        data = data.choosing(labels=columns_beside(options.labels, data, options))
    elif pattern:
        classes = [found_by(pattern, path, "--label-pattern") for path in data.origin.paths]
        data = data.choosing(labels={"file": data.origin.column_of(classes)})
    if options.weights is not None:
        data = _weighted(data, options.weights, options)
    if group := options.group or _remembered_group(data, options):
        data = _grouped(data, group)
    return _with_kept(data, options).choosing(
        targets=data.select("--target", options.target),
        ignored=data.choices.ignored + data.select("--ignore", options.ignore),
        preparation=Preparation(label_pattern=pattern, group=group),
    )


def _means_the_file(data: Dataset, word: str) -> bool:
    return word.strip().lower() == "file" and data.position_of("file") is None


def _with_kept(data: Dataset, options: ReadOptions) -> Dataset:
    words = (options.keep or "").split(",")
    others = [word for word in words if not _means_the_file(data, word)]
    positions = data.select("--keep", ",".join(others) or None)
    kept = {data.header(position): data.column(position) for position in positions}
    if others != words and not options.cuts_windows:  # windows have it anyway
        kept = {"file": data.origin.column_of(data.origin.paths)} | kept
    return data.choosing(kept=data.choices.kept | kept, kept_positions=positions)


def _remembered_group(data: Dataset, options: ReadOptions) -> str | None:
    """The --group of the model's training, if its column is known by its name or the file's layout,
    and cannot be mistaken."""
    if not (group := options.remembered.group):
        return None
    column = group.partition("=")[0]
    known = _means_the_file(data, column) or data.position_of(column) is not None
    windows = options.remembered.windows
    same_layout = windows and column.isdecimal() and data.width == windows.recording.width
    return group if known or same_layout else None


def _grouped(data: Dataset, option: str) -> Dataset:
    """The data with the groups that --group gives as `COLUMN` or `COLUMN=PATTERN`. A row with an
    empty cell is a group of its own."""
    whole = data.position_of(option) is not None
    word, _, pattern = (option, "", "") if whole else option.partition("=")
    if _means_the_file(data, word):
        positions: tuple[int, ...] = ()
        columns = [data.origin.column_of(data.origin.paths)]
    else:
        positions = data.select("--group", word)
        columns = [data.column(position) for position in positions]
    groups = np.zeros(len(data), np.uint64)
    gaps = SURE_MARKS if data.choices.missing is None else data.choices.missing
    for texts, places in map(Column.texts, columns):
        texts = ["" if text in gaps else text for text in texts]
        keys = [_group_key(found_by(pattern, t, "--group") if pattern and t else t) for t in texts]
        # A hash of the name, so that a group has one number in all the blocks of a file.
        digests = b"".join(hashlib.sha256(key.encode()).digest()[:8] for key in keys)
        own = np.arange(len(data), dtype=np.uint64)
        hashes = np.frombuffer(digests, np.uint64)[places]
        groups = groups * np.uint64(31) + np.where((np.array(keys) == "")[places], own, hashes)
    return data.choosing(groups=groups, grouped_by=positions)


def _group_key(text: str) -> str:
    """The same for `P7` and `p7`, and for 7 and 7.0, since a group must never be divided."""
    return name_key((as_integers([text]) or [text])[0])


def _weighted(data: Dataset, source: str | Array, options: ReadOptions) -> Dataset:
    """The data with row weights from an array, in a file, or in one of its columns."""
    if not isinstance(source, str):
        numbers = source.astype(float) if source.dtype == bool else source
        columns, origin = list(columns_beside(numbers, data, options).values()), data.name
    elif data.position_of(source) is None and os.path.exists(split_selector(source)[0]):
        columns, origin = list(columns_beside(source, data, options).values()), source
    else:
        positions = data.select("--weights", source)
        columns, origin = [data.column(position) for position in positions], data.name
        data = data.choosing(ignored=data.choices.ignored + positions)
    if len(columns) != 1:
        raise InputError(f"--weights has {len(columns)} columns, not one.")
    weights = checked_numbers(
        columns[0], Field(), None, lambda row: f"{origin}, weight {row + 1}", lambda row: "Mend it."
    )
    if not np.all(weights >= 0) or not weights.any():
        raise InputError(
            f"{origin}, weight {np.argmin(weights >= 0) + 1}: weights must be 0 or more, none "
            "missing, and not all zero."
        )
    return data.choosing(weights=weights / weights.mean(dtype=np.float64))
