"""Opening inputs: files, pipes and gzip streams."""

import glob
import gzip
import os
import select
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO

from dbncli.errors import InputError, RunError

STANDARD_STREAM = "-"
CHUNK_BYTES = 8 << 20

_HEAD_BYTES = 16
# Seconds for which a live reader waits for more. Its first rows settle the file's dialect.
_FIRST_PATIENCE, _PATIENCE = 0.3, 0.02


def display_name(path: str) -> str:
    return "standard input" if path == STANDARD_STREAM else path


def split_selector(source: str) -> tuple[str, str | None]:
    """`FILE:NAME` as its two parts. A file whose own name holds a colon is taken whole."""
    path, colon, selector = source.rpartition(":")
    if colon and not os.path.exists(source) and (path == STANDARD_STREAM or os.path.exists(path)):
        return path, selector
    return source, None


def expand(sources: Sequence[str]) -> list[str]:
    """With each pattern, such as `*.mat` or `*.mat:X`, replaced by its files in sorted order."""
    expanded = []
    for source in sources:
        path, colon, selector = source.rpartition(":")
        if os.path.exists(split_selector(source)[0]) or not glob.has_magic(source):
            expanded.append(source)
        elif files := _matches(source) or [
            f"{each}:{selector}" for each in _matches(path) if colon
        ]:
            expanded += files
        else:
            raise InputError(f"No file matches {source}.")
    return expanded


def _matches(pattern: str) -> list[str]:
    return sorted(filter(os.path.isfile, glob.glob(os.path.expanduser(pattern), recursive=True)))


class Input:
    """Bytes that are read once, from the start. `head` shows the first few."""

    def __init__(self, file: IO[bytes] | gzip.GzipFile, name: str, stack: ExitStack) -> None:
        self.name, self._file, self._stack = name, file, stack
        self._plain = not isinstance(file, gzip.GzipFile)
        self._on_disk = self._plain and file.seekable() and not file.tell()
        self.head = self._unread = b""
        while len(self.head) < _HEAD_BYTES and b"\n" not in self.head:
            if not (more := self.read(_HEAD_BYTES - len(self.head))):
                break
            self.head += more
        self._unread = self.head

    def read(self, size: int) -> bytes:
        if self._unread:
            content, self._unread = self._unread[:size], self._unread[size:]
            return content
        try:
            self._arrives_by(None)  # a pipe may have been left non-blocking
            return self._file.read(size)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{self.name} is truncated or damaged ({error}).") from error
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error.strerror}.") from error

    def chunks(self, live: bool = False) -> Iterator[bytes]:
        """Pieces of one size; or, if `live`, of whatever has come when the input pauses."""
        patience = _FIRST_PATIENCE
        while chunk := bytearray(self.read(CHUNK_BYTES)):
            deadline, patience = time.monotonic() + patience, _PATIENCE
            while len(chunk) < CHUNK_BYTES and (not live or self._arrives_by(deadline)):
                if not (more := self.read(CHUNK_BYTES - len(chunk))):
                    break
                chunk += more
            yield bytes(chunk)

    def seekable(self) -> IO[bytes]:
        """All of it as a file. A pipe or a gzip stream is first copied to a temporary one."""
        if not self._on_disk:
            try:
                copy = self._stack.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
                with open(copy.fileno(), "wb", closefd=False) as writer:
                    writer.writelines(self.chunks())
            except OSError as error:
                raise RunError(
                    f"Cannot copy {self.name} to {tempfile.gettempdir()}: {error.strerror}. "
                    "Set TMPDIR to a folder with more room."
                ) from error
            self._file, self._on_disk = copy, True
        self._file.seek(0)
        return self._stack.enter_context(open(self._file.fileno(), "rb", closefd=False))

    def rewound(self) -> "Input":
        """From the start, as often as is wanted. A pipe must not have been read yet."""
        self.seekable()
        return Input(self._file, self.name, self._stack)

    def _arrives_by(self, deadline: float | None) -> bool:
        if self._on_disk or not self._plain:
            return True
        wait = None if deadline is None else max(0, deadline - time.monotonic())
        return bool(select.select([self._file], [], [], wait)[0])


@contextmanager
def open_input(path: str) -> Iterator[Input]:
    """The uncompressed content, which is not empty."""
    name = display_name(path)
    if path == STANDARD_STREAM and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("`-` reads standard input, but nothing is piped in.")
    with ExitStack() as stack:
        try:
            piped = path == STANDARD_STREAM
            file = stack.enter_context(
                open(sys.stdin.fileno() if piped else path, "rb", 0, closefd=not piped)
            )
        except OSError as error:
            raise InputError(f"Cannot read {name}: {error.strerror}.") from error
        source = Input(file, name, stack)
        if source.head.startswith(b"\x1f\x8b"):
            source = Input(gzip.GzipFile(fileobj=source, mode="rb"), name, stack)  # type: ignore[call-overload]
        if not source.head:
            raise InputError(f"{name} is empty.")
        yield source


def peek(file: IO[bytes], count: int) -> bytes:
    """The first bytes of a file, which is left at its start."""
    file.seek(0)
    head = file.read(count)
    file.seek(0)
    return head


def size_of(file: IO[bytes]) -> int:
    """The file is left at its start."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    return size
