"""The options that only commands have, since they concern a process and the files it writes."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar

from dbncli.cli.console import say
from dbncli.errors import InputError
from dbncli.settings.option import Option, Settings
from dbncli.settings.reading import STREAMING_MEMORY, TRAINING_MEMORY


def _memory_option(default: int) -> Any:
    def size(text: str) -> int:
        match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?([kmgt]?)i?(b?)", text.lower().strip())
        if not match:
            raise InputError(f"--memory {text} is not a size such as 500M or 2G.")
        return int(float(match[1]) * 1024 ** "bkmgt".index(match[2] or match[3] or "m"))

    help = "Memory for rows; the rest stays on disk."
    return Option(str, help, metavar="SIZE", usual=f"{default >> 20}M", parse=size).field()


@dataclass(frozen=True)
class Messages(Settings):
    quiet: bool = Option(bool, "Show no progress or notes.", short="-q").field(False)

    def note(self, message: str) -> None:
        if not self.quiet:
            say(message)


@dataclass(frozen=True)
class Process(Messages):
    """The options of the commands that read each row once."""

    default_memory: ClassVar[int] = STREAMING_MEMORY
    memory: int | None = _memory_option(default_memory)

    def limit_memory(self, size: int | None = None) -> None:
        """Map arrays from their files once they exceed --memory, or `size` bytes. Reading a mapped
        file that was cut short raises SIGBUS, so that signal is given a message too."""
        from dbncli.system import storage
        from dbncli.system.machine import memory_limit
        from dbncli.system.native import core

        budgets = size, self.memory, min(self.default_memory, memory_limit() // 4)
        storage.set_budget(next(each for each in budgets if each is not None))
        core.exit_on_bus_error(
            "Error: An input changed while it was being read. Run the command again.\n"
        )


@dataclass(frozen=True)
class TrainingProcess(Process):
    default_memory: ClassVar[int] = TRAINING_MEMORY
    memory: int | None = _memory_option(default_memory)


@dataclass(frozen=True)
class BatchJob(TrainingProcess):
    """The options of pretrain and finetune, which can be logged, stopped, resumed and shared among
    ranks."""

    log: str | None = Option(
        str, "Write each epoch's figures as JSON Lines.", metavar="FILE"
    ).field()
    restart: bool = Option(bool, "Train from the start, whatever is already there.").field(False)
    checkpoint_every: float = Option(
        float, "How often to save OUTPUT.ckpt, which a signal also does.", 0, metavar="SECONDS"
    ).field(300)
    mpi: bool = Option(bool, "Share the work among the ranks of an MPI job.").field(False)


@dataclass(frozen=True)
class RowOutput(Process):
    """The options of the commands that write a result for each row."""

    output: str = Option(
        str,
        "A .csv, .npy, .npz or .parquet file.",
        metavar="FILE",
        usual="CSV on standard output",
        short="-o",
    ).field("-")
    keep: str | None = Option(str, "Columns to copy into the result.", metavar="COLUMNS").field()
    on_error: str | None = Option(
        str, "blank answers a bad line with an empty row and a message.", choices=("stop", "blank")
    ).field("stop")


@dataclass(frozen=True)
class TableOutput(RowOutput):
    """The options of impute, which writes every column of every row and so lacks these two
    options."""

    keep: None = None
    on_error: None = None
