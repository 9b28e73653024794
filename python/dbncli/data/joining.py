"""Several files as one dataset."""

import bisect
import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dbncli.data import storage
from dbncli.data.column import NO_WORD, Column
from dbncli.data.dataset import Dataset
from dbncli.data.matrices import Matrix, assembled_sparse, sparse_blocks
from dbncli.errors import InputError


def join(parts: Sequence[Dataset]) -> Dataset:
    """One below the other. Named columns may come in any order."""
    first = parts[0]
    if len(parts) == 1:
        return first
    parts = [_like(first, part) for part in parts]
    starts = [0, *itertools.accumulate(map(len, parts))]
    places = [(part.name, part.line_of) for part in parts]

    def line_of(row: int) -> str:
        index = bisect.bisect(starts, row) - 1
        return f"{places[index][1](row - starts[index])} of {places[index][0]}"

    indices = [part.first_index for part in parts if part.first_index is not None]
    return replace(
        first,
        name=f"the {len(parts):,} files",
        content=_contents(parts, min(indices, default=0)),
        labels={name: _columns([part.labels[name] for part in parts]) for name in first.labels},
        kept={name: _columns([part.kept[name] for part in parts]) for name in first.kept},
        line_of=line_of,
        first_index=min(indices, default=None),
        notes=[f"{part.name}: {note}" for part in parts for note in part.notes][:3],
    )


def _like(first: Dataset, part: Dataset) -> Dataset:
    def kind(data: Dataset) -> str:
        form = "a table" if data.is_table else "sparse" if data.is_sparse else "an array"
        form = "images" if data.kept else form
        width = "" if data.first_index is not None else f" of {data.width:,} columns"
        header = f" {'with' if data.names else 'without'} a header" * data.is_table
        rate = f" at {data.rate:,} Hz" if data.rate else ""
        return (
            form
            + width
            + header
            + rate
            + f" with labels {', '.join(data.labels)}" * bool(data.labels)
        )

    if kind(first) != kind(part):
        raise InputError(f"{first.name} is {kind(first)}, but {part.name} is {kind(part)}.")
    if not first.names or first.names == part.names:
        return part
    content = []
    for name in first.names:
        if (position := part.position_of(name)) is None:
            raise InputError(f"{part.name} lacks the column {name}, which {first.name} has.")
        content.append(part.content[position])
    return replace(part, content=content)


def _contents(parts: Sequence[Dataset], first_index: int) -> Matrix:
    contents = [part.content for part in parts]
    if parts[0].is_table:
        return list(map(_columns, zip(*contents, strict=True)))
    if parts[0].is_sparse:
        return assembled_sparse(
            _shifted(block, (part.first_index or 0) - first_index)
            for part in parts
            for block in sparse_blocks(part.content)
        )
    dtype = np.result_type(*{content.dtype for content in contents})
    return np.concatenate(
        contents, out=storage.empty((sum(map(len, parts)), parts[0].width), dtype)
    )


def _shifted(block: Matrix, shift: int) -> Matrix:
    arrays = (block.data, block.indices + shift, block.indptr)
    return type(block)(arrays, (block.shape[0], block.shape[1] + shift))


def _columns(parts: Sequence[Column]) -> Column:
    words: dict[str, int] = {}
    codes = []
    for part in parts:
        places = np.array(
            [*(words.setdefault(w, len(words)) for w in part.words), NO_WORD], np.int32
        )
        codes.append(np.full(len(part), NO_WORD) if part.codes is None else places[part.codes])
    doubtful = [np.zeros(len(p), bool) if p.doubtful is None else p.doubtful for p in parts]
    written = [part.written for part in parts if part.written]
    dtype = np.result_type(*{part.numbers.dtype for part in parts})
    return Column(
        storage.concatenate([part.numbers for part in parts], dtype),
        storage.concatenate(codes, np.int32) if words else None,
        list(words),
        any(part.categorical for part in parts),
        written[0].followed_by(written[1:]) if len(written) == len(parts) else None,
        np.concatenate(doubtful) if any(map(np.any, doubtful)) else None,
        parts[0].mark,
    )
