"""Choosing a file's reader by its content, and by its extension where that leaves a doubt.

Readers are imported when their format turns up, since their libraries take long to load.
"""

import itertools
import os
import re
from collections.abc import Mapping
from typing import Literal

import numpy as np

from dbncli.data.formats import naming
from dbncli.data.formats.idx import is_idx, read_idx
from dbncli.data.formats.npy import NPY_MAGIC, Archive, read_npy
from dbncli.data.formats.sparse_npz import is_sparse_npz, read_sparse_npz
from dbncli.data.matrices import Matrix, dense
from dbncli.data.options import ReadOptions
from dbncli.data.sources import Arrays, Loaded, Source
from dbncli.errors import InputError
from dbncli.system import storage
from dbncli.system.inputs import ZIP_MAGIC, Input, Watched, size_of

_WAV_MAGIC = (b"RIFF", b"RIFX", b"RF64")
_PICTURE_MAGIC = (b"\x89PNG", b"\xff\xd8\xff")
_XLS_MAGIC = b"\xd0\xcf\x11\xe0"
_PARQUET_MAGIC = re.compile(rb"PAR1[^\t\n\r -~]")  # a header may begin with PAR1 too
_PICKLE = re.compile(rb"\x80[\x02-\x05]")
_MARKUP = re.compile(r'\s*(\[\s*[\[{]|\{\s*"|<(!doctype|html|\?xml))', re.IGNORECASE)
_PAIR = re.compile(r"(\d+|qid):([-+.\deE]+|[-+]?(nan|inf|infinity))", re.IGNORECASE)

_TextFormat = Literal["arff", "fasta", "libsvm", "table"]
_EXTENSIONS: dict[_TextFormat, str] = {
    "arff": "arff",
    "fasta": "fasta|fa|faa|fna|fas|afa|a2m|a3m",
    "libsvm": "svm|libsvm|svmlight",
}


def sources_in(content: Input, selector: str | None, options: ReadOptions) -> list[Source]:
    """One source, unless the file holds a series of arrays."""
    if content.head[:4] in _WAV_MAGIC and content.head[8:12] == b"WAVE":
        from dbncli.data.formats.wav import read_wav

        return [read_wav(content.seekable(), content.name, options.note)]
    if content.head.startswith(_PICTURE_MAGIC):
        from dbncli.data.formats.pictures import Pictures

        return [Pictures(content.name, {content.name: content.seekable()}, [""], options)]
    # An array beyond the memory budget is mapped from its file, which must then stay as it is.
    lone_array = content.head.startswith(NPY_MAGIC) or is_idx(content.head)
    large = content.watched and not storage.fits(content.watched.status.st_size)
    if (arrays := arrays_in(content)) is None:
        return [table_in(content, selector, options)]
    mapped_from = content.watched if lone_array and large else None
    return from_arrays(arrays, content.name, selector, options, mapped_from)


def source_of_folder(folder: str, options: ReadOptions) -> Source:
    """Images, or a Parquet data set if there are none."""
    files = [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names]
    # Spark and Hive begin the names of their unfinished and auxiliary files with . or _.
    parts = sorted(
        file
        for file in files
        if file.lower().endswith((".parquet", ".pq", ".parq"))
        and not re.search(r"(^|/)[._]", os.path.relpath(file, folder))
    )
    if parts and not any(file.lower().endswith((".png", ".jpg", ".jpeg")) for file in files):
        from dbncli.data.formats.parquet import read_partitions

        return read_partitions(folder, parts, options)
    from dbncli.data.formats.pictures import read_folder

    return read_folder(folder, options)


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
        from dbncli.data.formats.matlab.variables import read_matlab

        return read_matlab(content.seekable(), name)
    if _PICKLE.match(head):
        raise InputError(f"{name} is a pickle, which is unsafe to load. Save it with numpy.savez.")
    return None


def is_spreadsheet(content: Input) -> bool:
    """Whether a file that is known to hold a table is a workbook."""
    return content.head.startswith((ZIP_MAGIC, _XLS_MAGIC))


def table_in(content: Input, selector: str | None, options: ReadOptions) -> Source:
    name = content.name
    if is_spreadsheet(content):
        from dbncli.data.formats.sheets.workbook import read_spreadsheet

        return Loaded(read_spreadsheet(content.seekable(), name, selector, options))
    if selector is not None:
        raise InputError(f"{name} holds one table, so there is no {selector} to pick in it.")
    if _PARQUET_MAGIC.match(content.head):
        from dbncli.data.formats.parquet import read_parquet

        return read_parquet(content.seekable(), name, options)
    return _from_text(content, options)


def _from_text(content: Input, options: ReadOptions) -> Source:
    from dbncli.data.text.decoding import read_text, whole_text

    name, texts = content.name, read_text(content, options)
    first = next(texts, "")
    texts = itertools.chain([first], texts)
    kind = "table" if options.skip_lines else _text_format(first, name, options)
    if kind == "table" and options.transpose:
        from dbncli.data.formats.sheets.rows import table_from_rows
        from dbncli.data.text.delimited import all_rows

        rows = all_rows(whole_text(texts, name), options)
        return Loaded(table_from_rows(rows, name, options, typed=False))
    if kind == "table":
        from dbncli.data.text.delimited import read_delimited

        return read_delimited(texts, name, options)
    if options.transpose:
        raise InputError(f"--transpose does not apply to {name}: its format has examples as rows.")
    if kind == "arff":
        from dbncli.data.formats.arff import read_arff

        return Loaded(read_arff(whole_text(texts, name), name, options))
    if kind == "fasta":
        from dbncli.data.formats.fasta import read_fasta

        return Loaded(read_fasta(whole_text(texts, name), name))
    from dbncli.data.formats.libsvm import Libsvm

    return Libsvm(texts, name, options)


def _text_format(start: str, name: str, options: ReadOptions) -> _TextFormat:
    if _MARKUP.match(start):
        raise InputError(f"{name} is JSON, HTML or XML, which dbn does not read. Save it as CSV.")
    # Lines that are blank, a comment in any of the formats, or a libsvm label with no features.
    found = re.finditer(r"(?m)^[ \t]*(?![#%;]|[-+.\d]*[ \t]*$)(\S.{0,999})", start)
    first, second, *_ = [*(line[1] for line in itertools.islice(found, 2)), "", ""]
    words = first.partition("#")[0].split()[:3]
    if first.lower().startswith("@relation"):
        return "arff"
    if first.startswith(">") and re.fullmatch(r"[A-Za-z.*?~-]+\s*", second):
        return "fasta"
    if len(words) > 1 and re.match(r"[-+.\d]", first) and all(map(_PAIR.fullmatch, words[1:])):
        return "libsvm"
    for kind, extensions in _EXTENSIONS.items():
        if re.search(rf"\.({extensions})(\.(gz|bz2|xz|zip))?$", name, re.IGNORECASE):
            return kind
    like_training = options.schema and options.schema.first_index is not None
    return "libsvm" if like_training and all(map(_PAIR.fullmatch, words)) else "table"


def from_arrays(
    arrays: Mapping[str, Matrix],
    name: str,
    selector: str | None,
    options: ReadOptions,
    mapped_from: Watched | None = None,
) -> list[Source]:
    if "layer0.weight" in arrays and selector is None:
        raise InputError(f"{name} is a model, not data. The model comes first, then the data.")
    if options.cuts_windows and len(channels := naming.matching(arrays, selector)) > 1:
        return [
            Arrays(_side_by_side([arrays[key] for key in channels], name, channels), None, name)
        ]
    keys, sources = naming.pick_features(arrays, selector, name), list[Source]()
    labelled = options.labels is not None or options.target
    for key in keys:
        partner = None if labelled else naming.labels_for(key, arrays, name)
        if len(arrays) > 1:
            options.explain(
                f"{name}: the rows are {key}{f', with labels {partner}' * bool(partner)}."
            )
        title = (
            f"{name}:{key}" if len(keys) > 1 else name if selector is None else f"{name}:{selector}"
        )
        labels = None if partner is None else arrays[partner]
        sources.append(Arrays(_as_rows(arrays[key], options), labels, title, mapped_from))
    return sources


def _as_rows(features: Matrix, options: ReadOptions) -> Matrix:
    if options.cuts_windows and features.ndim == 2 and features.shape[0] == 1:
        return features.T  # one channel, as MATLAB often has it
    if options.transpose and features.ndim > 2:
        return np.moveaxis(features, -1, 0)
    return features.T if options.transpose else features


def _side_by_side(channels: list[Matrix], name: str, keys: list[str]) -> Matrix:
    vectors = [dense(channel).squeeze() for channel in channels]
    if len({vector.shape for vector in vectors}) > 1 or vectors[0].ndim != 1:
        raise InputError(f"{name}: {', '.join(keys)} are not single channels of one length.")
    return np.stack(vectors, axis=1)
