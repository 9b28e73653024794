"""Samples and reconstructions in the form that suits the data."""

from collections.abc import Mapping

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.encoding.encoding import Encoding
from dbncli.encoding.rows import RowStore
from dbncli.errors import InputError
from dbncli.generative.sampling import sample_units
from dbncli.inference.reconstruction import Reconstructor
from dbncli.model.model import Model
from dbncli.report.charts import Charts
from dbncli.report.exhibits import (
    Chart,
    Exhibit,
    Picture,
    Rankings,
    Remark,
    Table,
    cell,
    strongest_units,
)
from dbncli.report.pictures import ACROSS, grid_png, image_shape
from dbncli.results.pictures import shades
from dbncli.results.result import as_table
from dbncli.settings.requests import SWEEPS, SWEEPS_AFTER_CD

_MOST_COLUMNS, _MOST_LETTERS, _MOST_POINTS = 30, 300, 512
_MOST_WORK = 3e10  # multiplications: a few seconds


def samples(model: Model, charts: Charts, threads: int) -> list[Exhibit]:
    try:
        model.require_energy("Sampling")
    except InputError as error:
        return [Remark(str(error))]
    encoding, top = model.encoding, model.stack[-1].weight
    images = image_shape(encoding) is not None
    count = 3 * ACROSS if images else 6 if encoding.preparation.windows else 8
    # Drawing a unit's state costs about as much as 100 multiplications.
    affordable = max(2, int(_MOST_WORK / count / (top.size + 100 * sum(top.shape))))
    sweeps = None if affordable >= SWEEPS else min(affordable, SWEEPS_AFTER_CD)
    units = np.concatenate(list(sample_units(model, count, sweeps, images, 0, threads)))
    note = "Drawn from the stack of RBMs, each by a chain of its own."
    if sweeps:
        note += f" The chains were cut short at {sweeps} sweeps; dbn sample runs them in full."
    return _shown("Samples", {"sample": units[:, : model.sizes[0]]}, images, note, encoding, charts)


def reconstructions(model: Model, excerpt: RowStore, charts: Charts, threads: int) -> list[Exhibit]:
    images = image_shape(model.encoding) is not None
    shown, view = model.reconstructing
    rows = excerpt.seen_as(view).values(
        slice(ACROSS if images else 3 if model.encoding.preparation.windows else 4)
    )
    pairs = {"row": rows, "rebuilt": Reconstructor.of(model).means(rows, threads)}
    note = "Rows as the model sees them, and after a pass up to the top layer and down again."
    return _shown("Reconstructions", pairs, True, note, shown.encoding, charts)


def _shown(
    title: str,
    versions: Mapping[str, Floats],
    mean: bool,
    note: str,
    encoding: Encoding,
    charts: Charts,
) -> list[Exhibit]:
    """Pictures, curves or a table of some rows. `versions` holds the same rows under one or more
    names."""
    if shape := image_shape(encoding):
        values = as_table(encoding, np.concatenate(list(versions.values())), mean).numbers()
        return [Picture(title, grid_png(shades(values, encoding).reshape(-1, *shape)), note)]
    count = len(next(iter(versions.values())))
    if windows := encoding.preparation.windows:
        channel = [c for c in encoding.schema.used if c % windows.shape[1] == 0]
        headers = [encoding.schema.header(column) for column in channel[:_MOST_POINTS]]
        tables = {name: _columns(encoding, units, mean) for name, units in versions.items()}
        if headers and all(tables[name][headers[0]].dtype.kind == "f" for name in tables):
            x, along = np.arange(len(headers)), "frequency bin" if windows.spectrum else "sample"
            lines = (
                {name: (x, np.array([t[h][row] for h in headers])) for name, t in tables.items()}
                for row in range(count)
            )
            return [
                *(Chart(f"{title}: {n}", charts.curves(e, along)) for n, e in enumerate(lines, 1)),
                Remark(f"{note} The first channel, up to {_MOST_POINTS} points."),
            ]
    labels = [f"{name} {row + 1}" for row in range(count) for name in versions]
    units = np.stack(list(versions.values()), axis=1).reshape(len(labels), -1)
    if encoding.counts or (encoding.pixels and encoding.units > _MOST_COLUMNS):
        lists = [
            (label, strongest_units(encoding, row, 8))
            for label, row in zip(labels, units, strict=True)
        ]
        return [Rankings(title, lists, f"{note} The largest values of each.")]
    columns = _columns(encoding, units, mean)
    if encoding.sequences:
        texts = ["".join(letters) for letters in zip(*columns.values(), strict=True)]
        columns = {"sequence": np.array(texts)}
    if len(columns) > _MOST_COLUMNS:
        note += f" The first {_MOST_COLUMNS} of {len(columns):,} columns."
    header = list(columns)[:_MOST_COLUMNS]
    rows = [
        [label, *(_value(columns[name][row].item()) for name in header)]
        for row, label in enumerate(labels)
    ]
    return [Table(title, ["", *map(cell, header)], rows, note)]


def _columns(encoding: Encoding, units: Floats, mean: bool) -> dict[str, Array]:
    table = as_table(encoding, units, mean)
    if table.matrix is None:
        return table.columns
    return dict(zip(table.matrix_names, table.matrix.T, strict=True))


def _value(value: float | str) -> str:
    return cell(value, _MOST_LETTERS) if value == value else ""  # NaN is an empty cell
