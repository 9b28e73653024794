"""Taking a model through data of any length, a block of rows at a time."""

from collections.abc import Iterable, Iterator

from dbncli.data.dataset import Dataset
from dbncli.data.reading.read import converted
from dbncli.data.sources import Block
from dbncli.encoding.rows import RowStore
from dbncli.errors import RowError
from dbncli.model.model import Model
from dbncli.phrases import Tell, keep_quiet, once_each

Accepted = tuple[Dataset, RowStore]  # as Model.accept gives them


def accepted_blocks(
    model: Model,
    blocks: Iterable[Block],
    note: Tell = keep_quiet,
    skip_bad_rows: bool = False,
    **leniency: bool,
) -> Iterator[Accepted | RowError]:
    """The scale is judged on a file's first block alone, and no note is given twice."""
    note = once_each(note)
    name = None  # of the last file whose scale was judged

    def accept(data: Dataset) -> Accepted:
        nonlocal name
        first = data.name != name
        data, rows = model.accept(
            data, **(leniency if first else leniency | {"check_scale": False})
        )
        for message in rows.notes:
            note(message if first else f"{message} (From {data.origin.line_of(0)}.)")
        name = data.name
        return data, rows

    return converted(blocks, accept, skip_bad_rows)
