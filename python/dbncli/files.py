"""Opening inputs, and writing outputs so that a failure never harms an existing file."""

import gzip
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from dbncli.errors import InputError, RunError

STANDARD_STREAM = "-"


def display_name(path: str) -> str:
    return "standard input" if path == STANDARD_STREAM else path


def split_selector(source: str) -> tuple[str, str | None]:
    """`FILE:NAME` as its two parts. A file whose own name holds a colon is taken whole."""
    path, colon, selector = source.rpartition(":")
    if colon and not os.path.exists(source) and (path == STANDARD_STREAM or os.path.exists(path)):
        return path, selector
    return source, None


@contextmanager
def open_input(path: str) -> Iterator[IO[bytes]]:
    """A seekable, uncompressed, non-empty file. Pipes and gzip are spooled to a temporary one."""
    name = display_name(path)
    with ExitStack() as stack:

        def spool(source: IO[bytes] | gzip.GzipFile) -> IO[bytes]:
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(source, copy, 1 << 20)
            copy.seek(0)
            return copy

        try:
            if path != STANDARD_STREAM:
                file: IO[bytes] = stack.enter_context(open(path, "rb"))
            elif sys.stdin is None or sys.stdin.isatty():
                raise InputError("`-` reads standard input, but nothing is piped in.")
            else:
                file = sys.stdin.buffer
            if not file.seekable() or file.tell():
                file = spool(file)
            if peek(file, 2) == b"\x1f\x8b":
                file = spool(gzip.GzipFile(fileobj=file, mode="rb"))
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{name} is truncated or damaged ({error}).") from error
        except OSError as error:
            raise InputError(f"Cannot read {name}: {error.strerror}.") from error
        if not peek(file, 1):
            raise InputError(f"{name} is empty.")
        yield file


def peek(file: IO[bytes], count: int) -> bytes:
    """The first bytes of a file, which is left at its start."""
    file.seek(0)
    head = file.read(count)
    file.seek(0)
    return head


def size_of(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def same_file(first: str, second: str) -> bool:
    if os.path.exists(first) and os.path.exists(second):
        return os.path.samefile(first, second)
    return os.path.realpath(first) == os.path.realpath(second)


@contextmanager
def open_log(path: str) -> Iterator[IO[str]]:
    """A text file that is written line by line. It may replace an earlier log, but nothing else."""
    if path == STANDARD_STREAM:
        yield sys.stdout
        return
    if os.path.isfile(path) and not _is_stream(path):
        with open(path, "rb") as old:
            if not b'{"stage"'.startswith(old.read(8)):
                raise InputError(f"--log {path} would replace a file that is not a log of dbn's.")
    with open(path, "a" if _is_stream(path) else "w", buffering=1) as log:
        yield log


def check_output(path: str, protected: Iterable[str | None] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    if path == STANDARD_STREAM or _is_stream(path):
        return
    for source in filter(None, protected):
        used = split_selector(source)[0]
        if same_file(path, "/dev/stdin" if used == STANDARD_STREAM else used):
            raise InputError(f"{path} is also used by this command: write to another file.")
    if os.path.isdir(path) or not os.path.basename(path):
        raise InputError(f"Cannot write {path!r}: give the name of a file, not of a folder.")
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only.")
    try:
        temporary, file = _create_beside(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    file.close()
    temporary.unlink()


@contextmanager
def open_output(path: str, durable: bool = False) -> Iterator[IO[bytes]]:
    """A file that replaces `path` only once it is whole. `durable` also survives a power cut."""
    try:
        if path == STANDARD_STREAM:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif _is_stream(path):
            with open(path, "ab") as stream:
                yield stream
        else:
            with _replacing(path, durable) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "standard output" if path == STANDARD_STREAM else path
        raise RunError(f"Cannot write {name}: {error.strerror or error}.") from error


@contextmanager
def _replacing(path: str, durable: bool) -> Iterator[IO[bytes]]:
    temporary, file = _create_beside(path)
    try:
        with file:
            if os.path.exists(path):
                shutil.copymode(path, temporary)
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(os.path.realpath(path))
    finally:
        temporary.unlink(missing_ok=True)


def _create_beside(path: str) -> tuple[Path, IO[bytes]]:
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{target.name}.{os.urandom(4).hex()}.part")
    return temporary, temporary.open("xb")


def _is_stream(path: str) -> bool:
    """A device, a named pipe or an open descriptor, which is written to and never replaced."""
    if os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/")):
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
