"""How a training file marks its missing cells, as its columns of numbers show."""

from dataclasses import dataclass

import numpy as np

from dbncli.arrays import Array
from dbncli.data.band import Band
from dbncli.data.column import Column, number_text
from dbncli.data.content import Table
from dbncli.data.dataset import Dataset
from dbncli.data.fields.codes import Ends, find_codes
from dbncli.data.fields.kinds import columns_of_numbers, holds_numbers
from dbncli.data.missing import AMONG_NUMBERS, USUAL_WORDS


@dataclass(frozen=True)
class Gaps:
    marks: set[str]  # the usual words that stand among numbers, as they are spelled there
    # By position. Labels that are not columns come after the last column.
    codes: dict[int, list[str]]

    @property
    def words(self) -> set[str]:
        """The marks that mean a missing cell among text too. A dash or a none does not."""
        return {mark for mark in self.marks if mark.lower() in USUAL_WORDS}

    @classmethod
    def of_inputs(cls, data: Dataset, numeric: Array) -> "Gaps":
        """Find the words and codes that mean a missing cell in the inputs. `numeric` marks a
        table's columns of numbers."""
        if isinstance(content := data.content, Table):
            return cls._shown_by(data, content.bands, numeric)
        # Bytes have no room for a code, and in an image or a signal a far value is a real one.
        codeless = data.is_sparse or content.values.dtype == np.uint8 or len(content.shape) > 1
        if codeless or data.choices.missing is not None:
            return cls(set(), {})
        least, most = np.fmin.reduce(content.values), np.fmax.reduce(content.values)
        varied = np.flatnonzero(least < most)
        return cls(set(), _codes(data, (varied, least[varied], most[varied])))

    @classmethod
    def of_labels(cls, data: Dataset) -> "Gaps":
        """Labels among a table's columns mark their gaps as the other columns do."""
        targets, width = data.choices.targets, data.width + len(data.choices.labels)
        if targets and isinstance(data.content, Table):
            return cls._shown_by(data, data.content.bands, columns_of_numbers(data.content))
        columns = {p: _column(data, p) for p in targets or range(data.width, width)}
        bands = [
            Band.of_column(p, column) for p, column in columns.items() if holds_numbers(column)
        ]
        return cls._shown_by(data, bands, np.ones(width, bool))

    @classmethod
    def _shown_by(cls, data: Dataset, bands: list[Band], numeric: Array) -> "Gaps":
        bands = [band for band in bands if numeric[band.positions].any()]
        if data.choices.missing is not None or not bands:
            return cls(set(), {})
        words, ends = set[str](), []
        for band in bands:
            least, most = np.fmin.reduce(band.numbers, axis=1), np.fmax.reduce(band.numbers, axis=1)
            chosen = numeric[band.positions] & ~np.isnan(least)
            ends.append((band.positions[chosen], least[chosen], most[chosen]))
            if band.codes is not None:
                used = np.flatnonzero(np.bincount(band.codes[chosen].ravel() + 1)[1:])
                words.update(band.words[code] for code in used.tolist())
        positions, least, most = map(np.concatenate, zip(*ends, strict=True))
        marks = {word for word in words if word.lower() in AMONG_NUMBERS}
        return cls(marks, _codes(data, (positions, least, most)))


def _codes(data: Dataset, ends: Ends) -> dict[int, list[str]]:
    codes = find_codes(ends, lambda position: _column(data, position).numbers)
    return {position: list(map(number_text, own)) for position, own in codes.items()}


def _column(data: Dataset, position: int) -> Column:
    if position < data.width:
        return data.column(position)
    return list(data.choices.labels.values())[position - data.width]
