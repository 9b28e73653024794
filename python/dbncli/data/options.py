"""What a reader is told before it opens a file."""

from dataclasses import dataclass, field
from typing import Literal

from dbncli.data.preparation import Preparation
from dbncli.data.schema import Schema
from dbncli.phrases import Tell, keep_quiet
from dbncli.settings.reading import TrainingReadSettings


@dataclass(frozen=True)
class ReadOptions(TrainingReadSettings):
    """The user's options for reading, with what the model and the caller add to them."""

    # What training settled, when a file is read for a trained model.
    schema: Schema | None = None
    remembered: Preparation = field(default_factory=Preparation)  # stands in for absent options
    image_shape: tuple[int, ...] = ()  # the size to which image files are resized
    # How the caller wants the rows.
    keep: str | None = None  # columns to copy into the result
    live: bool = False  # hand rows over as they arrive, without waiting for a full block
    skip_bad_rows: bool = False  # yield a bad row's error in its place, instead of raising it
    threads: int = 1
    note: Tell = keep_quiet  # is told of whatever is skipped or recoded
    explain: Tell = keep_quiet  # is told how the file is read, for a dry run

    @property
    def cuts_windows(self) -> bool:
        return self.window is not None or self.remembered.windows is not None

    @property
    def image_bits(self) -> Literal[8, 16] | None:
        return self.schema.image_bits if self.schema else None
