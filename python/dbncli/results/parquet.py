"""Row results as Parquet, whose columns each have one type from the first block to the last."""

import itertools
from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from dbncli.data.column import Column, number_text
from dbncli.data.fields.kinds import has_leading_zeros
from dbncli.errors import InputError
from dbncli.results.result import Result


def write_parquet(results: Iterator[Result], file: IO[bytes]) -> None:
    first = next(results)
    schema = _table(first, None).schema
    with pyarrow.parquet.ParquetWriter(file, schema, use_dictionary=False) as writer:
        for result in itertools.chain([first], results):
            writer.write_table(_table(result, schema))


def _table(result: Result, schema: pa.Schema | None) -> pa.Table:
    columns = [
        _copy(name, result.copied[name], schema) if name in result.copied else cells
        for name, cells in result.all_columns.items()
    ]
    numbers = [] if result.matrix is None else list(np.ascontiguousarray(result.matrix.T))
    return pa.table([*columns, *numbers], names=[*result.all_columns, *result.matrix_names])


def _copy(name: str, column: Column, schema: pa.Schema | None) -> pa.Array:
    """A --keep column in its declared type. Without one, the first block settles whether it is
    floats or text."""
    if column.written and (typed := column.written.typed_copy()) is not None:
        return typed
    numeric = column.codes is None and column.doubtful is None and not has_leading_zeros(column)
    if schema is None:
        numeric &= _spelled_as_floats_are(column) and not np.isnan(column.numbers).all()
    elif not pa.types.is_floating(schema.field(name).type):
        numeric = False
    elif not numeric:
        raise InputError(
            f"Column {name} begins with plain numbers and goes on with other text: write .csv."
        )
    if numeric:
        return pa.array(column.numbers.astype(float), from_pandas=True)
    return pa.array(["" if cell is None else str(cell) for cell in column.cells()], pa.string())


def _spelled_as_floats_are(column: Column) -> bool:
    """Whether floats would keep the cells' spelling, unlike that of 007, 1.10, 2E2 or +44123."""
    if column.written is None:
        return True
    texts, rows = column.texts()
    numbers = np.full(len(texts), np.nan)
    numbers[rows] = column.numbers
    pairs = zip(texts, numbers.tolist(), strict=True)
    return all(text in (number_text(number), repr(number)) for text, number in pairs)
