"""Time dbn beside scikit-learn, NumPy, PyTorch and onnxruntime, and print a Markdown table.

DATA_FOLDER holds mnist-train.npz and fashion-train.npz, with bytes in X and labels in y.
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import machine
import synthetic
from cases import CASES, Case
from contest import BASELINE, DBN, PEERS, Result, hold
from processes import peer_command, peer_report
from tables import at_least, print_facts, print_table, rate
from turns import add_rounds_option
from work import FORCED, Bench


def can_run(name: str, folder: Path) -> bool:
    case = CASES[name]
    if case.data not in synthetic.TABLES and not (folder / case.data).exists():
        print(f"Skipping {name}: there is no {folder / case.data}.", file=sys.stderr)
    elif case.forced and not machine.cpu_has(case.forced):
        print(f"Skipping {name}: this CPU lacks {case.forced}.", file=sys.stderr)
    else:
        return True
    return False


def measure(case: Case, options: argparse.Namespace, scratch: Path) -> Result:
    is_synthetic = case.data in synthetic.TABLES
    data = synthetic.table(case.data, scratch) if is_synthetic else options.folder / case.data
    bench = Bench(data, scratch, options.threads, FORCED[case.forced] if case.forced else {})
    return hold(case.contest(bench), options.rounds, options.baseline)


def table_columns(baseline: Path | None) -> list[str]:
    beside_baseline = [BASELINE, "Over the baseline", "Target"] if baseline else []
    return ["Work", DBN, *PEERS, "Over the peer", "Target", *beside_baseline, "dbn start-up (s)"]


def table_row(case: Case, result: Result) -> list[str]:
    def median_rate(name: str) -> str:
        return "" if (median := result.median(name)) is None else rate(median)

    def verdict(ratio: float, target: float | None) -> list[str]:
        return [f"{ratio:.2f}", "" if target is None else at_least(ratio, target)]

    row = [case.title, *map(median_rate, (DBN, *PEERS))]
    row += verdict(result.over_peer(), case.over_peer)
    if (gain := result.over_baseline()) is not None:
        row += [median_rate(BASELINE), *verdict(gain, case.over_baseline)]
    startup = result.median(DBN, "startup_seconds")
    return [*row, "" if startup is None else f"{startup:.2f}"]


def measured_rows(
    names: list[str], options: argparse.Namespace, records: dict[str, Any]
) -> Iterator[list[str]]:
    """Measure each case, add it to `records` and yield its row of the table."""
    with tempfile.TemporaryDirectory() as scratch:
        for name in names:
            result = measure(CASES[name], options, Path(scratch))
            ratios = {"over_peer": result.over_peer(), "over_baseline": result.over_baseline()}
            records[name] = ratios | {"turns": result.reports}
            yield table_row(CASES[name], result)


def describe_run(options: argparse.Namespace) -> dict[str, object]:
    sgemm = peer_report(peer_command("sgemm.py", "--threads", options.threads))
    facts: dict[str, object] = {
        **machine.describe(),
        "Threads": options.threads,
        "Rounds": options.rounds,
        "`sgemm` ceiling": f"{sgemm['gflops']:.0f} GFLOP/s (NumPy, {sgemm['kernel']} kernel)",
    }
    if options.baseline:
        facts[BASELINE] = machine.dbn_version(options.baseline)
    if machine.cpu_has("amx_bf16"):
        facts["AMX"] = "the bfloat16 peer is shown, but ratios are to the float32 peers"
    return facts


def program(text: str) -> Path:
    if (found := shutil.which(text)) is None:
        raise argparse.ArgumentTypeError(f"{text} is not a program")
    return Path(found).absolute()


def parse_options() -> argparse.Namespace:
    names = list(CASES)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--threads", type=int, default=machine.available_cores())
    add_rounds_option(parser)
    parser.add_argument(
        "--baseline", type=program, metavar="DBN", help="another version's dbn, to time as well"
    )
    parser.add_argument(
        "--only", nargs="+", choices=names, default=names, metavar="CASE", help=", ".join(names)
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also save every figure here")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    names = [name for name in options.only if can_run(name, options.folder)]
    if not names:
        sys.exit("No case can run.")
    facts = describe_run(options)
    print_facts(facts)
    records: dict[str, Any] = {}
    rows = measured_rows(names, options, records)
    print_table("Rows per second", table_columns(options.baseline), rows)
    if options.json:
        options.json.write_text(json.dumps({"machine": facts, "cases": records}, indent=2) + "\n")


if __name__ == "__main__":
    main()
