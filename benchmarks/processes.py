"""Run `dbn` and the peers, each in a process of its own, and time them."""

import json
import os
import re
import select
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PEERS = Path(__file__).parent / "peers"

# Inherited, these would slow a contestant down or overrule the thread count being measured.
UNSET = (
    "ATEN_CPU_CAPABILITY",
    "DBN_ISA",
    "MKL_ENABLE_INSTRUCTIONS",
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "ONEDNN_MAX_CPU_ISA",
    "OPENBLAS_CORETYPE",
    "OPENBLAS_L2_SIZE",
    "OPENBLAS_NUM_THREADS",
)

Command = Sequence[object]
Variables = Mapping[str, str]


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float
    peak_megabytes: float
    anonymous_megabytes: float  # at most, of samples; mapped files do not count


def run(command: Command, variables: Variables | None = None) -> Finished:
    """Run a command to its end. If it fails, so does the benchmark."""
    words = [str(word) for word in command]
    environment = {name: value for name, value in os.environ.items() if name not in UNSET}
    environment.update(variables or {})
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(words, stdout=output, env=environment)
        anonymous = _watch_memory(process.pid)
        _, status, usage = os.wait4(process.pid, 0)  # unlike `wait`, gives this child's memory
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{shlex.join(words)} ended with status {process.returncode}.")
        output.seek(0)
        return Finished(output.read(), seconds, usage.ru_maxrss * 1024 / 1e6, anonymous)


def _watch_memory(pid: int) -> float:
    """Until the process ends."""
    ended, kilobytes = os.pidfd_open(pid), 0
    while not select.select([ended], [], [], 0.05)[0]:
        found = re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
        kilobytes = max([kilobytes, *map(int, found)])
    os.close(ended)
    return kilobytes * 1024 / 1e6


def median_seconds(command: Command, writes: Path | None = None, repeats: int = 3) -> float:
    """The median time of a whole command. Removing the last run's output is not counted."""
    seconds = []
    for _ in range(repeats):
        if writes is not None:
            writes.unlink(missing_ok=True)
        seconds.append(run(command).seconds)
    return statistics.median(seconds)


def peer_command(script: str, *arguments: object) -> Command:
    return [sys.executable, PEERS / script, *arguments]


def peer_report(command: Command, variables: Variables | None = None) -> dict[str, Any]:
    return json.loads(run(command, variables).output)


def train_peer(
    script: str, arguments: Command, threads: int, variables: Variables | None = None
) -> dict[str, Any]:
    command = peer_command(script, *arguments, "--threads", threads)
    return peer_report(command, variables)
