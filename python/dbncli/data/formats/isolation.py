"""Some libraries crash or hang on a damaged file. They are run in a process of their own."""

import contextlib
import faulthandler
import os
import resource
import signal
import tempfile
from collections.abc import Callable, Iterator
from typing import IO, NoReturn

from dbncli.errors import InputError

_CPU_SECONDS, _BYTES_PER_SECOND = 10, 100_000
_EXPLAINED = 2  # the status with which the child leaves a message in place of its result


@contextlib.contextmanager
def converted(convert: Callable[[IO[bytes]], object], name: str, size: int) -> Iterator[IO[bytes]]:
    """What a child process writes, given the file `name` of so many bytes."""
    with tempfile.TemporaryFile() as result:
        if not (child := os.fork()):
            _run(convert, result, name, _CPU_SECONDS + size // _BYTES_PER_SECOND)
        try:
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        except BaseException:
            os.kill(child, signal.SIGKILL)
            raise
        result.seek(0)
        if status == _EXPLAINED:
            raise InputError(result.read().decode())
        if status:
            raise InputError(f"{name} is damaged, or too large for memory: reading it failed.")
        yield result


def _run(
    convert: Callable[[IO[bytes]], object], result: IO[bytes], name: str, seconds: int
) -> NoReturn:
    status = 1
    try:
        faulthandler.disable()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        with contextlib.suppress(ValueError):  # the job's own limit is lower
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        convert(result)
        result.flush()
        status = 0
    except Exception as error:  # the libraries raise nearly every kind
        known = isinstance(error, InputError)
        message = str(error) if known else f"{name} is truncated or damaged ({error})."
        os.ftruncate(result.fileno(), 0)
        os.pwrite(result.fileno(), message.encode(errors="replace"), 0)
        status = _EXPLAINED
    finally:
        os._exit(status)
