"""Time `dbn pretrain` and `dbn finetune` from their logs."""

import functools
import hashlib
import json
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from processes import Command, Variables, run

STACK = "784,500,500,2000"


@dataclass(frozen=True)
class Pretraining:
    """A pretraining job, in options that `dbn` and the peers share."""

    data: Path
    layers: str = "784,500"
    batch_size: int = 100
    gibbs_steps: int = 1
    visible: str | None = None

    def arguments(self) -> Command:
        sizes = ["--layers", self.layers, "--batch-size", self.batch_size]
        units = ["--visible", self.visible] if self.visible else []
        return [self.data, *sizes, *units, "--gibbs-steps", self.gibbs_steps]

    def command(self) -> Command:
        """All that follows the program's name."""
        return ["pretrain", *self.arguments(), "--method", "cd"]


@dataclass(frozen=True)
class Finetuning:
    """A network for images of 28 by 28, trained with dropout at batch 128."""

    hidden: str = STACK.partition(",")[2]  # the dense layers
    filters: str = ""  # of each convolution below them; their side is 5, and they are pooled by 2
    task: str = "classify"

    def stack_options(self) -> Command:
        convolutions = [f"conv{count}x5,pool2" for count in self.filters.split(",") if count]
        layers = ",".join(filter(None, ["auto", *convolutions, self.hidden]))
        shape = ["--shape", "28x28"] if self.filters else []
        code = ["--code", "linear"] if self.task == "autoencode" else []
        return ["--layers", layers, *shape, *code, "--method", "cd"]

    def pretrained(self, data: Path, folder: Path, program: Path | None = None) -> Path:
        """Its stack after one epoch."""
        options = [*self.stack_options(), "--epochs", 1]
        return made_once([program or installed_dbn(), "pretrain", data, *options], folder)

    def command(self, model: Path, data: Path, program: Path | None = None) -> Command:
        """All that follows the program's name."""
        dropout = [
            "--dropout",
            0.2,
            "--input-dropout",
            0.2,
            *without_adversary(program or installed_dbn()),
        ]
        return ["finetune", model, data, "--task", self.task, "--batch-size", 128, *dropout]

    def peer_options(self) -> Command:
        filters = ["--filters", self.filters] if self.filters else []
        return ["--layers", self.hidden, *filters, "--task", self.task, "--batch-size", 128]


@dataclass(frozen=True)
class Training:
    rows_per_second: float  # over a steady epoch of every layer
    startup_seconds: float  # all time outside the epochs: imports, reading, saving
    total_seconds: float
    peak_megabytes: float
    anonymous_megabytes: float


def installed_dbn() -> Path:
    """The `dbn` beside this interpreter, else the one on PATH."""
    program = shutil.which("dbn", path=Path(sys.executable).parent) or shutil.which("dbn")
    if program is None:
        sys.exit("There is no dbn beside this Python or on PATH. Install it with `pip install .`")
    return Path(program)


@functools.cache
def without_adversary(program: Path) -> Command:
    """The options for plain backpropagation, which is all that the peers and release 0.1 do."""
    has_option = "--consistency" in run([program, "finetune", "--help"]).output
    return ["--consistency", 0] * has_option


def dbn(*arguments: object) -> Command:
    return [installed_dbn(), *arguments]


def pretrain(job: Pretraining, threads: int | None, epochs: int = 6) -> Training:
    """Time a job; `threads=None` leaves their number to `dbn`."""
    return timed(dbn(*job.command()), threads, epochs)


def finetune(model: Path, data: Path, threads: int, epochs: int = 4) -> Training:
    return timed(dbn(*Finetuning().command(model, data)), threads, epochs)


def pretrained_stack(data: Path, folder: Path) -> Path:
    return Finetuning().pretrained(data, folder)


def finetuned_stack(data: Path, folder: Path, program: Path | None = None) -> Path:
    """The pretrained stack after one epoch of fine-tuning."""
    job = Finetuning()
    command = job.command(job.pretrained(data, folder, program), data, program)
    return made_once([program or installed_dbn(), *command, "--epochs", 1], folder)


def made_once(command: Command, folder: Path) -> Path:
    """The model that a command trains, which is kept in the folder for the next call."""
    model = folder / f"{hashlib.sha256(repr(command).encode()).hexdigest()[:16]}.npz"
    if not model.exists():
        run([*command, "--quiet", "-o", model])
    return model


def timed(
    command: Command, threads: int | None, epochs: int, variables: Variables | None = None
) -> Training:
    if threads is not None:
        command = [*command, "--threads", threads]
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.jsonl")
        files = ["--log", log, "-o", Path(folder, "model.npz")]
        finished = run([*command, "--epochs", epochs, "--quiet", "--restart", *files], variables)
        records = [json.loads(line) for line in log.read_text().splitlines()]

    seconds_per_row = defaultdict(list)
    for record in records:
        if record["epoch"] > 1:
            seconds_per_row[record.get("layer")].append(record["seconds"] / record["rows"])
    return Training(
        rows_per_second=1 / sum(map(statistics.median, seconds_per_row.values())),
        startup_seconds=finished.seconds - sum(record["seconds"] for record in records),
        total_seconds=finished.seconds,
        peak_megabytes=finished.peak_megabytes,
        anonymous_megabytes=finished.anonymous_megabytes,
    )
