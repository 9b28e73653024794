"""Cutting lines into cells where every separator ends one.

Arrow's reader of CSV spends some ten microseconds on each column of each block, which in a wide
file is most of the time. Here the cost follows the number of cells alone.
"""

import numpy as np
import pyarrow as pa

from dbncli.arrays import Array
from dbncli.data.written import ArrowBand
from dbncli.system.threads import in_threads

# A thread's piece of text fits in its cache, unless that would leave each column too few cells.
_SMALLEST_PIECE, _BYTES_PER_COLUMN = 1 << 19, 1 << 13
_NEWLINE, _QUOTE = b'\n"'


def cut_cells(
    content: bytes, separator: str, width: int, threads: int
) -> tuple[ArrowBand, Array] | None:
    """The cells, and for each line whether it is blank. None if a line has another width, or if
    any quotes do more than enclose a cell. The content must end with a whole line."""
    size = max(_SMALLEST_PIECE, min(_BYTES_PER_COLUMN * width, len(content) // threads))
    pieces, start = [], 0
    while start < len(content):
        end = content.find(b"\n", start + size) + 1 or len(content)
        pieces.append(np.frombuffer(content, np.uint8, end - start, start))
        start = end
    quoted = b'"' in content
    cut = list(in_threads(lambda piece: _cut(piece, separator, width, quoted), pieces, threads))
    if len(regular := list(filter(None, cut))) < len(cut):
        return None
    chunks, blanks = zip(*regular, strict=True)
    return ArrowBand(np.arange(width), list(chunks)), np.concatenate(blanks)


def _cut(text: Array, separator: str, width: int, quoted: bool) -> tuple[pa.Array, Array] | None:
    ends = np.flatnonzero((text == ord(separator)) | (text == _NEWLINE))
    last_cells = np.flatnonzero(text[ends] == _NEWLINE)  # of the lines
    blank = np.diff(ends[last_cells], prepend=-1) == 1
    if np.any(np.diff(last_cells, prepend=-1)[~blank] != width):
        return None
    # The text is seen as an array whose items are, in turn, a cell and what lies between two.
    offsets = np.zeros(2 * len(ends) + 1, np.int32)
    offsets[1::2], offsets[2::2] = ends, ends + 1
    if quoted:
        starts = offsets[:-1:2]
        enclosed = (text[starts] == _QUOTE) & (text[ends - 1] == _QUOTE) & (ends - starts > 1)
        if 2 * np.count_nonzero(enclosed) != np.count_nonzero(text == _QUOTE):
            return None
        offsets[:-1:2] += enclosed
        offsets[1::2] -= enclosed
    items = pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(text))
    places = 2 * last_cells[~blank] + 2 * np.arange(1 - width, 1)[:, None]
    return items.take(places.ravel()), blank
