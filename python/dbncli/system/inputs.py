"""Opening inputs: files and pipes, plain or compressed."""

import glob
import importlib
import os
import re
import select
import stat
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO

from dbncli.errors import InputError, RunError

STANDARD_STREAM = "-"
CHUNK_BYTES = 8 << 20
ZIP_MAGIC = b"PK\x03\x04"  # in full, since a header may begin with PK

_HEAD_BYTES = 16
_TAIL_BYTES = 4096
# The standard library's module for each kind of compression, with the bytes that begin it.
_COMPRESSIONS = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh[1-9]1AY&SY", "lzma": rb"\xfd7zXZ\x00"}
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
    """The sources with each pattern, such as `*.mat` or `*.mat:X`, replaced by its files in sorted
    order."""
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


@dataclass(frozen=True)
class Watched:
    """A file as it was when it was opened. Only lines added at its end do no harm."""

    path: str
    status: os.stat_result
    tail: bytes

    @classmethod
    def of(cls, path: str, file: IO[bytes]) -> "Watched | None":
        status = os.fstat(file.fileno())
        return cls(path, status, _tail(file, status)) if stat.S_ISREG(status.st_mode) else None

    def check(self) -> None:
        try:
            with open(self.path, "rb") as file:
                then, now = self.status, os.fstat(file.fileno())
                same = (now.st_size, now.st_mtime_ns) == (then.st_size, then.st_mtime_ns)
                longer = now.st_size > then.st_size and _tail(file, then) == self.tail
        except OSError:
            return  # it was moved or removed, which leaves the open file whole
        if os.path.samestat(then, now) and not (same or longer):
            raise RunError(f"{self.path} changed while it was being read. Run the command again.")


def _tail(file: IO[bytes], status: os.stat_result) -> bytes:
    size = min(_TAIL_BYTES, status.st_size)
    return os.pread(file.fileno(), size, status.st_size - size)


class Input:
    """Bytes that are read once, from the start. `head` shows the first few."""

    def __init__(self, file: IO[bytes], name: str, stack: ExitStack, plain: bool = True) -> None:
        """A file that is not `plain` is a decompressor."""
        self.name, self._file, self._stack, self._plain = name, file, stack, plain
        self.watched: Watched | None = None  # if the bytes are those of a file on disk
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
        except (InputError, MemoryError):
            raise
        except Exception as error:  # each decompressor has errors of its own
            if isinstance(error, OSError) and error.errno:
                raise InputError(f"Cannot read {self.name}: {error.strerror}.") from error
            raise InputError(f"{self.name} is truncated or damaged ({error}).") from error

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
        """All of it as a file. A pipe or a compressed stream is first copied to a temporary one."""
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
            self._file, self._on_disk, self._plain = copy, True, True
        self._file.seek(0)
        return self._stack.enter_context(open(self._file.fileno(), "rb", closefd=False))

    def rewound(self) -> "Input":
        """This input from its start, which may be asked for often. A pipe must not have been read
        yet."""
        self.seekable()
        return Input(self._file, self.name, self._stack)

    def unpacked(self) -> "Input":
        """The content of a compressed stream or of a zip of one file; anything else as it is."""
        for module, magic in _COMPRESSIONS.items():
            if re.match(magic, self.head):
                try:
                    file = importlib.import_module(module).open(self)
                except ImportError as error:
                    raise InputError(
                        f"{self.name} is compressed, and this Python was built without {module}. "
                        "Unpack the file first."
                    ) from error
                return Input(file, self.name, self._stack, plain=False)
        if self.head.startswith(ZIP_MAGIC) and (member := self._only_member()):
            return Input(member, self.name, self._stack, plain=False)
        return self

    def _only_member(self) -> IO[bytes] | None:
        """A .npz file and a spreadsheet are zips too, and have readers of their own."""
        try:
            archive = zipfile.ZipFile(self.seekable())
            names = [n for n in archive.namelist() if not re.search(r"^__MACOSX|(^|/)(\.|$)", n)]
            if any(re.search(r"\.npy$|^(xl/|content\.xml$)", name) for name in names):
                return None
            if len(names) == 1:
                return archive.open(names[0])
        except (OSError, RuntimeError, ValueError, zipfile.BadZipFile) as error:
            raise InputError(f"{self.name} is truncated or damaged ({error}).") from error
        raise InputError(f"{self.name} is a zip of {len(names):,} files, not one. Unpack it first.")

    def _arrives_by(self, deadline: float | None) -> bool:
        if self._on_disk or not self._plain:
            return True
        wait = None if deadline is None else max(0, deadline - time.monotonic())
        return bool(select.select([self._file], [], [], wait)[0])


@contextmanager
def open_input(path: str) -> Iterator[Input]:
    """The uncompressed content, which is not empty. A file that changes meanwhile is an error."""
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
        watched, packed = (
            Watched.of("/dev/stdin" if piped else path, file),
            Input(file, name, stack),
        )
        packed.watched = watched
        source = packed.unpacked()
        source = source if source is packed else source.unpacked()  # such as a zip of a gzip file
        if not source.head:
            raise InputError(f"{name} is empty.")
        if watched:  # on failure too, since a file that was cut looks like a damaged one
            stack.callback(watched.check)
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
