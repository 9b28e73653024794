"""The --log file: one line of JSON for each epoch."""

import contextlib
import itertools
import json
import sys
from typing import IO, Any

from dbncli.cli.console import say
from dbncli.system.outputs import is_stream


class Log:
    def __init__(self, path: str, lines_to_keep: int) -> None:
        """A resumed run keeps the lines of the epochs before its checkpoint."""
        self._path = path
        target = sys.stdout.fileno() if path == "-" else path
        self._file: IO[bytes] | None = open(target, "ab", 0, closefd=path != "-")  # noqa: SIM115
        if not is_stream(path):
            with open(path, "rb") as old:
                kept = itertools.islice(old, lines_to_keep)
                self._file.truncate(sum(len(line) for line in kept if line.endswith(b"\n")))

    def write(self, record: dict[str, Any]) -> None:
        """A log that cannot be written is no reason to lose the training."""
        try:
            if self._file:
                self._file.write(json.dumps(record).encode() + b"\n")
        except OSError as error:
            say(f"Cannot write {self._path}: {error.strerror}. Training goes on without a log.")
            self.close()

    def close(self) -> None:
        file, self._file = self._file, None
        with contextlib.suppress(OSError):
            if file:
                file.close()
