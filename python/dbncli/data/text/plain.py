"""Columns of plain numbers, such as -1.5 and 2e3, which Arrow reads many at a time."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbncli.arrays import Array
from dbncli.data.band import Band
from dbncli.data.column import NO_WORD
from dbncli.data.matrices import smallest_type
from dbncli.data.missing import SURE_MARKS
from dbncli.data.written import ArrowBand
from dbncli.system import storage

# These may stand among plain numbers. They are kept as words, since only the schema says what is
# missing.
_GAPS = ["", "NA", "na", "null", *sorted(SURE_MARKS)]
_MAY_BE_PLAIN = re.compile(r"[-+.\deE]+|" + "|".join(map(re.escape, _GAPS)))
_CELLS_PER_TRIAL = 50  # Arrow is slow to fail on many cells, so a few are tried first


def plain_bands(cells: ArrowBand) -> Iterator[tuple[ArrowBand, Band]]:
    """The columns that hold numbers, or text that plainly spells finite ones, each beside its
    cells. A column that spoils its band is found by its first cell, or else by halving."""
    if not cells.is_text:
        yield cells, _band(cells, _numbers(cells.cells))
    elif cells.width > 1 and not _MAY_BE_PLAIN.fullmatch(cells.cells[0].as_py()):
        yield from _among_parts(cells)
    elif band := _without_gaps(cells) or _with_gaps(cells):
        yield cells, band
    elif cells.width > 1:
        yield from _among_parts(cells)


def _among_parts(cells: ArrowBand) -> Iterator[tuple[ArrowBand, Band]]:
    first_row = cells.first_rows(1).cells.to_pylist()
    likely = np.flatnonzero([bool(_MAY_BE_PLAIN.fullmatch(cell)) for cell in first_row])
    for part in np.array_split(likely, 2) if len(likely) == cells.width else [likely]:
        if len(part):
            yield from plain_bands(cells.only(part))


def _without_gaps(cells: ArrowBand) -> Band | None:
    numbers = _spelled_numbers(cells.cells)
    return None if numbers is None else _band(cells, numbers)


def _with_gaps(cells: ArrowBand) -> Band | None:
    if not _MAY_BE_PLAIN.fullmatch(cells.cells[0].as_py()):
        return None
    gaps = pc.index_in(cells.cells, pa.array(_GAPS, cells.cells.type))
    filled = gaps.is_null()
    if not len(kinds := gaps.drop_null().to_numpy()):
        return None
    if (found := _spelled_numbers(cells.cells.filter(filled))) is None:
        return None
    is_number, numbers = filled.to_numpy(), np.full(len(gaps), np.nan)
    numbers[is_number] = found
    band = _band(cells, numbers)
    if not (used := [kind for kind in pc.unique(kinds).to_pylist() if _GAPS[kind]]):
        return band
    code_of_kind, codes = np.full(len(_GAPS), NO_WORD), np.full(len(gaps), NO_WORD, np.int8)
    code_of_kind[used] = np.arange(len(used))
    codes[~is_number] = code_of_kind[kinds]
    words = [_GAPS[kind] for kind in used]
    return cells.band(band.numbers, storage.keep(cells.by_columns(codes), np.int32), words)


def _spelled_numbers(texts: pa.ChunkedArray) -> Array | None:
    try:
        _numbers(texts[:_CELLS_PER_TRIAL])
        numbers = _numbers(texts)
    except pa.ArrowInvalid:
        return None
    return numbers if np.isfinite(numbers).all() else None  # Nan and INF may be categories


def _numbers(cells: pa.ChunkedArray) -> Array:
    return np.asarray(cells.cast(pa.float64(), safe=False).to_numpy())


def _band(cells: ArrowBand, numbers: Array) -> Band:
    return cells.band(storage.keep(cells.by_columns(numbers), smallest_type(numbers)), None, [])
