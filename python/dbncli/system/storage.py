"""Room for arrays that grow with the data: memory within a budget, then temporary files.

Both kinds are NumPy arrays, so nothing else knows where rows live. The kernel keeps as much of a
mapped file in memory as it has room for, and takes it back when memory is short.
"""

import errno
import math
import mmap
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Sequence
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from dbncli.arrays import Array
from dbncli.errors import InputError
from dbncli.settings.reading import TRAINING_MEMORY

_SMALLEST_FILE = 32 << 20  # small arrays share files, each of which takes a descriptor
_ALIGNMENT = 64


class _Pool:
    def __init__(self) -> None:
        self.budget = TRAINING_MEMORY
        self.in_memory = self.on_disk = 0  # bytes
        self.forget_spare()

    def forget_spare(self) -> None:
        """The spare room is the rest of the last shared file. A forked child maps the same file,
        so it must leave that room to its parent."""
        self._spare = np.empty(0, np.uint8)
        self._lock = threading.RLock()  # a new one, since the child may inherit the old one held

    def take(self, size: int) -> Array:
        with self._lock:
            return self._take(size)

    def _take(self, size: int) -> Array:
        if self.in_memory + size <= self.budget:
            room = np.empty(size, np.uint8)
            self.in_memory += size
            weakref.finalize(room, self._give_back, size)
            return room
        shared = max(_SMALLEST_FILE, self.on_disk // 8)
        if size > shared // 2:
            return self._new_file(size)
        if size > len(self._spare):
            self._spare = self._new_file(shared)
        room, self._spare = self._spare[:size], self._spare[size + -size % _ALIGNMENT :]
        return room

    def _give_back(self, size: int) -> None:
        with self._lock:
            self.in_memory -= size

    def _new_file(self, size: int) -> Array:
        try:
            if size > shutil.disk_usage(tempfile.gettempdir()).free:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            with tempfile.TemporaryFile() as file:
                os.posix_fallocate(file.fileno(), 0, size)  # or a full disk would end in SIGBUS
                self.on_disk += size
                return np.frombuffer(mmap.mmap(file.fileno(), size), np.uint8)
        except OSError as error:
            raise InputError(
                f"Rows beyond --memory need {size / 1e6:,.0f} MB more in {tempfile.gettempdir()} "
                f"({error.strerror}). Raise --memory, or set TMPDIR to a folder with more room."
            ) from error


_pool = _Pool()
os.register_at_fork(after_in_child=_pool.forget_spare)


def set_budget(size: int) -> None:
    _pool.budget = size


def divide_budget(processes: int) -> None:
    """Leave this process, one of so many forked together, its share of the unused memory."""
    set_budget(_pool.in_memory + (_pool.budget - _pool.in_memory) // processes)


def fits(size: int) -> bool:
    return _pool.in_memory + size <= _pool.budget


def empty(shape: Sequence[int], dtype: DTypeLike) -> Array:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    return _pool.take(size).view(dtype).reshape(shape) if size else np.empty(shape, dtype)


def keep(values: Array, dtype: DTypeLike | None = None) -> Array:
    """Copy the values to memory, or to a temporary file if they are beyond the budget."""
    kept = empty(values.shape, dtype or values.dtype)
    np.copyto(kept, values, casting="unsafe")
    return kept


def concatenate(parts: Sequence[Array], dtype: DTypeLike) -> Array:
    whole = empty([sum(map(len, parts))], dtype)
    return np.concatenate(parts, out=whole, casting="unsafe")


def read(file: IO[bytes], size: int, in_place: bool) -> Array:
    """The file's next bytes. Beyond the budget, one on disk can be used `in_place`."""
    if in_place and not fits(size):
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return np.frombuffer(mapped, np.uint8, size, file.tell())
    content, step = empty([size], np.uint8), 1 << 20
    for start in range(0, size, step):
        if len(piece := file.read(wanted := min(step, size - start))) < wanted:
            raise EOFError("it ends too soon")
        content[start : start + step] = np.frombuffer(piece, np.uint8)
    return content


def release(values: Array) -> None:
    """Let the kernel take back these values' pages, if they are mapped from a file."""
    owner: object = values
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    if isinstance(owner, mmap.mmap):
        owner.madvise(mmap.MADV_DONTNEED)
