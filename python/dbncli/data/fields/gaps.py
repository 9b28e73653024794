"""How a training file marks its missing cells, as its columns of numbers show."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from dbncli.data.column import Column, number_text
from dbncli.data.content import NumberRows
from dbncli.data.dataset import Dataset
from dbncli.data.fields.codes import Ends, as_written, find_codes
from dbncli.data.fields.kinds import holds_numbers
from dbncli.data.missing import AMONG_NUMBERS, USUAL_WORDS


@dataclass(frozen=True)
class Gaps:
    marks: set[str]  # the usual words that stand among numbers, as they are spelled there
    codes: dict[
        int, list[str]
    ]  # by position; labels that are not columns come after the last column

    @property
    def words(self) -> set[str]:
        """The marks that mean a missing cell among text too. A dash or a none does not."""
        return {mark for mark in self.marks if mark.lower() in USUAL_WORDS}

    @classmethod
    def of_inputs(cls, data: Dataset, numeric: Collection[int]) -> "Gaps":
        """Find the words and codes that mean a missing cell in the inputs. `numeric` has the
        positions of a table's columns of numbers."""
        return cls._shown_by(data, sorted(numeric), _ends_of_array(data))

    @classmethod
    def of_labels(cls, data: Dataset) -> "Gaps":
        """Labels among a table's columns mark their gaps as the other columns do."""
        positions = range(data.width) if data.is_table else data.choices.targets
        beside = range(data.width, data.width + len(data.choices.labels))
        every = [*positions] if data.choices.targets else beside
        return cls._shown_by(data, [p for p in every if holds_numbers(_column(data, p))], [])

    @classmethod
    def _shown_by(cls, data: Dataset, positions: list[int], ends: list[Ends]) -> "Gaps":
        if data.choices.missing is not None:
            return cls(set(), {})
        words = set[str]()
        for position in positions:
            column = _column(data, position)
            if not np.isnan(least := np.fmin.reduce(column.numbers)):
                ends.append(
                    (position, as_written(least), as_written(np.fmax.reduce(column.numbers)))
                )
                words |= {word for word in column.word_counts() if word.lower() in AMONG_NUMBERS}
        codes = find_codes(ends, lambda position: _column(data, position).numbers)
        return cls(
            words, {position: list(map(number_text, own)) for position, own in codes.items()}
        )


def _column(data: Dataset, position: int) -> Column:
    if position < data.width:
        return data.column(position)
    return list(data.choices.labels.values())[position - data.width]


def _ends_of_array(data: Dataset) -> list[Ends]:
    """Bytes have no room for a code, and in an image or a signal a far value is a real one."""
    content = data.content
    if not isinstance(content, NumberRows) or data.is_sparse or data.choices.missing is not None:
        return []
    if content.values.dtype == np.uint8 or len(content.shape) > 1:
        return []
    least, most = np.fmin.reduce(content.values), np.fmax.reduce(content.values)
    varied = np.flatnonzero(least < most).tolist()
    return [
        (position, as_written(least[position]), as_written(most[position])) for position in varied
    ]
