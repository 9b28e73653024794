"""Kill `dbn pretrain && dbn finetune` at random moments, requeue it, and compare the models."""

import argparse
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from dbn_runs import dbn

SIGNALS = [signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGUSR1]
SAMPLE = Path(__file__).parent.parent / "data" / "train.npz"


def commands(data: Path, folder: Path) -> list[list[str]]:
    stack, tuned = folder / "stack.npz", folder / "tuned.npz"
    lines = [
        dbn("pretrain", data, "--layers", "auto,300,200,100", "--method", "cd,pt,pcd", "-o", stack),
        dbn("finetune", stack, data, "-o", tuned),
    ]
    return [[*map(str, line), "--quiet"] for line in lines]


def contents(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=SAMPLE, help="labelled rows")
    parser.add_argument("--kills", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for line in commands(options.data, Path(folder)):
            subprocess.run(line, check=True)
        expected = contents(Path(folder))

    chance, kills, jobs, slowest = random.Random(0), 0, 0, 0.0
    while kills < options.kills:
        with tempfile.TemporaryDirectory() as folder:
            waiting = commands(options.data, Path(folder))
            while waiting:
                more = ["--checkpoint-every", "0.1", "--threads", str(chance.randint(1, 2))]
                process = subprocess.Popen(waiting[0] + more)
                try:
                    process.wait(chance.uniform(0.2, 1.5) if kills < options.kills else None)
                    allowed = {0}
                except subprocess.TimeoutExpired:
                    process.send_signal(number := chance.choice(SIGNALS))
                    sent = time.monotonic()
                    process.wait()
                    kills, slowest = kills + 1, max(slowest, time.monotonic() - sent)
                    allowed = {0, -number, 128 + number}
                if process.returncode not in allowed:
                    sys.exit(f"{waiting[0][1]} ended with status {process.returncode}.")
                waiting = waiting[process.returncode == 0 :]
            if odd := {name for name, _ in contents(Path(folder)).items() ^ expected.items()}:
                sys.exit(f"After {kills} kills, these differ from an unbroken run's: {odd}.")
            jobs += 1
    print(f"{kills} kills over {jobs} jobs: the same bytes, and no other file left.")
    print(f"The slowest exit took {slowest:.2f} s.")


if __name__ == "__main__":
    main()
