"""Choosing a file's reader by its content.

Readers are imported when their format turns up, since their libraries take long to load.
"""

import itertools
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from dbncli.data import naming
from dbncli.data.formats.idx import is_idx, read_idx
from dbncli.data.formats.npy import NPY_MAGIC, ZIP_MAGIC, Archive, read_npy
from dbncli.data.formats.sparse_npz import is_sparse_npz, read_sparse_npz
from dbncli.data.matrices import Matrix, dense
from dbncli.data.options import ReadOptions
from dbncli.data.sources import Arrays, Loaded, Source
from dbncli.errors import InputError
from dbncli.files import Input, size_of

_WAV_MAGIC = (b"RIFF", b"RIFX", b"RF64")
_PICTURE_MAGIC = (b"\x89PNG", b"\xff\xd8\xff")
_XLS_MAGIC = b"\xd0\xcf\x11\xe0"
_PICKLE = re.compile(rb"\x80[\x02-\x05]")
_ARFF = re.compile(r"(\s*%[^\n]*\n)*+\s*@relation\b", re.IGNORECASE)
_FASTA = re.compile(r"\s*>[^\n]*\n\s*[A-Za-z.*-]+\s*(\n|$)")
_MARKUP = re.compile(r'\s*(\[\s*[\[{]|\{\s*"|<(!doctype|html|\?xml))', re.IGNORECASE)
_LIBSVM = re.compile(
    r"(\s*#[^\n]*\n|\s*[-+.\d]+[ \t\r]*\n)*+\s*([-+.,\deE]+[ \t]+)?(qid:\d+[ \t]+)?"
    r"(\d+:[-+.\deE]+[ \t]*)++(#|\r|\n|$)"
)


def source_of(content: Input, selector: str | None, options: ReadOptions) -> Source:
    if content.head[:4] in _WAV_MAGIC and content.head[8:12] == b"WAVE":
        from dbncli.data.formats.wav import read_wav

        return read_wav(content.seekable(), content.name)
    if content.head.startswith(_PICTURE_MAGIC):
        from dbncli.data.formats.pictures import Pictures

        return Pictures(content.name, {content.name: content.seekable()}, [""], options)
    if (arrays := arrays_in(content)) is None:
        return table_in(content, selector, options)
    return _from_arrays(arrays, content.name, selector, options)


def source_in_memory(values: Any, name: str, options: ReadOptions) -> Source:
    """An array, a sparse matrix or a data frame."""
    if isinstance(values, dict) or hasattr(values, "columns"):
        from dbncli.data.formats.arrow import read_frame

        return read_frame(values, name, options)
    if hasattr(values, "tocsr"):
        return _from_arrays({"X": values.tocsr()}, name, None, options)
    try:
        array = (
            values.astype(float).filled(np.nan) if np.ma.is_masked(values) else np.asarray(values)
        )
        array = array.astype(float) if array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} is not an array of numbers and NaN: give a data frame."
        ) from error
    return _from_arrays({"X": array}, name, None, options)


def arrays_in(content: Input) -> Mapping[str, Matrix] | None:
    """The named arrays of a format that holds such; None for a table."""
    head, name = content.head, content.name
    if head.startswith(ZIP_MAGIC):
        archive = Archive(content.seekable(), name)
        if is_sparse_npz(archive):
            return {"X": read_sparse_npz(archive, name)}
        return archive or None
    if head.startswith(NPY_MAGIC) or is_idx(head):
        file = content.seekable()
        return {"X": (read_idx if is_idx(head) else read_npy)(file, size_of(file), name)}
    if head.startswith((b"MATLAB 5.0", b"MATLAB 7.3")):
        from dbncli.data.formats.matlab import read_matlab

        return read_matlab(content.seekable(), name)
    if _PICKLE.match(head):
        raise InputError(f"{name} is a pickle, which is unsafe to load. Save it with numpy.savez.")
    return None


def table_in(content: Input, selector: str | None, options: ReadOptions) -> Source:
    name = content.name
    if content.head.startswith((ZIP_MAGIC, _XLS_MAGIC)):
        from dbncli.data.formats.spreadsheet import read_spreadsheet

        return Loaded(read_spreadsheet(content.seekable(), name, selector, options))
    if selector is not None:
        raise InputError(f"{name} holds one table, so there is no {selector} to pick in it.")
    if content.head.startswith(b"PAR1"):
        from dbncli.data.formats.arrow import read_parquet

        return read_parquet(content.seekable(), name, options)
    return _from_text(content, options)


def _from_text(content: Input, options: ReadOptions) -> Source:
    from dbncli.data.formats import arff, delimited, fasta
    from dbncli.data.formats.text import read_text, whole_text

    name, texts = content.name, read_text(content, options)
    first = next(texts, "")
    texts = itertools.chain([first], texts)
    if _MARKUP.match(first):
        raise InputError(f"{name} is JSON, HTML or XML, which dbn does not read. Save it as CSV.")
    if options.transpose and any(each.match(first) for each in (_ARFF, _FASTA, _LIBSVM)):
        raise InputError(f"--transpose does not apply to {name}: its format has examples as rows.")
    if _ARFF.match(first):
        return Loaded(arff.read_arff(whole_text(texts, name), name, options))
    if _FASTA.match(first):
        return Loaded(fasta.read_fasta(whole_text(texts, name), name))
    if _LIBSVM.match(first):
        from dbncli.data.formats.libsvm import Libsvm

        return Libsvm(texts, name, options.skip_bad_rows)
    return delimited.read_delimited(texts, name, options)


def _from_arrays(
    arrays: Mapping[str, Matrix], name: str, selector: str | None, options: ReadOptions
) -> Source:
    if "layer0.weight" in arrays and selector is None:
        raise InputError(f"{name} is a model, not data. The model comes first, then the data.")
    if options.cuts_windows and len(channels := naming.matching(arrays, selector)) > 1:
        return Arrays(_side_by_side([arrays[key] for key in channels], name, channels), None, name)
    key, *more = naming.pick_features(arrays, selector, name)
    if more:
        raise InputError(f"{name} holds several recordings: choose one, as '{name}:{key}'.")
    labelled = options.labels is not None or options.target
    partner = None if labelled else naming.labels_for(key, arrays, name)
    features = arrays[key]
    if options.cuts_windows and features.ndim == 2 and features.shape[0] == 1:
        features = features.T  # one channel, as MATLAB often has it
    elif options.transpose and features.ndim > 1:
        features = (
            features.transpose(features.ndim - 1, *range(features.ndim - 1))
            if features.ndim > 2
            else features.T
        )
    labels = None if partner is None else arrays[partner]
    return Arrays(features, labels, name if selector is None else f"{name}:{selector}")


def _side_by_side(channels: list[Matrix], name: str, keys: list[str]) -> Matrix:
    vectors = [dense(channel).squeeze() for channel in channels]
    if len({vector.shape for vector in vectors}) > 1 or vectors[0].ndim != 1:
        raise InputError(f"{name}: {', '.join(keys)} are not single channels of one length.")
    return np.stack(vectors, axis=1)
