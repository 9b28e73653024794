"""Reading a file by a schema: each cell becomes a number, a time or a category's place. Nothing
here is guessed, so what a row becomes never depends on the other rows."""

import re
import shlex
from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from dbncli.arrays import Array
from dbncli.caching import cached
from dbncli.data.band import Band
from dbncli.data.column import Column
from dbncli.data.content import NumberRows, Table
from dbncli.data.dataset import Dataset
from dbncli.data.fields.matching import locate
from dbncli.data.fields.times import checked_seconds
from dbncli.data.matrices import (
    Matrix,
    assembled,
    assembled_sparse,
    blocks,
    compact,
    every,
    is_sparse,
)
from dbncli.data.missing import (
    AMONG_NUMBERS,
    INFINITIES,
    SURE_MARKS,
    USUAL_WORDS,
    numbers_among,
    words_for_missing_numbers,
)
from dbncli.data.schema import OTHER, Field, Schema
from dbncli.data.spelling import UNSEEN, Spellings, meaning
from dbncli.errors import RowError
from dbncli.phrases import Tell, counted, keep_quiet, listing
from dbncli.system import storage

MISSING = -2  # in place of a category, as UNSEEN is for a value that training never had

_LARGEST = float(np.finfo(np.float32).max)


class SchemaReader:
    """Gives the columns of one dataset by their numbers in the schema."""

    def __init__(self, data: Dataset, schema: Schema, note: Tell = keep_quiet) -> None:
        self.data, self.schema, self.note = data, schema, note
        self.positions = locate(data, schema)

    def place(self, row: int, column: int) -> str:
        return self.data.place(row, self.positions[column])

    def column_numbers(self, column: int, advice: str | None = None) -> Array:
        """A number for each row, or NaN. A word that is no missing one is refused with `advice`."""
        cells, field = self.data.column(self.positions[column]), self.schema.fields[column]
        given = self.data.choices.missing
        numbers = checked_numbers(
            cells,
            field,
            given,
            lambda row: self.place(row, column),
            lambda row: advice or self._advice_on_word(row, column),
        )
        for words in lost_cells(cells, given, field.lenient) if self.note is not keep_quiet else ():
            self.note(f"Column {self.schema.title(column)}: {words}.")
        return numbers

    def numbers(self, columns: Sequence[int], advice: str | None = None) -> Matrix:
        """The same for several columns, as a matrix that is sparse if the data is."""
        content = self.data.content
        positions = np.fromiter(map(self.positions.__getitem__, columns), np.int64, len(columns))
        if isinstance(content, NumberRows):
            return self._of_matrix(content.numbers(positions), columns)
        matrix = content.numbers(positions, self.data.choices.threads)
        for index in np.flatnonzero(self._irregular[positions]).tolist():
            numbers = self.column_numbers(columns[index], advice)
            if not np.can_cast(numbers.dtype, matrix.dtype):
                matrix = storage.keep(matrix, numbers.dtype)
            matrix[:, index] = numbers
        return compact(matrix)

    @cached
    def _irregular(self) -> Array:
        """For each column of a table, whether `column_numbers` might refuse, change or note any of
        its cells."""
        content, given = self.data.content, self.data.choices.missing
        assert isinstance(content, Table)
        if numbers_among(given or ()):
            return np.ones(content.width, bool)
        gaps = words_for_missing_numbers(given) - INFINITIES

        def of_band(band: Band) -> Array | bool:
            if band.declared not in (None, "number") or band.doubtful is not None:
                return True
            usable = band.numbers.dtype.kind != "f" or _is_usable(band.numbers).all(axis=1)
            return np.asarray(band.has_words_besides(gaps) | np.logical_not(usable))

        irregular = content.marks(of_band)
        irregular[[self.positions[c] for c in self.schema.coded if c in self.positions]] = True
        return irregular

    def seconds(self, column: int) -> Array:
        """For each row of a column of times, as float64, the seconds on its wall clock since 1970,
        or since midnight if the column has no dates. NaN for a missing cell."""
        choices, way = self.data.choices, self.schema.fields[column].time
        if choices.day_first is not None:
            way = msgspec.structs.replace(way, day_first=choices.day_first)
        cells = self.data.column(self.positions[column])
        return checked_seconds(
            cells, way, choices.missing, lambda row: self.place(row, column), self._missing_option
        )

    def categories(self, column: int) -> Array:
        """For each row, its place among the column's categories, or MISSING, or UNSEEN. Where rare
        values share a category, so do unseen ones."""
        field = self.schema.fields[column]
        cells = self.data.column(self.positions[column])
        texts, rows = cells.texts()
        places = category_places(texts, field, self.data.choices.missing, bool(cells.declared))
        if unseen := [texts[i][:30] for i in np.flatnonzero(places == UNSEEN)]:
            fate = (
                f"have rare or new values, and count as {OTHER}"
                if field.rare_values
                else "are not among the model's categories, and count as missing"
            )
            self.note(
                f"Column {self.schema.title(column)}: {np.sum(places[rows] == UNSEEN):,} of "
                f"{len(rows):,} cells {fate} ({listing(unseen, 3)})."
            )
        if field.rare_values:
            places[places == UNSEEN] = len(field.categories) - 1
        if "" in field.categories:
            places[places == MISSING] = field.categories.index("")
        return storage.keep(places[rows], np.int16)

    def _advice_on_word(self, row: int, column: int) -> str:
        data = self.data
        numeric = [data.column(self.positions[c]) for c in self.schema.of_kind("number")]
        line = re.fullmatch(r"(?:line|row) (\d+)", data.origin.line_of(row))
        if line and len(numeric) > 1 and all(each[row : row + 1].word_counts() for each in numeric):
            option = "--header" if line[1] == "1" else f"--skip-lines {int(line[1]) - 1}"
            header = f"If that line is the header, give {option}. "
        else:
            header = "If that line is a header, add --header. " * (not row and not data.names)
        option = self._missing_option(list(data.column(self.positions[column]).word_counts())[:8])
        return (
            f"{header}Mend the cell; or, if such words mean a missing one, give {option}; or, in "
            "`dbn pretrain`, name the column in --numeric (any word is then missing) or in "
            "--categorical."
        )

    def _missing_option(self, strays: list[str]) -> str:
        """--missing replaces the usual words and codes, so it is given all that the file needs."""
        data, fields = self.data, self.schema.fields
        words = {*(data.choices.missing or ()), *strays}
        if data.choices.missing is None:
            strict = [
                data.column(self.positions[c])
                for c in self.schema.of_kind("number", "time")
                if c in self.positions
            ]
            words |= {code for field in fields if field.kind == "number" for code in field.missing}
            words |= {w for each in strict for w in each.words if w.lower() in AMONG_NUMBERS}
            words |= {
                w for i in range(data.width) for w in SURE_MARKS.intersection(data.column(i).words)
            }
        return "--missing=" + shlex.quote(",".join(sorted(word[:30] for word in words)))

    def _of_matrix(self, matrix: Matrix, columns: Sequence[int]) -> Matrix:
        """The matrix itself wherever it can serve as it is."""
        cells = matrix.data if is_sparse(matrix) else matrix
        coded = self.schema.coded or numbers_among(self.data.choices.missing or ())
        if not coded and (cells.dtype.kind != "f" or every(cells, _is_usable)):
            return matrix
        return self._with_gaps(matrix, columns)

    def _with_gaps(self, matrix: Matrix, columns: Sequence[int]) -> Matrix:
        """A copy with NaN for infinities and for codes."""
        dtype, infinite = np.result_type(matrix.dtype, np.float32), 0
        codes = self.schema.code_rows(columns, self.data.choices.missing).astype(dtype)

        def cleaned(rows: slice) -> Matrix:
            nonlocal infinite
            block = matrix[rows].astype(dtype)
            cells = block.data if is_sparse(block) else block
            infinite += int(np.isinf(cells).sum())
            cells[np.isinf(cells)] = np.nan
            for row_of_codes in codes:
                cells[
                    cells == (row_of_codes[block.indices] if is_sparse(block) else row_of_codes)
                ] = np.nan
            if not _is_usable(cells).all():
                row, index = (each[0] for each in (abs(block) > _LARGEST).nonzero())
                place = self.place(rows.start + row, columns[index])
                raise RowError(f"{place} is {block[row, index]}: not a usable number.")
            return block

        if is_sparse(matrix):
            cuts = blocks(matrix.shape[0], 1 + matrix.nnz // matrix.shape[0])
            result = assembled_sparse(map(cleaned, cuts))
        else:
            result = assembled(len(matrix), len(columns), dtype, cleaned)
        if infinite:
            self.note(
                f"{self.data.name}: infinity counts as missing, in {counted(infinite, 'cell')}."
            )
        return result


def _is_usable(values: Array) -> Array:
    """Missing, or within the range of float32."""
    return np.asarray(~(np.abs(values) > _LARGEST))


def checked_numbers(
    column: Column,
    field: Field,
    given: list[str] | None,
    place: Callable[[int], str],
    advice: Callable[[int], str],
) -> Array:
    """The column's numbers, with NaN for missing cells. `given` has the words of --missing, and
    `place` says where a row's cell is, and `advice` what to do about a word in it."""
    if column.doubtful is not None and column.doubtful.any():
        row = int(column.doubtful.argmax())
        raise RowError(
            f"{place(row)}: the separator in {column[row : row + 1].cells()[0]} may mark decimals "
            "or thousands. Say which is the decimal mark, with --decimal , or --decimal ."
        )
    strays = column.rows_with_words_besides(words_for_missing_numbers(given))
    if len(strays) and not field.lenient:
        raise RowError(_not_a_number(column, strays, place(strays[0]), advice(strays[0])))
    numbers, codes = column.numbers, numbers_among([*field.missing, *(given or ())])
    if codes or (numbers.dtype.kind == "f" and not _is_usable(numbers).all()):
        numbers = storage.keep(numbers, np.result_type(numbers.dtype, np.float32))
        numbers[np.isinf(numbers) | np.isin(numbers, np.array(codes, numbers.dtype))] = np.nan
        for row in np.flatnonzero(~_is_usable(numbers))[:1]:
            raise RowError(f"{place(row)} is {numbers[row]}: not a usable number.")
    return numbers


def _not_a_number(column: Column, strays: Array, place: str, advice: str) -> str:
    assert column.codes is not None
    word, others = column.words[column.codes[strays[0]]][:60], len(strays) - 1
    more = f" (nor {'is' if others == 1 else 'are'} {others:,} more)" if others else ""
    return f"{place}: {word!r} is not a number{more}. {advice}"


def lost_cells(column: Column, given: list[str] | None, lenient: bool) -> list[str]:
    """Phrases that describe the cells of a column of numbers that held something and count as
    missing."""
    counts, usual = column.word_counts(), words_for_missing_numbers(given)
    infinite = sum(count for word, count in counts.items() if word.lower() in INFINITIES)
    if column.numbers.dtype.kind == "f":
        infinite += int(np.isinf(column.numbers).sum())
    lost = [f"infinity counts as missing, in {counted(infinite, 'cell')}"] if infinite else []
    if lenient and (words := [word for word in counts if word.lower() not in usual]):
        cells = counted(sum(map(counts.__getitem__, words)), "cell")
        lost.append(f"words count as missing, in {cells} ({listing([w[:30] for w in words], 3)})")
    return lost


def category_places(
    texts: Sequence[str], field: Field, given: list[str] | None, declared: bool
) -> Array:
    """For each of a column's distinct texts, its place among the categories, MISSING or UNSEEN."""
    known = Spellings(field.categories)
    chosen, own = set(given or ()), set(map(meaning, field.missing))
    # A file that declares its types has nulls of its own, so NA in it is a word like any other.
    usual = () if given is not None or declared else USUAL_WORDS
    last_resort = {*usual, *map(meaning, chosen)}

    def place(text: str) -> int:
        if not text or text in chosen:
            return MISSING
        if text in known.exact:
            return known.exact[text]
        if meaning(text) in own:
            return MISSING
        found = known.place(text)
        return MISSING if found == UNSEEN and meaning(text) in last_resort else found

    return np.fromiter(map(place, texts), np.int32)
