"""Writing row results, block by block, in the format that the output's extension names."""

import functools
import itertools
import re
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy_format

from dbncli.arrays import Array
from dbncli.data.dataset import Dataset
from dbncli.encoding.layout import target_columns
from dbncli.errors import InputError
from dbncli.files import open_output
from dbncli.inference import Result
from dbncli.native import core

_FORMATS = (".csv", ".npy", ".npz", ".parquet")
_NUMBER = re.compile(r"[-+]?([.,]?\d[\d.,]*([eE][-+]?\d+)?%?|inf)|-")
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


def result_format(path: str) -> str:
    suffix = Path(path).suffix.lower() or ".csv"
    if suffix not in _FORMATS:
        raise InputError(f"Cannot write {path}: its name must end in {', '.join(_FORMATS)}.")
    return suffix


def write_results(
    results: Iterator[Result], rows: int, path: str, threads: int, data: Dataset | None = None
) -> None:
    """Write `rows` rows. Given the `data` that they answer, its kept columns come first, and a
    .npz also gets its labels, so that it is a dataset again."""
    kind = result_format(path)
    if data and data.kept:
        if kind == ".npy":
            raise InputError("A .npy file has no room for --keep: write .csv, .parquet or .npz.")
        results = _with_kept_columns(results, data)
    with open_output(path) as file:
        match kind:
            case ".csv":
                _write_csv(results, file, threads)
            case ".npy":
                _write_npy(map(Result.numbers, results), rows, file)
            case ".npz":
                _write_npz(results, rows, _labels(data) if data else None, file)
            case _:
                _write_parquet(results, file)


def _with_kept_columns(results: Iterator[Result], data: Dataset) -> Iterator[Result]:
    kept = {
        data.names[position] if data.names else f"column{position + 1}": data.column(
            position
        ).cells()
        for position in data.kept
    }
    start = 0
    for result in results:
        taken = {"X", "y", "file", "allow_pickle", *result.columns, *result.matrix_names}
        rows = slice(start, start := start + len(result))
        yield replace(
            result,
            kept={name + "_input" * (name in taken): cells[rows] for name, cells in kept.items()},
        )


def _labels(data: Dataset) -> Array | None:
    columns = list(target_columns(data).values())
    if not columns:
        return None
    if any(column.codes is not None for column in columns):
        arrays = [column.cells().astype(str) for column in columns]
    else:
        arrays = [column.numbers for column in columns]
    return arrays[0] if len(arrays) == 1 else np.stack(arrays, axis=1)


def csv_cell(text: str) -> str:
    """Quoted as CSV needs, and with a leading ' where a spreadsheet would run it as a formula."""
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text


def _write_csv(results: Iterable[Result], file: IO[bytes], threads: int) -> None:
    for index, result in enumerate(results):
        if index == 0:
            names = [*result.all_columns, *result.matrix_names]
            file.write(",".join(map(csv_cell, names)).encode() + b"\n")
        parts = [_cells(column) for column in result.all_columns.values()]
        if result.matrix is not None and result.matrix.dtype == np.float64:
            parts += map(_cells, result.matrix.T)
        elif result.matrix is not None:
            parts.append(core.format_rows(result.matrix, threads))
        file.writelines(b",".join(row) + b"\n" for row in zip(*parts, strict=True))


def _cells(column: Array) -> list[bytes]:
    if column.dtype.kind in "iuf":
        return [
            b"" if text == "nan" else text.removesuffix(".0").encode()
            for text in column.astype(str).tolist()
        ]
    cell = functools.cache(
        lambda text: b"" if text is None or text != text else csv_cell(str(text)).encode()
    )
    return list(map(cell, column.tolist()))


def _write_npy(parts: Iterator[Array], rows: int, file: IO[bytes]) -> None:
    first = next(parts)
    header = npy_format.header_data_from_array_1_0(first) | {"shape": (rows, *first.shape[1:])}
    npy_format.write_array_header_1_0(file, header)
    for part in itertools.chain([first], parts):
        file.write(part.data)


def _write_npz(results: Iterator[Result], rows: int, labels: Array | None, file: IO[bytes]) -> None:
    columns: dict[str, list[Array]] = {}

    def set_aside(result: Result) -> Array:
        for name, column in result.all_columns.items():
            columns.setdefault(name, []).append(
                column.astype(str) if column.dtype == object else column
            )
        return result.numbers()

    with tempfile.NamedTemporaryFile() as spool:
        _write_npy(map(set_aside, results), rows, spool)
        spool.flush()
        arrays = {name: np.concatenate(parts) for name, parts in columns.items()}
        arrays |= {"X": np.load(spool.name, mmap_mode="r")}
        arrays |= {} if labels is None else {"y": labels}
        arrays.pop("file", None)  # the name of savez's own argument
        np.savez(file, allow_pickle=False, **arrays)


def _write_parquet(results: Iterator[Result], file: IO[bytes]) -> None:
    import pyarrow
    import pyarrow.parquet

    def table(result: Result) -> pyarrow.Table:
        numbers = [] if result.matrix is None else list(np.ascontiguousarray(result.matrix.T))
        names = [*result.all_columns, *result.matrix_names]
        return pyarrow.table([*result.all_columns.values(), *numbers], names=names)

    tables = map(table, results)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema, use_dictionary=False) as writer:
        for each in itertools.chain([first], tables):
            writer.write_table(each)
