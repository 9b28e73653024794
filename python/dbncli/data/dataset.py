"""The one type that every reader yields: some content, its origin, and the user's choices."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dbncli.arrays import Array, RowNumbers
from dbncli.data.choices import Choices
from dbncli.data.column import Column
from dbncli.data.content import Content, NumberRows, Table
from dbncli.data.labels import label_columns
from dbncli.data.matrices import Matrix, is_sparse
from dbncli.data.origin import Origin
from dbncli.errors import InputError
from dbncli.phrases import listing
from dbncli.settings.reading import Columns


@dataclass(frozen=True)
class Dataset:
    content: Content
    origin: Origin
    choices: Choices = field(default_factory=Choices)

    @classmethod
    def from_array(
        cls, array: Matrix, labels: Array | None = None, name: str = "data"
    ) -> "Dataset":
        content = NumberRows.of_array(array, name)
        columns = {} if labels is None else label_columns(labels, content.values.shape, name)
        return cls(content, Origin.of_file(name, len(content)), Choices(labels=columns))

    def __len__(self) -> int:
        return len(self.content)

    def __getitem__(self, rows: RowNumbers | slice) -> "Dataset":
        return Dataset(self.content[rows], self.origin[rows], self.choices[rows])

    def choosing(self, **changes: Any) -> "Dataset":
        """The same rows with some of the choices changed."""
        return replace(self, choices=replace(self.choices, **changes))

    @property
    def name(self) -> str:
        return self.origin.name

    @property
    def names(self) -> list[str] | None:
        return self.content.names

    @property
    def width(self) -> int:
        return self.content.width

    @property
    def is_table(self) -> bool:
        return isinstance(self.content, Table)

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.content, NumberRows) and is_sparse(self.content.values)

    @property
    def is_images(self) -> bool:
        """Whether each row is an image file."""
        return isinstance(self.content, NumberRows) and self.content.image_bits is not None

    @property
    def rate(self) -> int | None:
        """A recording's samples a second, if its file states them."""
        return self.content.rate if isinstance(self.content, NumberRows) else None

    def column(self, position: int) -> Column:
        return self.content.column(position)

    def target_columns(self) -> dict[str, Column]:
        """The labels by name, whether they are columns or came beside them."""
        own = {self.title(position): self.column(position) for position in self.choices.targets}
        return own or self.choices.labels

    def title(self, position: int) -> str:
        """What a message calls the column: its name, or else its number from 1."""
        return self.names[position] if self.names else str(position + 1)

    def header(self, position: int) -> str:
        """What the header of a result calls the column."""
        return self.names[position] if self.names else f"column{position + 1}"

    def place(self, row: int, position: int) -> str:
        return f"{self.name}, {self.origin.line_of(row)}, column {self.title(position)}"

    def position_of(self, name: str) -> int | None:
        """The column of this name: spelled exactly so if there is one."""
        return self.content.position_of(name)

    def select(self, option: str, listed: Columns | None) -> tuple[int, ...]:
        """The columns that an option lists: by name, else by number from 1."""
        words: Sequence[str] = listed or ()
        if isinstance(listed, str):
            words = [listed] if self.position_of(listed) is not None else listed.split(",")
        found = (position for word in words for position in self._find(option, word.strip()))
        return tuple(dict.fromkeys(found))

    def _find(self, option: str, word: str) -> list[int]:
        if (position := self.position_of(word)) is not None:
            return [position]
        if word.isdecimal() and len(word) < 10 and 1 <= int(word) <= self.width:
            return [int(word) - 1]
        if self.is_images:
            raise InputError(
                f"{option} {word}: images have no columns, and their folders are their classes."
            )
        if not self.names:
            raise InputError(
                f"{option} {word}: {self.name} has no header, so give a number from 1 to "
                f"{self.width}{' (or --header, if its first row is one)' * self.is_table}."
            )
        if items := [i for i, name in enumerate(self.names) if name.startswith(f"{word}[")]:
            return items  # the columns that a column of lists became
        close = difflib.get_close_matches(word, self.names, 3)
        hint = f"Did you mean {' or '.join(close)}?"
        raise InputError(
            f"{option} {word}: {self.name} has no such column. "
            + (hint if close else f"It has {listing(self.names, 20)}.")
        )
