"""What a reader is told before it opens a file."""

from dataclasses import dataclass, field
from typing import Literal

from dbncli.arrays import Array
from dbncli.data.preparation import Preparation
from dbncli.data.schema import Schema
from dbncli.phrases import Tell, keep_quiet


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a matter to the reader."""

    # What the user says of the columns.
    labels: str | Array | None = None
    target: str | None = None
    ignore: str | None = None
    keep: str | None = None
    weights: str | Array | None = None
    group: str | None = None
    label_pattern: str | None = None
    window: str | None = None
    spectrum: bool = False
    missing: list[str] | None = None
    any_scale: bool = False
    # What the user says of the file's dialect.
    transpose: bool | None = None
    header: bool | None = None
    skip_lines: int | None = None
    decimal: str | None = None
    encoding: str | None = None
    # What training settled, if the file is a later one.
    schema: Schema | None = None
    remembered: Preparation = field(default_factory=Preparation)  # for options that are not given
    image_shape: tuple[int, ...] = ()  # that image files are resized to
    # How the rows are handed over.
    live: bool = False  # as they arrive
    skip_bad_rows: bool = False  # with a bad row's error in its place
    note: Tell = keep_quiet  # hears of whatever is skipped or recoded
    explain: Tell = keep_quiet  # hears how the file is read, for a dry run

    @property
    def cuts_windows(self) -> bool:
        return self.window is not None or self.remembered.windows is not None

    @property
    def image_bits(self) -> Literal[8, 16] | None:
        return self.schema.image_bits if self.schema else None
