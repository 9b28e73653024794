"""What pretraining would do, in words: how each line and column is read, and with what settings."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dbncli.arrays import Array
from dbncli.data.dataset import Dataset
from dbncli.data.fields.stamps import DAY
from dbncli.data.fields.values import MISSING, SchemaReader
from dbncli.data.matrices import dense
from dbncli.data.schema import OTHER, Field, TimeFormat
from dbncli.encoding.bins import Bins
from dbncli.encoding.calendar import Calendar
from dbncli.encoding.encoding import Encoding
from dbncli.phrases import counted, listing
from dbncli.training.run.job import Job

_MOST_ARRAY_COLUMNS = 100  # a wider array's columns are not listed
_UNITS = {"gaussian": "Gaussian", "counts": "word count"}


@dataclass(frozen=True)
class ColumnPlan:
    name: str
    read_as: str
    missing_cells: int | None = None
    detail: str = ""


@dataclass(frozen=True)
class DryRun:
    reading: list[str]  # sentences on each file's dialect and lines, then one on the whole data
    columns: list[ColumnPlan]  # empty for an array that is too wide to list
    notes: list[str]  # the notes on the data that training would give
    settings: dict[str, Any]

    @classmethod
    def of(cls, job: Job) -> "DryRun":
        data, encoding = job.data, job.encoding
        if windows := encoding.preparation.windows:
            fields = enumerate(windows.recording.fields)
            columns = [ColumnPlan(windows.recording.title(c), _channel(f)) for c, f in fields]
        else:
            listed = data.names or data.is_table or data.width <= _MOST_ARRAY_COLUMNS
            columns = list(_columns(data, encoding)) if listed else []
        return cls([*job.account, job.describe()], columns, job.remarks, job.recipe.settings)


def _channel(field: Field) -> str:
    return {"number": "channel", "unread": "not a channel"}.get(field.kind, "left out: times")


def _columns(data: Dataset, encoding: Encoding) -> Iterator[ColumnPlan]:
    schema, choices = encoding.schema, data.choices
    reader, left_out = SchemaReader(data, schema), dict(schema.left_out())
    units: dict[int, str] = {}
    for part, _ in reversed(encoding.spans()):
        kind = part.unit_groups()[0][0]
        units |= dict.fromkeys(part.columns, _UNITS.get(kind, kind))
        if isinstance(part, Bins):
            units |= {
                c: f"{len(own.shares)} bins" for c, own in zip(part.columns, part.bins, strict=True)
            }
    calendars = {part.columns[0]: part for part in encoding.parts if isinstance(part, Calendar)}
    for column, field in enumerate(schema.fields):
        name = schema.title(column)
        if field.kind == "time":
            yield _time_plan(name, field.time, calendars[column], reader.seconds(column))
        elif column in left_out:
            yield ColumnPlan(name, f"left out: {left_out[column]}")
        elif field.kind == "unread":
            role = "group" if column in choices.grouped_by else "ignored"
            yield ColumnPlan(name, "target" if column in schema.targets.positions else role)
        elif field.kind == "category":
            gap = 0 if "" in field.categories else MISSING
            names = [text[:20] for text in field.categories if text]
            missing = int(np.sum(reader.categories(column) == gap))
            kind = f"{counted(len(names), 'category', 'categories')}, {units[column]}"
            rare = f"; {OTHER} stands for {field.rare_values:,}" * bool(field.rare_values)
            yield ColumnPlan(name, kind, missing, listing(names, 6) + rare)
        else:
            numbers = dense(reader.numbers([column]))
            span = f"{np.fmin.reduce(numbers)[0]:.6g} to {np.fmax.reduce(numbers)[0]:.6g}"
            marks = f"; missing: {listing(field.missing)}" * bool(field.missing)
            yield ColumnPlan(
                name, f"number, {units[column]}", int(np.isnan(numbers).sum()), span + marks
            )


def _time_plan(name: str, way: TimeFormat, calendar: Calendar, seconds: Array) -> ColumnPlan:
    filled = seconds[~np.isnan(seconds)]
    if not len(filled):
        return ColumnPlan(name, "time", len(seconds))
    ends = np.array([filled.min(), filled.max()]).astype("datetime64[s]").astype(str)
    dates, clocks = zip(*(end.split("T") for end in ends), strict=True)
    if not way.dated:
        kind, span = "time of day", clocks
    elif np.any(filled % DAY):
        kind, span = "date and time", tuple(end.replace("T", " ") for end in ends)
    else:
        kind, span = "date", dates
    order = {True: ", day first", False: ", month first", None: ""}[way.day_first]
    gives = listing([aspect.name for aspect in calendar.aspects])
    detail = f"{' to '.join(span)}; gives {gives}"
    return ColumnPlan(name, kind + order, len(seconds) - len(filled), detail)
