"""Writing row results, block by block, in the format that the output's extension names."""

import itertools
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy_format

from dbncli.arrays import Array
from dbncli.errors import InputError
from dbncli.files import open_output
from dbncli.inference import Result
from dbncli.native import core

_FORMATS = (".csv", ".npy", ".npz", ".parquet")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|-")
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


def result_format(path: str) -> str:
    suffix = Path(path).suffix.lower() or ".csv"
    if suffix not in _FORMATS:
        raise InputError(f"Cannot write {path}: its name must end in {', '.join(_FORMATS)}.")
    return suffix


def write_results(
    results: Iterator[Result], rows: int, labels: Array | None, path: str, threads: int
) -> None:
    """Write `rows` rows. A .npz also gets the input's labels, so that it is a dataset again."""
    with open_output(path) as file:
        match result_format(path):
            case ".csv":
                _write_csv(results, file, threads)
            case ".npy":
                _write_npy(map(_numbers, results), rows, file)
            case ".npz":
                _write_npz(results, rows, labels, file)
            case _:
                _write_parquet(results, file)


def csv_cell(text: str) -> str:
    """Quoted as CSV needs, and with a leading ' where a spreadsheet would run it as a formula."""
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if re.search(r'^$|[",;\t\r\n]', text) else text


def _write_csv(results: Iterable[Result], file: IO[bytes], threads: int) -> None:
    for index, result in enumerate(results):
        if index == 0:
            names = [*result.columns, *result.matrix_names]
            file.write(",".join(map(csv_cell, names)).encode() + b"\n")
        parts = [_cells(column) for column in result.columns.values()]
        if result.matrix is not None:
            parts.append(core.format_rows(result.matrix, threads))
        file.writelines(b",".join(row) + b"\n" for row in zip(*parts, strict=True))


def _cells(column: Array) -> list[bytes]:
    distinct, inverse = np.unique(column, return_inverse=True)
    cells = [csv_cell(str(value)).encode() for value in distinct]
    return [cells[place] for place in inverse.tolist()]


def _numbers(result: Result) -> Array:
    """What a format with room for one array gets: the matrix, or else the only column."""
    return result.matrix if result.matrix is not None else result.columns["prediction"]


def _write_npy(parts: Iterator[Array], rows: int, file: IO[bytes]) -> None:
    first = next(parts)
    header = npy_format.header_data_from_array_1_0(first) | {"shape": (rows, *first.shape[1:])}
    npy_format.write_array_header_1_0(file, header)
    for part in itertools.chain([first], parts):
        file.write(part.data)


def _write_npz(results: Iterator[Result], rows: int, labels: Array | None, file: IO[bytes]) -> None:
    columns: dict[str, list[Array]] = {}

    def set_aside(result: Result) -> Array:
        for name, column in result.columns.items():
            columns.setdefault(name, []).append(column)
        return _numbers(result)

    with tempfile.NamedTemporaryFile() as spool:
        _write_npy(map(set_aside, results), rows, spool)
        spool.flush()
        arrays = {name: np.concatenate(parts) for name, parts in columns.items()}
        arrays |= {"X": np.load(spool.name, mmap_mode="r")}
        arrays |= {} if labels is None else {"y": labels}
        np.savez(file, allow_pickle=False, **arrays)


def _write_parquet(results: Iterator[Result], file: IO[bytes]) -> None:
    import pyarrow
    import pyarrow.parquet

    def table(result: Result) -> pyarrow.Table:
        numbers = [] if result.matrix is None else list(np.ascontiguousarray(result.matrix.T))
        names = [*result.columns, *result.matrix_names]
        return pyarrow.table([*result.columns.values(), *numbers], names=names)

    tables = map(table, results)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema, use_dictionary=False) as writer:
        for each in itertools.chain([first], tables):
            writer.write_table(each)
