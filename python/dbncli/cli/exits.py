"""How signals and every kind of failure end the program."""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Iterator
from types import FrameType
from typing import TYPE_CHECKING

from dbncli.cli.console import say
from dbncli.errors import InputError, RunError, Stopped

if TYPE_CHECKING:
    from dbncli.training.run.checkpoint import Checkpoint
    from dbncli.training.run.ranks import Ranks

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1)
_SECONDS_FOR_THE_LEADER = 2


def exit_on_signals(checkpoint: "Checkpoint | None" = None) -> None:
    """While the checkpoint has unsaved work, a signal waits for the training loop to save it."""

    def handle(number: int, _: FrameType | None) -> None:
        if checkpoint is None or not checkpoint.unsaved:
            raise SystemExit(_silenced(128 + number))
        checkpoint.signal = checkpoint.signal or number

    for number in _SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, handle)


@contextlib.contextmanager
def exit_on_failure(ranks: "Ranks | None" = None) -> Iterator[None]:
    """Turn a failure into a message and an exit code, by unwinding, so that half-written files are
    removed. One rank's failure ends them all."""
    try:
        yield
    except Stopped as stop:  # which all ranks have agreed on
        sys.exit(128 + stop.signal)
    except BaseException as error:
        status, message = _outcome(error)
        if ranks and not ranks.leads:  # if all have the same error, one message is enough
            time.sleep(_SECONDS_FOR_THE_LEADER)
            message = message and f"Rank {ranks.rank}: {message}"
        if message:
            say(f"Error: {message}")
        if ranks and ranks.count > 1:
            if status is None:
                sys.excepthook(*sys.exc_info())
            ranks.abort(status or 1)
        if status is None:
            raise
        sys.exit(status)


def _outcome(error: BaseException) -> tuple[int | None, str | None]:
    """The exit status and the message; no status for what is not ours to handle."""
    match error:
        case InputError():
            return 2, str(error)
        case RunError():
            return 1, str(error)
        case BrokenPipeError():
            return _silenced(128 + signal.SIGPIPE), None
        case OSError():
            place = error.filename or "Cannot write a log or result"
            return _silenced(1), f"{place}: {error.strerror or error}."
        case MemoryError():
            return 1, "Out of memory."
        case SystemExit(code=int(status)):
            return status, None
    return None, None


def _silenced(status: int) -> int:
    """Nothing more is flushed to standard output, which may be a closed pipe."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    return status
