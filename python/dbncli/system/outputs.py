"""Writing outputs so that no failure harms an existing file, and no two jobs write one."""

import contextlib
import errno
import fcntl
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Self

from dbncli.errors import InputError, RunError
from dbncli.system.inputs import STANDARD_STREAM, split_selector
from dbncli.system.overwriting import Kind, check_replaceable


def is_stream(path: str) -> bool:
    """Standard output, a device, a named pipe or an open descriptor: written to, never replaced."""
    descriptors = ("/dev/std", "/dev/fd/", "/proc/self/fd/")
    if path == STANDARD_STREAM or os.path.abspath(path).startswith(descriptors):
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def check_output(
    path: str, protected: Iterable[str | None] = (), text: bool = True, kind: Kind = Kind.OTHER
) -> None:
    """Refuse, before any work, an output that cannot be written or would replace a wrong file."""
    if path == STANDARD_STREAM and sys.stdout is None:
        raise InputError("Standard output is closed: give -o a file.")
    if path == STANDARD_STREAM and not text and sys.stdout.isatty():
        raise InputError("This output is not text: pipe it somewhere, or give -o a file.")
    if is_stream(path):
        return
    for source in filter(None, protected):
        used = split_selector(source)[0]
        if _same_file(path, "/dev/stdin" if used == STANDARD_STREAM else used):
            raise InputError(f"{path} is also used by this command: write to another file.")
        within = os.path.isdir(used) and Path(path).resolve().is_relative_to(Path(used).resolve())
        if within and path.lower().endswith(".parquet"):
            raise InputError(f"{path} would become part of the data set {used}: write elsewhere.")
    check_replaceable(path, kind)
    try:
        tempfile.TemporaryFile(dir=os.path.dirname(os.path.realpath(path))).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _same_file(first: str, second: str) -> bool:
    if os.path.exists(first) and os.path.exists(second):
        return os.path.samefile(first, second)
    return os.path.realpath(first) == os.path.realpath(second)


def draft_of(path: str) -> Path:
    folder, name = os.path.split(os.path.realpath(path))
    return Path(folder, f".{name}.part")


class Output:
    """The sole right to write a path, held as a lock on the draft that will replace it.

    The draft's name is fixed, so one that a killed job left is cleared away by the next.
    """

    def __init__(self, path: str, kind: Kind = Kind.OTHER) -> None:
        self._path, self._kind, self._target = path, kind, Path(os.path.realpath(path))
        self._draft = draft_of(path)
        self._held: int | None = None

    def __enter__(self) -> Self:
        if is_stream(self._path):
            return self
        check_replaceable(self._path, self._kind)
        try:
            while self._held is None:
                self._claim()
        except BlockingIOError as error:
            raise InputError(
                f"Another job is writing {self._path}. Give each job its own -o; "
                "ranks of one MPI job need --mpi."
            ) from error
        except OSError as error:
            raise InputError(f"Cannot write {self._path}: {error.strerror}.") from error
        return self

    def __exit__(self, *_: object) -> None:
        if self._held is not None:
            if self._is_draft(self._held):
                self._draft.unlink()
            with contextlib.suppress(OSError):  # `writing` has reported any late error.
                os.close(self._held)

    @contextlib.contextmanager
    def writing(self) -> Iterator[IO[bytes]]:
        """The file replaces the path only once it is whole and on the disk."""
        try:
            if self._path == STANDARD_STREAM and isinstance(sys.stdout.buffer, io.RawIOBase):
                # Under PYTHONUNBUFFERED, a write to that stream may take only part of its bytes.
                with open(sys.stdout.fileno(), "wb", closefd=False) as stream:
                    yield stream
            elif self._path == STANDARD_STREAM:
                yield sys.stdout.buffer
                sys.stdout.buffer.flush()
            elif self._held is None:
                with open(self._path, "ab") as stream:
                    yield stream
            else:
                # A network file system may report a failed write only on syncing or on closing.
                # A copy of the descriptor is closed, so that the lock is kept.
                with open(os.dup(self._held), "wb") as file:
                    # There may be no earlier file, and some file systems refuse to set modes.
                    with contextlib.suppress(OSError):
                        shutil.copymode(self._target, self._draft)
                    yield file
                _sync(self._held)
                self._replace(self._held)
        except BrokenPipeError:
            raise
        except OSError as error:
            name = "standard output" if self._path == STANDARD_STREAM else self._path
            raise RunError(f"Cannot write {name}: {error.strerror or error}.") from error

    def _claim(self) -> None:
        """Lock a new draft; or else remove a stale one, for the next try."""
        fresh = not os.path.lexists(self._draft)
        flags = os.O_RDWR | os.O_NOFOLLOW | (os.O_CREAT | os.O_EXCL if fresh else 0)
        try:
            descriptor = os.open(self._draft, flags, 0o666)
        except FileExistsError if fresh else FileNotFoundError:  # noqa: B030
            return  # another job came in between
        try:
            _lock(descriptor)
            if self._is_draft(descriptor) and fresh:
                self._held = os.dup(descriptor)
            elif self._is_draft(descriptor):
                self._draft.unlink()
        finally:
            os.close(descriptor)

    def _is_draft(self, descriptor: int) -> bool:
        try:
            return os.path.samestat(os.fstat(descriptor), os.lstat(self._draft))
        except FileNotFoundError:
            return False

    def _replace(self, descriptor: int) -> None:
        if not self._is_draft(descriptor):
            raise RunError(f"Cannot write {self._path}: {self._draft} was removed meanwhile.")
        try:
            check_replaceable(self._path, self._kind)  # A file may have come during a long run.
        except InputError as error:
            raise RunError(str(error)) from error
        self._draft.replace(self._target)
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            stack.callback(os.close, folder := os.open(self._target.parent, os.O_RDONLY))
            os.fsync(folder)


def _sync(descriptor: int) -> None:
    """A file system that cannot sync at all is no reason to fail."""
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
            raise


def _lock(descriptor: int) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise
    except OSError:
        pass  # a file system without locks: the earlier job finds its draft gone, and fails


@contextlib.contextmanager
def open_output(path: str, kind: Kind = Kind.OTHER) -> Iterator[IO[bytes]]:
    with Output(path, kind) as output, output.writing() as file:
        yield file
