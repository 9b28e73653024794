"""Writing row results, block by block, in the format that the output's extension names."""

import itertools
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy_format

from dbncli.arrays import Array
from dbncli.data.column import Column
from dbncli.data.dataset import Dataset
from dbncli.data.fields.targets import plain_labels
from dbncli.errors import InputError
from dbncli.results.result import Result
from dbncli.system.native import core
from dbncli.system.outputs import is_stream, open_output

_FORMATS = (".csv", ".npy", ".npz", ".parquet")
# A lone sign, and a signed number, amount or phone number, hold nothing for a spreadsheet to run.
_HARMLESS = re.compile(r"[-+]([$€£¥]? ?[.,]?\d[\d.,' \u00a0\u202f]*([eE][-+]?\d+)?[%$€£¥]?|inf)?")
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_QUOTED = re.compile(r'[",;\t\r\n]')


def result_format(path: str) -> str:
    suffix = Path(path).suffix.lower() or ".csv"
    if suffix not in _FORMATS:
        raise InputError(f"Cannot write {path}: its name must end in {', '.join(_FORMATS)}.")
    return suffix


def write_results(results: Iterable[Result | None], path: str, threads: int) -> None:
    """None is an empty row, which only CSV can hold."""
    kind, filled = result_format(path), (result for result in results if result is not None)
    with open_output(path) as file:
        match kind:
            case ".csv":
                _write_csv(results, file, threads)
            case ".npy" if is_stream(path):
                with tempfile.TemporaryFile() as spool:
                    _write_npy(map(Result.numbers, filled), spool)
                    spool.seek(0)
                    shutil.copyfileobj(spool, file)
            case ".npy":
                _write_npy(map(Result.numbers, filled), file)
            case ".npz":
                _write_npz(filled, file)
            case _:
                from dbncli.results.parquet import write_parquet

                write_parquet(filled, file)


def with_inputs(results: Iterator[Result], data: Dataset, labelled: bool) -> Iterator[Result]:
    """Adds the kept columns of the rows that the results answer, and if asked their labels."""
    labels, start = plain_labels(data) if labelled else [], 0
    for result in results:
        taken, copied = {"X", "y", *result.columns, *result.matrix_names}, {}
        rows = slice(start, start := start + len(result))
        for name, column in data.choices.kept.items():
            while name in taken or name in copied:
                name += "_input"
            copied[name] = column[rows]
        yield replace(
            result,
            kept={name: column.cells() for name, column in copied.items()},
            copied=result.copied | copied,
            labels=[column[rows] for column in labels],
        )


def csv_cell(text: str) -> str:
    """Quoted as CSV needs, and with a leading ' where a spreadsheet would run it as a formula."""
    if _FORMULA.match(text) and not _HARMLESS.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _QUOTED.search(text) else text


def _write_csv(results: Iterable[Result | None], file: IO[bytes], threads: int) -> None:
    blank, blanks_due = b"", 0  # those before the first result wait for its header
    for result in results:
        if result is None:
            blanks_due += 1
        elif not blank:
            names = [*result.all_columns, *result.matrix_names]
            file.write(",".join(map(csv_cell, names)).encode() + b"\n")
            blank = (b"," * (len(names) - 1) or b'""') + b"\n"
        if blank:
            file.writelines(itertools.repeat(blank, blanks_due))
            blanks_due = 0
        if result is not None:
            file.write(_csv_lines(result, threads))
        file.flush()
    if not blank:
        raise InputError("No row could be used.")


def _csv_lines(result: Result, threads: int) -> bytes:
    parts = [_cells(column, threads) for column in result.all_columns.values()]
    if (matrix := result.matrix) is not None:
        if np.can_cast(matrix.dtype, np.float32):
            parts.append(core.format_rows(matrix, threads))
        elif matrix.dtype == np.float64:
            parts.append(core.format_doubles(matrix, threads))
        else:
            parts += (_cells(column, threads) for column in matrix.T)
    return b"\n".join([*map(b",".join, zip(*parts, strict=True)), b""])


def _cells(column: Array, threads: int) -> list[bytes]:
    if column.dtype == np.float64:
        return core.format_doubles(column[:, None], threads)
    if column.dtype.kind in "iuf":
        return [
            b"" if text == "nan" else text.removesuffix(".0").encode()
            for text in column.astype(str).tolist()
        ]
    cells = column.tolist()
    spelled = {
        cell: b"" if cell is None or cell != cell else csv_cell(str(cell)).encode()
        for cell in set(cells)
    }
    return list(map(spelled.__getitem__, cells))


def _write_npy(parts: Iterator[Array], file: IO[bytes]) -> None:
    """The header leaves room for any number of rows, and is written again when that is known."""
    first, rows = next(parts), 0
    header = npy_format.header_data_from_array_1_0(np.ascontiguousarray(first))
    npy_format.write_array_header_1_0(file, header)
    for part in itertools.chain([first], parts):
        file.write(np.ascontiguousarray(part, first.dtype).data)
        rows += len(part)
    file.seek(0)
    npy_format.write_array_header_1_0(file, header | {"shape": (rows, *first.shape[1:])})


def _write_npz(results: Iterator[Result], file: IO[bytes]) -> None:
    """Write the results with the input's labels, so that the file is a dataset again."""
    columns: dict[str, list[Array]] = {}
    labels: list[list[Column]] = []

    def set_aside(result: Result) -> Array:
        for name, column in result.all_columns.items():
            if column.dtype == object:
                column = np.array(["" if cell is None else str(cell) for cell in column])
            columns.setdefault(name, []).append(column)
        labels.append(result.labels)
        return result.numbers()

    with tempfile.NamedTemporaryFile() as spool:
        _write_npy(map(set_aside, results), spool)
        spool.flush()
        arrays = {name: np.concatenate(parts) for name, parts in columns.items()}
        arrays |= {"X": np.load(spool.name, mmap_mode="r")}
        arrays |= {"y": _label_array(labels)} if all(labels) else {}
        with zipfile.ZipFile(file, "w") as archive:  # numpy.savez reserves the name `file`
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    npy_format.write_array(member, array, allow_pickle=False)


def _label_array(blocks: list[list[Column]]) -> Array:
    text = any(column.codes is not None for block in blocks for column in block)

    def cells(column: Column) -> Array:
        if not text:
            return column.numbers
        texts, places = column.texts()
        return np.asarray(np.array(texts)[places])

    labels = np.concatenate([np.stack(list(map(cells, block)), axis=1) for block in blocks])
    return labels[:, 0] if labels.shape[1] == 1 else labels
