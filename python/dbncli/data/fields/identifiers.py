"""Columns that tell rows or people apart. They teach nothing that holds for new rows, they can leak
the label of a sorted file, and a model that is shared must not give them away."""

import re
from collections.abc import Callable, Mapping

import numpy as np

from dbncli.arrays import Array
from dbncli.data.column import Column, fractional

_FEWEST_VALUES = 20  # with fewer, being all different may be chance
_FEWEST_PEOPLE = 5
_FEWEST_TICKS = 50
_ROW_NAME = re.compile(r"(^| )(id|uuid|guid)$|^(id .*|unnamed.*|index|row|no|nr|#|serial)$")
_PEOPLE = "patient|customer|client|user|person|subject|participant|employee|student|member|account"
_PERSON_NUMBER = re.compile(rf"(^| )(({_PEOPLE}|phone|card) ?(id|no|nr|number)|ssn|mrn|passport)$")
_PERSON_TEXT = re.compile(
    rf"^(patient|customer|(({_PEOPLE}|first|last|full|sur) ?)?name)$|(^| )(e ?mail|phone|address)$"
)
# An e-mail address, a UUID, or an international phone number.
_PERSONAL = re.compile(
    r"\S+@\S+\.\w+|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|\+\d[\d ()-]{8,}", re.I
)
_SERIAL = re.compile(r"[a-z]+[-_ ]?\d{5,}", re.I)


def _words_of(name: str) -> str:
    """A name as lower-case words, such as `patient id` for PatientID and for patient_id."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|#", name)).lower()


def texts_identify(counts: Mapping[str, int], name: str, declared_category: bool) -> bool:
    """Given how often a column has each text, whether it holds identifiers or free text."""
    values, rows, words = len(counts), sum(counts.values()), _words_of(name)
    sample = [text for text, _ in zip(counts, range(100), strict=False)]
    if 2 * sum(bool(_PERSONAL.fullmatch(text)) for text in sample) > len(sample):
        return True
    if values >= _FEWEST_PEOPLE and (_PERSON_TEXT.search(words) or _PERSON_NUMBER.search(words)):
        return True
    keyed = _ROW_NAME.search(words) or all(map(_SERIAL.fullmatch, sample))
    least_rows = 20 if keyed and not declared_category else 2  # for each value of a category
    return values >= _FEWEST_VALUES and rows < least_rows * values


def may_identify(numbers: Array, name_of: Callable[[int], str], files: int) -> Array:
    """For a matrix of columns by rows: whether each column's name and first rows leave it open that
    its `numbers_identify`. For most columns they do not."""
    marked = np.asarray(~fractional(numbers[:, :_FEWEST_VALUES]).any(axis=1))
    first = numbers[marked, :1000].astype(float)
    steps = np.diff(np.where(np.isfinite(first), first, np.nan))
    steady = np.minimum(np.sum(steps <= 0, axis=1), np.sum(steps >= 0, axis=1)) < files
    names = (_words_of(name_of(index)) for index in np.flatnonzero(marked).tolist())
    named = [bool(_ROW_NAME.search(words) or _PERSON_NUMBER.search(words)) for words in names]
    marked[marked] = steady | np.array(named, bool)
    return marked


def numbers_identify(numbers: Array, name: str, files: int = 1) -> bool:
    """Whether a column of numbers counts the rows, or is named as an identifier and is like one."""
    if not may_identify(numbers[None], lambda _: name, files)[0]:
        return False
    words = _words_of(name)
    named, personal = _ROW_NAME.search(words), _PERSON_NUMBER.search(words)
    filled = numbers[np.isfinite(numbers)].astype(float)
    if len(filled) < _FEWEST_VALUES or np.any(filled % 1):
        return False
    if personal or named:
        distinct = len(np.unique(filled))
        if distinct >= _FEWEST_PEOPLE if personal else distinct > 0.9 * len(filled):
            return True
    return _counts_rows(filled, files)


def _counts_rows(numbers: Array, files: int) -> bool:
    """Rows may have been deleted, and each file may count anew. Years are data."""
    if _turns(numbers) >= min(files, len(numbers) / _FEWEST_VALUES):
        return False
    years = numbers.min() >= 1500 and numbers.max() <= 2200
    return bool(np.median(np.abs(np.diff(numbers))) <= 3 and not years)


def _turns(numbers: Array) -> int:
    """The number of steps that go against the usual direction, or nowhere."""
    steps = np.diff(numbers[np.isfinite(numbers)])
    return int(min(np.sum(steps <= 0), np.sum(steps >= 0)))


def is_key(column: Column, name: str, in_the_data: bool) -> bool:
    """Whether a column of a labels file says which row each label is for."""
    if column.declared == "index" or _ROW_NAME.search(_words_of(name)):
        return True
    distinct = len(column.texts()[0])
    if in_the_data or (distinct == len(column) and column.codes is not None):
        return in_the_data or distinct >= _FEWEST_VALUES
    return numbers_identify(column.numbers, name)


def is_clock(numbers: Array, file: Array) -> bool:
    """Whether a recording's column holds times or sample numbers. They only ever rise, and do so
    steadily, unlike a quantity that merely grows, such as wear."""
    steps = np.diff(numbers.astype(float))[np.diff(file) == 0]
    rises = steps[steps > 0]
    if len(rises) < _FEWEST_TICKS * max(1, np.sum(steps < 0)):
        return False
    return bool(np.mean(np.abs(rises / np.median(rises) - 1) < 0.5) > 0.9)
