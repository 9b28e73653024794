"""Whether a column holds numbers or codes: as its file declares, or its cells show."""

import numpy as np

from dbncli.arrays import Array
from dbncli.data.band import Band
from dbncli.data.column import Column, fractional
from dbncli.data.content import Table
from dbncli.data.missing import words_for_missing_numbers

_MOST_LEVELS = 20  # with more different numbers, a column holds measurements
_ROWS_TO_SHOW_FRACTIONS = 100


def holds_numbers(column: Column, given: list[str] | None = None) -> bool:
    """Whether the column is meant to hold quantities. `given` has the words of --missing."""
    if column.declared:
        return column.declared == "number"
    return spells_numbers(column, given) and not has_leading_zeros(column)


def columns_of_numbers(table: Table, given: list[str] | None = None) -> Array:
    """For each column, whether it `holds_numbers`. Most show only numbers, or only words."""
    gaps = words_for_missing_numbers(given)

    def show_only_numbers(band: Band) -> Array | bool:
        if band.declared or "none" in band.words:
            return band.declared == "number"
        marked = ~band.has_words_besides(gaps)
        whole = ~fractional(band.numbers[:, :_ROWS_TO_SHOW_FRACTIONS]).any(axis=1)
        return (
            marked & ~whole if (marked & whole).any() and band.may_have_leading_zeros() else marked
        )

    def show_only_words(band: Band) -> Array:
        has_words = band.has_words_besides(gaps)
        return has_words & np.isnan(band.numbers).all(axis=1) if has_words.any() else has_words

    marked = table.marks(show_only_numbers)
    for position in np.flatnonzero(~marked & ~table.marks(show_only_words)).tolist():
        marked[position] = holds_numbers(table.column(position), given)
    return marked


def spells_numbers(column: Column, given: list[str] | None = None) -> bool:
    """Whether the column's cells are numbers, a few stray words notwithstanding."""
    if column.codes is None:
        return True
    numbers = column.numbers[~np.isnan(column.numbers)]
    strays = len(column.rows_with_words_besides(words_for_missing_numbers(given)))
    if not len(numbers):
        return not strays
    if given is None and "none" in column.words and np.isin(numbers, range(1, 10)).all():
        return False  # beside counts that lack a 0, none is that 0
    if strays <= max(1, len(numbers) / 100):
        return len(numbers) > strays
    # Measurements with words such as <0.5 are numbers, but 0, 1, 2, 3+ are categories.
    few_words = len(column.words) <= 10 or len(numbers) > 9 * strays
    return len(numbers) > strays and few_words and len(np.unique(numbers)) > _MOST_LEVELS


def has_leading_zeros(column: Column) -> bool:
    """Whether the column holds whole numbers of which some are written like the postcode 01067."""
    whole = not fractional(column.numbers[:_ROWS_TO_SHOW_FRACTIONS]).any()
    return bool(whole and column.written and column.written.are_padded_digits)
