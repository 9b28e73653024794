"""Several files as one dataset."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dbncli.data.band import Band
from dbncli.data.column import NO_WORD, Column
from dbncli.data.content import NumberRows, Table
from dbncli.data.dataset import Dataset
from dbncli.data.matrices import Matrix, assembled_sparse, is_sparse, sparse_blocks
from dbncli.data.origin import Origin
from dbncli.errors import InputError
from dbncli.system import storage


def join(parts: Sequence[Dataset]) -> Dataset:
    """One below the other. Named columns may come in any order."""
    first = parts[0]
    if len(parts) == 1:
        return first
    for part in parts:
        if _form(part) != _form(first):
            raise InputError(f"{first.name} is {_form(first)}, but {part.name} is {_form(part)}.")
    arrays = [part.content for part in parts if isinstance(part.content, NumberRows)]
    choices = [part.choices for part in parts]
    weights = [np.ones(len(p)) if p.choices.weights is None else p.choices.weights for p in parts]
    return Dataset(
        _number_rows(arrays) if arrays else _table(parts), Origin.joined([p.origin for p in parts])
    ).choosing(
        ignored=first.choices.ignored,
        labels={name: _columns([c.labels[name] for c in choices]) for name in choices[0].labels},
        kept={name: _columns([c.kept[name] for c in choices]) for name in choices[0].kept},
        weights=None if all(c.weights is None for c in choices) else np.concatenate(weights),
    )


def _form(data: Dataset) -> str:
    """All that must be the same in files that are joined, in words."""
    content, labels = data.content, data.choices.labels
    if isinstance(content, Table):
        form = f"a table of {data.width:,} columns {'with' if data.names else 'without'} a header"
    elif content.image_bits:
        form = f"{content.image_bits}-bit images of {data.width:,} columns"
    elif content.first_index is not None:
        form = "sparse"
    else:
        form = f"{'sparse' if data.is_sparse else 'an array'} of {data.width:,} columns"
    rate = f" at {data.rate:,} Hz" if data.rate else ""
    return form + rate + f" with labels {', '.join(labels)}" * bool(labels)


def _table(parts: Sequence[Dataset]) -> Table:
    first = parts[0]
    assert isinstance(first.content, Table)

    def column(part: Dataset, position: int) -> Column:
        own = part.position_of(first.title(position)) if first.names else position
        if own is None:
            raise InputError(
                f"{part.name} lacks the column {first.title(position)}, which {first.name} has."
            )
        return part.column(own)

    columns = [_columns([column(part, i) for part in parts]) for i in range(first.width)]
    return replace(first.content, bands=list(map(Band.of_column, range(first.width), columns)))


def _number_rows(parts: Sequence[NumberRows]) -> NumberRows:
    first = parts[0]
    if not is_sparse(first.values):
        dtype = np.result_type(*{part.values.dtype for part in parts})
        room = storage.empty((sum(map(len, parts)), first.width), dtype)
        return replace(first, values=np.concatenate([part.values for part in parts], out=room))
    first_index = 0 if any(part.first_index == 0 for part in parts) else first.first_index
    values = assembled_sparse(
        _shifted(block, (part.first_index or 0) - (first_index or 0))
        for part in parts
        for block in sparse_blocks(part.values)
    )
    unknown = [np.zeros(len(part)) if part.unknown is None else part.unknown for part in parts]
    return replace(first, values=values, first_index=first_index, unknown=np.concatenate(unknown))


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
        next((part.declared for part in parts if part.declared), None),
        written[0].followed_by(written[1:]) if len(written) == len(parts) else None,
        np.concatenate(doubtful) if any(map(np.any, doubtful)) else None,
    )
