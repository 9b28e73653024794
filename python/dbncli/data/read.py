"""From a name on the command line to a dataset. A file's format is told by its content.

Readers are imported when their format turns up, since their libraries take long to load.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import IO

import numpy as np

from dbncli.data import naming
from dbncli.data.column import Column
from dbncli.data.dataset import MOST_COLUMNS, Dataset, label_columns
from dbncli.data.formats.idx import is_idx, read_idx
from dbncli.data.formats.npy import NPY_MAGIC, Archive, read_npy
from dbncli.data.formats.sparse_npz import is_sparse_npz, read_sparse_npz
from dbncli.data.matrices import Matrix
from dbncli.data.options import ReadOptions
from dbncli.errors import InputError
from dbncli.files import display_name, open_input, peek, size_of, split_selector

_ZIP_MAGIC = b"PK\x03\x04"  # in full, since a header may begin with PK
_XLS_MAGIC = b"\xd0\xcf\x11\xe0"
_PICKLE = re.compile(rb"\x80[\x02-\x05]")
_ARFF = re.compile(r"(\s*%[^\n]*\n)*+\s*@relation\b", re.IGNORECASE)
_FASTA = re.compile(r"\s*>[^\n]*\n\s*[A-Za-z.*-]+\s*(\n|$)")
_MARKUP = re.compile(r'\s*(\[\s*[\[{]|\{\s*"|<(!doctype|html|\?xml))', re.IGNORECASE)
_LIBSVM = re.compile(
    r"(\s*#[^\n]*\n|\s*[-+.\d]+[ \t\r]*\n)*+\s*([-+.,\deE]+[ \t]+)?(qid:\d+[ \t]+)?"
    r"(\d+:[-+.\deE]+[ \t]*)++(#|\r|\n|$)"
)


def read_dataset(source: str, options: ReadOptions = ReadOptions()) -> Dataset:  # noqa: B008
    """Read `FILE` or `FILE:NAME`, and find the columns that the options name."""
    path, selector = split_selector(source)
    name = display_name(path)
    with open_input(path) as file:
        if (arrays := _arrays_in(file, name)) is None:
            data = _read_table(file, name, selector, options)
        else:
            data = _from_arrays(arrays, name, selector, options)
    if data.width > MOST_COLUMNS:
        raise InputError(f"{name} has {data.width:,} columns; the limit is {MOST_COLUMNS:,}.")
    if options.labels is not None:
        if options.target is not None:
            raise InputError("Give the labels by --labels or by --target, not both.")
        data = replace(data, labels=_read_labels(options.labels, data, options))
    if options.weights is not None:
        data = _weighted(data, options.weights, options)
    return replace(
        data,
        targets=data.select("--target", options.target),
        ignored=data.ignored + data.select("--ignore", options.ignore),
        kept=data.select("--keep", options.keep),
    )


def check_orientation(data: Dataset) -> None:
    """Refuse data that has no labels to tell by, and looks as if its examples were columns."""
    if not (data.labels or data.targets) and data.width >= max(1000, 50 * len(data)):
        raise InputError(
            f"{data.name} has {len(data):,} rows and {data.width:,} columns. Add --transpose if "
            "its examples are the columns, or --no-transpose if they are the rows."
        )


def _arrays_in(file: IO[bytes], name: str) -> Mapping[str, Matrix] | None:
    """The named arrays of a format that holds such; None for a table."""
    head = peek(file, 16)
    if head.startswith(_ZIP_MAGIC):
        archive = Archive(file, name)
        if is_sparse_npz(archive):
            return {"X": read_sparse_npz(archive, name)}
        return archive or None
    if head.startswith(NPY_MAGIC):
        return {"X": read_npy(file, size_of(file), name)}
    if is_idx(head):
        return {"X": read_idx(file, size_of(file), name)}
    if head.startswith((b"MATLAB 5.0", b"MATLAB 7.3")):
        from dbncli.data.formats.matlab import read_matlab

        return read_matlab(file, name)
    if _PICKLE.match(head):
        raise InputError(f"{name} is a pickle, which is unsafe to load. Save it with numpy.savez.")
    return None


def _from_arrays(
    arrays: Mapping[str, Matrix], name: str, selector: str | None, options: ReadOptions
) -> Dataset:
    if "layer0.weight" in arrays and selector is None:
        raise InputError(f"{name} is a model, not data. The model comes first, then the data.")
    key = naming.pick_features(arrays, selector, name)
    partner = None if options.labels or options.target else naming.labels_for(key, arrays, name)
    features = arrays[key]
    if options.transpose and features.ndim > 1:
        features = (
            features.transpose(features.ndim - 1, *range(features.ndim - 1))
            if features.ndim > 2
            else features.T
        )
    labels = None if partner is None else arrays[partner]
    return Dataset.from_array(features, labels, name if selector is None else f"{name}:{selector}")


def _read_table(file: IO[bytes], name: str, selector: str | None, options: ReadOptions) -> Dataset:
    head = peek(file, 4)
    if head.startswith((_ZIP_MAGIC, _XLS_MAGIC)):
        from dbncli.data.formats.spreadsheet import read_spreadsheet

        return read_spreadsheet(file, name, selector, options)
    if selector is not None:
        raise InputError(f"{name} holds one table, so there is no {selector} to pick in it.")
    if head == b"PAR1":
        from dbncli.data.formats.parquet import read_parquet

        return read_parquet(file, name, options)
    from dbncli.data.formats import arff, delimited, fasta
    from dbncli.data.formats.text import read_text

    text = read_text(file, name, options.encoding)
    if _MARKUP.match(text):
        raise InputError(f"{name} is JSON, HTML or XML, which dbn does not read. Save it as CSV.")
    if options.transpose and any(each.match(text) for each in (_ARFF, _FASTA, _LIBSVM)):
        raise InputError(f"--transpose does not apply to {name}: its format has examples as rows.")
    if _ARFF.match(text):
        return arff.read_arff(text, name, options)
    if _FASTA.match(text):
        return fasta.read_fasta(text, name)
    if _LIBSVM.match(text):
        from dbncli.data.formats.libsvm import read_libsvm

        return read_libsvm(text, name)
    return delimited.read_delimited(text, name, options)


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
    name = display_name(path)
    with open_input(path) as file:
        if (arrays := _arrays_in(file, name)) is not None:
            labels = arrays[naming.pick_labels(arrays, selector, name)]
            return label_columns(labels, (len(data), data.width), data.name)
        # The number of rows tells whether there is a header.
        plain = ReadOptions(header=False, decimal=options.decimal, encoding=options.encoding)
        table = _read_table(file, name, selector, plain)
        if len(table) == len(data) + 1:
            table = _read_table(file, name, selector, replace(plain, header=True))
    if len(table) != len(data):
        raise InputError(
            f"{data.name} has {len(data):,} rows, but {name} has {len(table):,} labels."
        )
    return {table.title(position): table.column(position) for position in range(table.width)}
