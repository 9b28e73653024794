"""Which existing files an output may replace, judged by their content and not by their names."""

import enum
import os
import re
import zipfile

from dbncli.errors import InputError
from dbncli.system.inputs import ZIP_MAGIC, open_input


class Kind(enum.Enum):
    """What a file holds. Results, exports, pages and other programs' files are all `OTHER`."""

    MODEL = "model"
    CHECKPOINT = "checkpoint"
    LOG = "log"
    OTHER = "other"


CHECKPOINT_SUFFIX = ".ckpt"

_LOG_START = b'{"stage"'
# Each archive begins with a JSON member, by which even one that was cut short is known.
_ARCHIVE_STARTS = {
    Kind.MODEL: re.compile(rb'PK.*meta\.npy.*\{"format_version":', re.DOTALL),
    Kind.CHECKPOINT: re.compile(rb'PK.*checkpoint\.npy.*\{"recipe":', re.DOTALL),
}
_START_BYTES = 512
_ADVICE = {
    Kind.MODEL: "Write to another file, or delete this one if it is a damaged model.",
    Kind.CHECKPOINT: "Move it away, or give -o another name.",
    Kind.LOG: "Give --log another name.",
}


def check_replaceable(path: str, kind: Kind) -> None:
    """Refuse to write a file of this kind where that would destroy something worth keeping.

    A model, a checkpoint or a log replaces only its own kind, or an empty file. Any other output
    replaces anything but a model or a checkpoint.
    """
    # Users do not choose a checkpoint's name, and other programs keep theirs in folders.
    if not os.path.basename(path) or (os.path.isdir(path) and kind != Kind.CHECKPOINT):
        raise InputError(f"Cannot write {path!r}: give the name of a file, not of a folder.")
    if not os.path.exists(path):
        return
    found = kind_of(path)
    if kind != Kind.OTHER and found not in (kind, None):
        raise InputError(f"{path} exists and is not a {kind.value} of dbn's. {_ADVICE[kind]}")
    if kind == Kind.OTHER and found == Kind.MODEL:
        raise InputError(f"{path} is a model: write to another file.")
    if kind == Kind.OTHER and (found == Kind.CHECKPOINT or path.endswith(CHECKPOINT_SUFFIX)):
        raise InputError(f"{path} is a checkpoint: write to another file.")
    # The superuser has access to every file, so the mode is consulted as well.
    if not (os.access(path, os.W_OK) and os.stat(path).st_mode & 0o222):
        raise InputError(f"Cannot write {path}: it is read-only.")


def kind_of(path: str) -> Kind | None:
    """None stands for a file that is absent or empty."""
    if not os.path.isfile(path):
        return Kind.OTHER if os.path.exists(path) else None
    try:
        with open(path, "rb") as file:
            start = file.read(_START_BYTES)
    except OSError:
        return Kind.OTHER
    if not start:
        return None
    if _LOG_START.startswith(start[: len(_LOG_START)]):
        return Kind.LOG
    text = start.replace(b"\0", b"")  # NumPy stores four bytes for each character.
    for kind, pattern in _ARCHIVE_STARTS.items():
        if pattern.match(text):
            return kind
    return Kind.MODEL if _holds_weights(path) else Kind.OTHER


def _holds_weights(path: str) -> bool:
    """Whether the file is a model that does not begin as ours do: compressed, or a bare stack."""
    try:
        with open_input(path) as content:
            zipped = content.head.startswith(ZIP_MAGIC)
            return zipped and "layer0.weight.npy" in zipfile.ZipFile(content.seekable()).namelist()
    except (InputError, zipfile.BadZipFile):
        return False
