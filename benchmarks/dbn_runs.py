"""Time `dbn pretrain` and `dbn finetune` from their logs."""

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
    gaussian: bool = False

    def arguments(self) -> Command:
        sizes = ["--layers", self.layers, "--batch-size", self.batch_size]
        units = ["--visible", "gaussian"] if self.gaussian else []
        return [self.data, *sizes, *units, "--gibbs-steps", self.gibbs_steps]


@dataclass(frozen=True)
class Training:
    rows_per_second: float  # over a steady epoch of every layer
    startup_seconds: float  # all time outside the epochs: imports, reading, saving
    total_seconds: float
    peak_megabytes: float
    anonymous_megabytes: float


def dbn(*arguments: object) -> Command:
    """The `dbn` beside this interpreter, else the one on PATH, with these arguments."""
    program = shutil.which("dbn", path=Path(sys.executable).parent) or shutil.which("dbn")
    if program is None:
        sys.exit("There is no dbn beside this Python or on PATH. Install it with `pip install .`")
    return [program, *arguments]


def pretrain(
    job: Pretraining, threads: int | None, epochs: int = 6, variables: Variables | None = None
) -> Training:
    """Time a job; `threads=None` leaves their number to `dbn`."""
    return timed(dbn("pretrain", *job.arguments(), "--method", "cd"), threads, epochs, variables)


def finetune(model: Path, data: Path, threads: int, epochs: int = 4) -> Training:
    return timed(_finetune_command(model, data), threads, epochs, None)


def pretrained_stack(data: Path, folder: Path) -> Path:
    """A briefly pretrained stack, made once per folder."""
    command = dbn("pretrain", *Pretraining(data, STACK).arguments(), "--method", "cd")
    return _made_once(command, folder / "pretrained.npz")


def finetuned_stack(data: Path, folder: Path) -> Path:
    """That stack after brief fine-tuning, made once per folder."""
    command = _finetune_command(pretrained_stack(data, folder), data)
    return _made_once(command, folder / "finetuned.npz")


def _made_once(command: Command, model: Path) -> Path:
    if not model.exists():
        run([*command, "--epochs", 1, "--quiet", "-o", model])
    return model


def _finetune_command(model: Path, data: Path) -> Command:
    dropout = ["--dropout", 0.2, "--input-dropout", 0.2]
    return dbn("finetune", model, data, "--batch-size", 128, *dropout)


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
