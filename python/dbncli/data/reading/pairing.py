"""Labels or weights from another file or an array, each put beside its own row.

They are paired before any empty row is dropped from either side, so that a gap shifts nothing.
"""

from dataclasses import replace

import numpy as np

from dbncli.arrays import Array, RowNumbers
from dbncli.data.column import NO_WORD, Column
from dbncli.data.dataset import Dataset
from dbncli.data.fields.identifiers import is_key
from dbncli.data.formats import naming
from dbncli.data.formats.choice import arrays_in, is_spreadsheet, table_in
from dbncli.data.labels import label_columns
from dbncli.data.missing import AMONG_NUMBERS
from dbncli.data.options import ReadOptions
from dbncli.data.origin import Slots
from dbncli.data.spelling import places_among
from dbncli.errors import InputError
from dbncli.system.inputs import Input, open_input, split_selector

_NO_ENTRY = -1
_HEADERS = {"label", "labels", "class", "target", "y", "category", "weight", "weights"}
_ROWS_TO_JUDGE_BY = 20


def columns_beside(source: str | Array, data: Dataset, options: ReadOptions) -> dict[str, Column]:
    """The columns of a companion file by name, each with an entry for every row of the data."""
    if not isinstance(source, str):
        return _from_array(source, data, declared=True)
    path, selector = split_selector(source)
    with open_input(path) as content:
        content = content.rewound()
        if (arrays := arrays_in(content)) is None:
            return _from_table(content, selector, data, options)
        labels = arrays[naming.pick_labels(arrays, selector, content.name)]
        return _from_array(labels, data, declared=False)


def _from_array(labels: Array, data: Dataset, declared: bool) -> dict[str, Column]:
    slots, given = data.origin.slots, Slots.without_gaps(max([1, *labels.shape]))
    rows = _by_order(slots, given) if slots else None
    count = len(data) if rows is None else max(labels.shape)
    columns = label_columns(
        labels, (count, data.width), data.name, "category" if declared else None
    )
    return columns if rows is None else {name: each[rows] for name, each in columns.items()}


def _from_table(
    content: Input, selector: str | None, data: Dataset, options: ReadOptions
) -> dict[str, Column]:
    """The selector picks a spreadsheet's sheet, or any other table's columns."""
    sheet, picked = (selector, None) if is_spreadsheet(content) else (None, selector)

    def read(header: bool) -> tuple[Dataset, list[str]]:
        notes: list[str] = []
        own = ReadOptions(
            header=header, decimal=options.decimal, encoding=options.encoding, note=notes.append
        )
        return table_in(content.rewound(), sheet, own).whole(), notes

    readings = [read(header=False)]
    if (bare := readings[0][0]).names is None and len(bare) > 1:
        has_header = _has_header(bare)
        readings = readings * (not has_header) + ([] if has_header is False else [read(True)])
    fitting = [
        (table, notes, rows)
        for table, notes in readings
        if (rows := _pairs(table, data, notes)) is not None
    ]
    if len(fitting) != 1:
        table = readings[-1][0]
        raise InputError(
            f"{content.name} fits {data.name} both with and without a header: begin it with a "
            "line that is plainly one, such as `label`."
            if fitting
            else f"{data.name} has {len(data):,} rows, but {content.name} has {len(table):,} labels"
            + (" below its header" if table.names else "")
            + ". Give each row a line, with at most a header above."
        )
    ((table, notes, rows),) = fitting
    keys = [] if picked else _key_columns(table, data)
    for note in notes + [
        f"{table.name}: {table.title(k)} identifies rows, and is no label." for k in keys
    ]:
        options.note(note)
    wanted = table.select("--labels", picked) or [p for p in range(table.width) if p not in keys]
    names = [table.title(position) for position in wanted]
    return {name: _entries(table.column(p), rows) for name, p in zip(names, wanted, strict=True)}


def _has_header(table: Dataset) -> bool | None:
    """What the first row's cells show, beside the other rows'; None if they leave it open."""
    possible, pandas_names = False, True
    for position in range(table.width):
        column = table.column(position)
        texts, places = column.texts()
        counts, first = np.bincount(places), texts[places[0]]
        pandas_names &= first == str(position)
        is_number = ~np.isnan(column.numbers)
        if counts[places[0]] > 1 or not first or (is_number[0] and is_number[1:].any()):
            continue
        possible = True
        all_others_recur = np.sum(counts == 1) == 1 and len(places) > _ROWS_TO_JUDGE_BY
        above_numbers = is_number[1:].mean() > 0.5 and first.lower() not in AMONG_NUMBERS
        if above_numbers or all_others_recur or first.lower() in _HEADERS:
            return True
    return None if possible or pandas_names else False


def _key_columns(table: Dataset, data: Dataset) -> list[int]:
    """The columns that identify rows, as Id does beside Class."""

    def is_the_datas_own(position: int) -> bool:
        return bool(table.names) and data.position_of(table.title(position)) is not None

    keys = [
        position
        for position in range(table.width if table.width > 1 else 0)
        if is_key(table.column(position), table.title(position), is_the_datas_own(position))
    ]
    return keys[: table.width - 1]


def _pairs(table: Dataset, data: Dataset, notes: list[str]) -> RowNumbers | None:
    """For each row of the data, its row in the table; None if they do not fit."""
    for key in _key_columns(table, data) if table.names else ():
        if (own := _same_key_in(data, table, key)) is None:
            continue
        (known, rows), (wanted, places) = table.column(key).texts(), data.column(own).texts()
        if np.array_equal(np.array(known)[rows], np.array(wanted)[places]):
            break
        row_of_text = np.full(len(known) + 1, _NO_ENTRY)
        row_of_text[rows] = np.arange(len(rows))
        found, name = row_of_text[places_among(wanted, known)][places], data.title(own)
        # pandas numbers rows anew, so its numbers in two files need not mean the same rows.
        row_numbers = name.startswith("unnamed") and table.column(key).codes is None
        if len(known) == len(rows) and np.any(found != _NO_ENTRY) and not row_numbers:
            notes.append(f"{table.name}: its rows are matched with the data's by {name}.")
            return np.asarray(found)
        if not row_numbers or np.all(found != _NO_ENTRY):
            raise InputError(
                f"{table.name} and {data.name} both have a column {name}, but it does not pair "
                "their rows for certain. Give both a column Id that does, or delete that column "
                "from the labels to pair them by order."
            )
    return _by_order(data.origin.all_slots(), table.origin.all_slots())


def _same_key_in(data: Dataset, table: Dataset, key: int) -> int | None:
    """The data's column of the same name, or else one with the same texts, such as S1 and S2."""
    if (position := data.position_of(table.title(key))) is not None or not data.is_table:
        return position
    texts = set(table.column(key).words)
    alike = (
        p
        for p in range(data.width)
        if len(texts.intersection(data.column(p).words)) > len(data) / 2
    )
    return next(alike, None) if texts else None


def _by_order(data: Slots, labels: Slots) -> RowNumbers | None:
    """Empty rows count on both sides if that fits, or else on neither, or else on one. Those at a
    file's end may be left uncounted, and blank lines after the last label count only at need."""
    packed = [Slots.without_gaps(len(each.of_records)) for each in (data, labels)]
    longest = Slots(labels.of_records, labels.count + labels.spare)
    ways = (data, labels), packed, (packed[0], labels), (data, packed[1]), (data, longest)
    for ours, theirs in ways:
        if max(ours.of_records[-1], theirs.of_records[-1]) < min(ours.count, theirs.count):
            rows = np.full(theirs.count, _NO_ENTRY)
            rows[theirs.of_records] = np.arange(len(theirs.of_records))
            return np.asarray(rows[ours.of_records])
    return None


def _entries(column: Column, rows: RowNumbers) -> Column:
    """These rows of the column, with an empty cell wherever there is no entry."""
    absent, taken = rows == _NO_ENTRY, column[np.maximum(rows, 0)]
    if not absent.any():
        return taken
    return replace(
        taken,
        numbers=np.where(absent, np.nan, taken.numbers),
        codes=None if taken.codes is None else np.where(absent, NO_WORD, taken.codes),
        written=taken.written and taken.written.emptied(absent),
        doubtful=None if taken.doubtful is None else taken.doubtful & ~absent,
    )
