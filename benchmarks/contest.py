"""One piece of work, timed in turns in dbn, in a baseline version of it and in its peers."""

import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import machine
from dbn_runs import installed_dbn
from turns import median_ratio

DBN, BASELINE = "dbn", "Baseline"
SKLEARN, NUMPY, ONNX = "scikit-learn", "NumPy", "onnxruntime"
FLOAT32, BFLOAT16 = "PyTorch float32", "PyTorch bfloat16"
PEERS = (SKLEARN, NUMPY, FLOAT32, BFLOAT16, ONNX)
FAR_BEHIND = 1.5  # a peer this many times slower than the fastest has only its first turn

Report = dict[str, Any]  # of one turn: "rows_per_second", and whatever else the contestant tells
Turn = Callable[[], Report]


@dataclass(frozen=True)
class Contest:
    ours: Callable[[Path], Report]  # a turn of the `dbn` program at this path
    peers: Mapping[str, Turn]


@dataclass(frozen=True)
class Result:
    reports: dict[str, list[Report]]  # for each contestant, one for each of its turns

    def rates(self, name: str) -> list[float]:
        return [report["rows_per_second"] for report in self.reports[name]]

    def median(self, name: str, figure: str = "rows_per_second") -> float | None:
        figures = [report[figure] for report in self.reports.get(name, []) if figure in report]
        return statistics.median(figures) if figures else None

    def rivals(self) -> list[str]:
        """The peers that count. AMX is a matrix unit, so beside it bfloat16 is only shown."""
        shown_only = BFLOAT16 if machine.cpu_has("amx_bf16") else None
        return [name for name in PEERS if name in self.reports and name != shown_only]

    def fastest_peer(self) -> list[float]:
        """Its rate in each round."""
        rivals = [self.rates(name) for name in self.rivals()]
        return [
            max(rates[turn] for rates in rivals if turn < len(rates))
            for turn in range(len(self.reports[DBN]))
        ]

    def over_peer(self) -> float:
        return median_ratio(self.rates(DBN), self.fastest_peer())

    def over_baseline(self) -> float | None:
        if BASELINE not in self.reports:
            return None
        return median_ratio(self.rates(DBN), self.rates(BASELINE))


def hold(contest: Contest, rounds: int, baseline: Path | None) -> Result:
    """dbn's turn comes between the baseline's and the peers', and so is close in time to both."""
    turns: dict[str, Turn] = {BASELINE: lambda: contest.ours(baseline)} if baseline else {}
    turns |= {DBN: lambda: contest.ours(installed_dbn()), **contest.peers}
    result = Result({name: [turn()] for name, turn in turns.items()})
    (fastest,) = result.fastest_peer()
    for name in contest.peers:
        if FAR_BEHIND * result.rates(name)[0] < fastest:
            del turns[name]
    for _ in range(rounds - 1):
        for name, turn in turns.items():
            result.reports[name].append(turn())
    return result
