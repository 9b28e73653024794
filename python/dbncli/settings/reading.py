"""The options that say how to read data, and which rows to hold out."""

import math
import numbers
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dbncli.errors import InputError
from dbncli.settings.option import Option, Settings, as_list, is_list

if TYPE_CHECKING:
    from dbncli.arrays import Array

# Names, or numbers from 1. Text is split only once the header is known, since a column's own name
# may hold a comma.
Columns = str | tuple[str, ...]

# The default --memory, in bytes. Rows that are read only once gain nothing from more.
TRAINING_MEMORY, STREAMING_MEMORY = 512 << 20, 64 << 20
_DEFAULT_FRACTION = 0.1
_MOST_DEFAULT_ROWS = 3000


@dataclass(frozen=True)
class InMemory:
    """Data that a Python program passed in place of a path, and what messages call it."""

    values: Any
    name: str = "the data"


@dataclass(frozen=True)
class Holdout:
    """A share of the training rows to hold out for validation."""

    fraction: float | None = None  # None for the default share
    last: bool = False  # take the end of the data, rather than rows from all over it

    def __post_init__(self) -> None:
        if not 0 <= (self.fraction or 0) < 1:
            raise InputError(
                f"--validation {self.fraction:g}: a fraction must be at least 0 and below 1."
            )

    def count(self, rows: int) -> int:
        if self.fraction is None:
            return min(math.floor(rows * _DEFAULT_FRACTION), _MOST_DEFAULT_ROWS)
        return math.ceil(round(rows * self.fraction, 6))


def parse_validation(value: Any) -> Holdout | str | InMemory:
    """Tell a share of the rows (0.1, 10% or last:0.1) from a path or data to validate on."""
    if isinstance(value, bool):
        raise InputError("validation takes a share of the rows, such as 0 or 0.1, or data.")
    if isinstance(value, numbers.Real):
        return Holdout(float(str(value)))  # through text, so that a float32's 0.1 stays 0.1
    if not isinstance(value, str | os.PathLike):
        return InMemory(value, "the validation data")
    last = (text := str(value)).lower().startswith("last:")
    number = text.lower().removeprefix("last:").strip()
    try:
        fraction = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        return text
    return Holdout(fraction, last)


def parse_unlabelled(value: Any) -> str | InMemory:
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    return InMemory(value, "the unlabelled data")


def columns_option(help: str) -> Any:
    def parse(value: Any) -> Columns:
        return tuple(map(str, value)) if is_list(value) else str(value)

    return Option(str, help, metavar="COLUMNS", parse=parse).field()


def per_row_option(help: str, metavar: str = "FILE") -> Any:
    """Declare an option that names a file or column, or from Python holds a value for each row."""
    return Option(str, help, metavar=metavar, parse=lambda value: value).field()


def _missing_words(value: Any) -> list[str]:
    words = value.split(",") if isinstance(value, str) else map(str, as_list(value))
    return list(filter(None, map(str.strip, words)))


@dataclass(frozen=True)
class ReadSettings(Settings):
    """How to read any data. None leaves the matter to the reader, or to the model's schema."""

    target: Columns | None = columns_option("The label column, by name or number from 1.")
    labels: "str | Array | None" = per_row_option("Labels in a file of their own.")
    label_by_file: bool = Option(bool, "Each file's name is its rows' class.").field(False)
    label_pattern: str | None = Option(
        str, "Each file's class is this part of its path.", metavar="PATTERN"
    ).field()
    ignore: Columns | None = columns_option("Columns to leave out, with commas between.")
    transpose: bool | None = Option(bool, "The file's examples are its columns.").field()
    header: bool | None = Option(bool, "Whether a row names the columns.", usual="found").field()
    skip_lines: int | None = Option(int, "Lines to pass over before the header.", 0, 10**9).field()
    missing: list[str] | None = Option(
        str,
        "The words and numbers that mean a missing cell, in place of the usual ones; "
        "--missing= leaves only empty cells.",
        metavar="WORDS",
        parse=_missing_words,
    ).field()
    day_first: bool = Option(bool, "Dates such as 01/02/2024 begin with the day.").field(False)
    month_first: bool = Option(bool, "Such dates begin with the month.").field(False)
    any_scale: bool = Option(bool, "Take data on another scale than the model's, clipped.").field(
        False
    )
    decimal: str | None = Option(
        str, "A point or a comma.", choices=(".", ","), metavar="MARK", usual="found"
    ).field()
    encoding: str | None = Option(
        str, "For text that is not UTF-8, UTF-16 or Windows-1252.", metavar="NAME"
    ).field()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.day_first and self.month_first:
            raise InputError("Give only one of --day-first and --month-first.")


@dataclass(frozen=True)
class TrainingReadSettings(ReadSettings):
    """How to read data to train on."""

    weights: "str | Array | None" = per_row_option("How much each row counts.", "COLUMN|FILE")
    group: str | None = Option(
        str,
        "Rows that share this stay on one side of a split.",
        metavar="COLUMN[=PATTERN]",
        parse=lambda value: ",".join(map(str, as_list(value))),  # a model file stores it as text
    ).field()
    window: str | None = Option(
        str, "Cut recordings into rows of N samples.", metavar="N[:STEP]", parse=str
    ).field()
    spectrum: bool = Option(bool, "Take each window's log FFT magnitudes.").field(False)
