"""What is done to files before their rows are encoded. A model remembers it."""

import re
from typing import Annotated

import msgspec

from dbncli.data.schema import Schema
from dbncli.errors import InputError

FILE_STEM = r"([^/]*?)(\.[^./]*)?(\.gz|\.bz2|\.xz|\.zip)?$"

_Count = Annotated[int, msgspec.Meta(ge=1, le=10**12)]


class Windows(msgspec.Struct, frozen=True):
    """Rows are cut from recordings: sample after sample, each with its channels."""

    length: _Count
    step: _Count
    spectrum: bool
    recording: Schema  # of the files; its columns of numbers are the channels
    rate: int | None = None  # samples a second, if the files say

    @property
    def shape(self) -> tuple[int, int]:
        return self.length // 2 + 1 if self.spectrum else self.length, len(self.recording.used)

    @property
    def width(self) -> int:
        return self.shape[0] * self.shape[1]

    def describe(self) -> str:
        channels = f"{self.shape[1]} channel{'s' * (self.shape[1] > 1)}"
        if self.recording.names:
            channels += f" ({', '.join(map(self.recording.title, self.recording.used[:8]))})"
        text = f"Windows of {self.length:,} samples of {channels}, every {self.step:,}"
        return text + ", as log spectra" * self.spectrum


class Preparation(msgspec.Struct, frozen=True):
    windows: Windows | None = None
    label_pattern: str | None = None  # finds each file's class in its path
    group: str | None = None  # as --group has it


def parse_window(text: str) -> tuple[int, int]:
    """The length and the step that --window gives as `N` or `N:STEP`."""
    match = re.fullmatch(r"\s*([1-9]\d{0,8})\s*(?::\s*([1-9]\d{0,11})\s*)?", text)
    if match is None:
        raise InputError(
            f"--window {text}: give a length, or a length and a step, such as 1024:512."
        )
    return int(match[1]), int(match[2] or match[1])


def found_by(pattern: str, text: str, option: str) -> str:
    """What the pattern's first group matches, or else all of it does."""
    try:
        match = re.search(pattern, text)
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"{option}: {pattern} is not a regular expression ({error}).") from error
    if match is None or not (found := match[min(1, match.re.groups)]):
        raise InputError(f"{option}: {pattern} finds nothing in {text!r}.")
    return found
