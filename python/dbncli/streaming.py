"""Taking a model through data of any length, a block of rows at a time."""

from collections.abc import Callable, Iterable, Iterator

from dbncli.data.dataset import Dataset
from dbncli.data.rows import RowStore
from dbncli.data.sources import Block
from dbncli.errors import RowError
from dbncli.model import Model

Accepted = tuple[Dataset, RowStore]  # as Model.accept gives them


def accepted_blocks(
    model: Model,
    blocks: Iterable[Block],
    note: Callable[[str], None] = lambda message: None,
    skip_bad_rows: bool = False,
    **leniency: bool,
) -> Iterator[Accepted | RowError]:
    """The scale is judged on the first block alone, and each column gets at most one note."""
    noted: set[str] = set()
    first = True

    def accept(data: Dataset) -> Iterator[Accepted | RowError]:
        nonlocal first
        try:
            data, rows = model.accept(
                data, **(leniency if first else leniency | {"check_scale": False})
            )
        except RowError as error:
            if not skip_bad_rows:
                raise
            if len(data) == 1:
                yield error
            else:  # bad rows are found by halving
                yield from accept(data[0 : len(data) // 2])
                yield from accept(data[len(data) // 2 : len(data)])
            return
        for message in [*data.notes, *rows.notes]:
            if (subject := message.partition(": ")[0]) not in noted:
                noted.add(subject)
                note(message if first else f"{message} (From {data.line_of(0)}.)")
        first = False
        yield data, rows

    for block in blocks:
        yield from accept(block) if isinstance(block, Dataset) else [block]
