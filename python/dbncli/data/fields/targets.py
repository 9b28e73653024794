"""Reading labels. They are settled when a model first learns from them, as inputs are."""

import numpy as np

from dbncli.arrays import Array
from dbncli.data.column import Column
from dbncli.data.dataset import Dataset
from dbncli.data.fields.categories import tally
from dbncli.data.fields.gaps import Gaps
from dbncli.data.fields.kinds import holds_numbers
from dbncli.data.fields.values import category_places, checked_numbers, lost_cells
from dbncli.data.labels import one_hot_classes
from dbncli.data.missing import words_for_missing_numbers
from dbncli.data.schema import Field
from dbncli.errors import InputError
from dbncli.phrases import Tell, keep_quiet, listing


def class_column(data: Dataset) -> Column | None:
    """The labels as one column, which one-hot columns can become too."""
    columns = data.target_columns()
    if len(columns) <= 1:
        return next(iter(columns.values()), None)
    return one_hot_classes(columns, named=not all(name.lstrip("y").isdecimal() for name in columns))


def settle_classes(data: Dataset, note: Tell = keep_quiet) -> Field:
    """Decide the classes, and which labels are missing. Only a negative code, such as -999, is
    missing: 999 may well be the class of all the rest."""
    choices, gaps, as_spelled = data.choices, Gaps.of_labels(data), data.choices.categorical_target
    codes = [code for code in _codes(data, gaps)[0] if float(code) < 0 and not as_spelled]
    for code in (code for code in codes if float(code) in _required(data).numbers):
        note(f"The labels: {code} lies far from the others, and counts as missing (see --missing).")
    found = tally(_required(data), choices.missing, {*gaps.words, *codes}, as_spelled)
    for remark in found.remarks(overridable=bool(choices.targets)):
        note(f"The labels: {remark}.")
    return Field(None, "category", [*found.missing, *codes], list(found.counts))


def class_places(data: Dataset, field: Field) -> Array:
    """Each row's place among the field's categories, or MISSING, or UNSEEN."""
    texts, rows = (column := _required(data)).texts()
    places = category_places(texts, field, data.choices.missing, bool(column.declared))
    return np.asarray(places[rows])


def label_texts(data: Dataset) -> tuple[list[str], Array]:
    """The distinct labels as they are spelled, and each row's place among them."""
    return _required(data).texts()


def settle_quantities(data: Dataset, note: Tell = keep_quiet) -> list[list[str]]:
    """For each target, the numbers that mean a missing one."""
    codes = _codes(data, Gaps.of_labels(data))
    for (name, column), own in zip(data.target_columns().items(), codes, strict=True):
        lost = lost_cells(column, data.choices.missing, lenient=False)
        lost += [
            f"{code} lies far from all other values, and counts as missing (see --missing)"
            for code in own
            if float(code) in column.numbers
        ]
        for words in lost:
            note(f"The target {name}: {words}.")
    return codes


def label_numbers(data: Dataset, missing: list[list[str]]) -> Array:
    """Rows by targets, with NaN for missing ones."""

    def checked(name: str, column: Column, codes: list[str]) -> Array:
        return checked_numbers(
            column,
            Field(missing=codes),
            data.choices.missing,
            lambda row: f"{data.name}, {data.origin.line_of(row)}, target {name}",
            lambda row: "Mend or empty the cell, or use --task classify.",
        )

    pairs = zip(data.target_columns().items(), missing, strict=True)
    return np.stack([checked(*pair, codes) for pair, codes in pairs], 1, dtype=np.float64)


def plain_labels(data: Dataset) -> list[Column]:
    """The labels as a file of results holds them: numbers, or text with nothing in the missing
    cells."""
    columns, given = list(data.target_columns().values()), data.choices.missing
    gaps = words_for_missing_numbers(given)
    if all(holds_numbers(c, given) and not len(c.rows_with_words_besides(gaps)) for c in columns):
        return [Column(column.numbers) for column in columns]
    if len(columns) > 1:
        return columns
    field = settle_classes(data)
    return [Column.of_words(np.array([*field.categories, "", ""])[class_places(data, field)])]


def _required(data: Dataset) -> Column:
    if (column := class_column(data)) is None:
        names = list(data.target_columns())
        way = f"--target {names[-1]}" if data.choices.targets else f"--labels FILE:{names[-1]}"
        raise InputError(
            f"A classifier takes one column of labels, or one-hot columns, but there are "
            f"{len(names):,} others ({listing(names, 5)}). Choose one, as in {way}."
        )
    return column


def _codes(data: Dataset, gaps: Gaps) -> list[list[str]]:
    beside = range(data.width, data.width + len(data.choices.labels))
    return [gaps.codes.get(p, []) for p in data.choices.targets or beside]
