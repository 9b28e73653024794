"""Time dbn beside scikit-learn, NumPy, PyTorch and onnxruntime, and print a Markdown table.

DATA_FOLDER holds mnist-train.npz and fashion-train.npz, with bytes in X and labels in y.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import machine
from dbn_runs import (
    STACK,
    Pretraining,
    dbn,
    finetune,
    finetuned_stack,
    pretrain,
    pretrained_stack,
    timed,
)
from processes import median_seconds, peer_command, peer_report, run, train_peer
from tables import at_least, print_facts, print_table, rate

SKLEARN, NUMPY, ONNX = "scikit-learn", "NumPy", "onnxruntime"
FLOAT32, BFLOAT16 = "PyTorch float32", "PyTorch bfloat16"
PEERS = (SKLEARN, NUMPY, FLOAT32, BFLOAT16, ONNX)
TORCH_TYPES = {FLOAT32: "float32", BFLOAT16: "bfloat16"}
MNIST, FASHION = "mnist-train.npz", "fashion-train.npz"


@dataclass(frozen=True)
class Result:
    rows_per_second: float
    startup_seconds: float | None
    peers: dict[str, dict[str, Any]]  # each peer's own report

    def ratio(self) -> float:
        """dbn against the fastest peer. AMX is a matrix unit, so there bfloat16 is only shown."""
        shown_only = BFLOAT16 if machine.cpu_has("amx_bf16") else None
        rivals = [report for name, report in self.peers.items() if name != shown_only]
        return self.rows_per_second / max(report["rows_per_second"] for report in rivals)


@dataclass(frozen=True)
class Case:
    title: str
    target: float
    measure: Callable[[int], Result]  # from the number of threads
    data: Path
    cpu_flag: str | None = None


def pretraining(job: Pretraining, threads: int, epochs: int = 6) -> Result:
    ours = pretrain(job, threads, epochs)
    peers = {NUMPY: train_peer("numpy_rbm.py", job.arguments(), threads)}
    if job.gibbs_steps == 1 and not job.gaussian:
        peers[SKLEARN] = train_peer("sklearn_rbm.py", job.arguments(), threads)
    for name, dtype in ({FLOAT32: "float32"} if job.gaussian else TORCH_TYPES).items():
        peers[name] = train_peer("torch_rbm.py", [*job.arguments(), "--dtype", dtype], threads)
    return Result(ours.rows_per_second, ours.startup_seconds, peers)


def forced_kernels(job: Pretraining, isa: str, blas_kernel: str, threads: int) -> Result:
    """Both sides as on an older CPU, except that NumPy's element-wise loops keep their width."""
    blas = {"OPENBLAS_CORETYPE": blas_kernel}
    ours = pretrain(job, threads, 4, blas | {"DBN_ISA": isa})
    peers = {NUMPY: train_peer("numpy_rbm.py", job.arguments(), threads, blas)}
    return Result(ours.rows_per_second, ours.startup_seconds, peers)


def finetuning(data: Path, scratch: Path, threads: int) -> Result:
    ours = finetune(pretrained_stack(data, scratch), data, threads)
    peers = {
        name: train_peer("torch_finetune.py", [data, "--dtype", dtype], threads)
        for name, dtype in TORCH_TYPES.items()
    }
    return Result(ours.rows_per_second, ours.startup_seconds, peers)


def inference(verb: str, data: Path, scratch: Path, threads: int) -> Result:
    """Whole commands, from the start of the process to the saved .npy."""
    if verb == "transform":
        model, output = pretrained_stack(data, scratch), "features"
    else:
        model, output = finetuned_stack(data, scratch), "label"
    exported = model.with_suffix(".onnx")
    run(dbn("export", model, "-o", exported, "--quiet"))
    result = scratch / "rows.npy"
    ours = dbn(verb, model, data, "-o", result, "--threads", threads)
    theirs = peer_command(
        "onnx_rows.py", exported, data, result, "--output", output, "--threads", threads
    )
    report = peer_report(theirs)
    report["rows_per_second"] = report["rows"] / median_seconds(theirs, writes=result)
    return Result(report["rows"] / median_seconds(ours, writes=result), None, {ONNX: report})


def sampling(work: str, data: Path, scratch: Path, threads: int) -> Result:
    """Sweeps of 128 chains, in a briefly trained 784 by 500 RBM."""
    model = scratch / "rbm.npz"
    run(dbn("pretrain", data, "--layers", "784,500", "--epochs", 10, "--quiet", "-o", model))
    reports = {
        name: peer_report(peer_command("chains.py", model, library, work, "--threads", threads))
        for name, library in {"dbn": "dbn", NUMPY: "numpy", FLOAT32: "torch"}.items()
    }
    return Result(reports.pop("dbn")["rows_per_second"], None, reports)


def convolution(work: str, filters: list[int], data: Path, scratch: Path, threads: int) -> Result:
    """Filters of side 5, each layer pooled by 2; to fine-tune, with 500 dense units above."""
    layers = ",".join(["auto", *(f"conv{count}x5,pool2" for count in filters)])
    stack = ["pretrain", data, "--shape", "28x28", "--layers"]
    if work == "pretrain":
        batch, ours = 32, timed(dbn(*stack, layers, "--batch-size", 32), threads, 3)
    else:
        run(dbn(*stack, f"{layers},500", "--epochs", 1, "-q", "-o", model := scratch / "conv.npz"))
        batch, ours = 128, finetune(model, data, threads, 3)
    sizes = ["--layers", ",".join(map(str, filters)), "--batch-size", batch]
    peer = train_peer("torch_conv.py", [data, work, *sizes], threads)
    return Result(ours.rows_per_second, ours.startup_seconds, {FLOAT32: peer})


def estimator(data: Path, threads: int) -> Result:
    ours, theirs = (
        peer_report(peer_command("estimator.py", data, library, "--threads", threads))
        for library in ("dbn", "sklearn")
    )
    return Result(ours["rows_per_second"], None, {SKLEARN: theirs})


def all_cases(folder: Path, scratch: Path) -> dict[str, Case]:
    mnist, fashion = folder / MNIST, folder / FASHION
    plain = Pretraining(mnist)

    def trained(title: str, target: float, job: Pretraining, epochs: int) -> Case:
        return Case(title, target, partial(pretraining, job, epochs=epochs), job.data)

    def forced(title: str, target: float, isa: str, blas_kernel: str, cpu_flag: str) -> Case:
        measure = partial(forced_kernels, plain, isa, blas_kernel)
        return Case(title, target, measure, mnist, cpu_flag)

    def whole(verb: str) -> Case:
        return Case(f"`{verb}`, whole command", 1, partial(inference, verb, mnist, scratch), mnist)

    def convolved(title: str, target: float, work: str, filters: list[int]) -> Case:
        return Case(title, target, partial(convolution, work, filters, mnist, scratch), mnist)

    return {
        "cd1": trained("MNIST 784,500, CD-1, batch 100", 3, plain, 6),
        "batch10": trained("The same at batch 10", 3, Pretraining(mnist, batch_size=10), 4),
        "cd10": trained("The same with CD-10", 3, Pretraining(mnist, gibbs_steps=10), 4),
        "fashion": trained("Fashion-MNIST 784,500", 2, Pretraining(fashion), 6),
        "gaussian": trained(
            "The same with Gaussian units", 1.5, Pretraining(fashion, gaussian=True), 4
        ),
        "stack": trained(f"The stack {STACK}", 2.5, Pretraining(mnist, STACK), 4),
        "finetune": Case(
            "Fine-tuning it, batch 128", 1.5, partial(finetuning, mnist, scratch), mnist
        ),
        "conv": convolved("MNIST conv32x5,pool2, batch 32", 1.5, "pretrain", [32]),
        "conv2": convolved("The same with conv64x5,pool2 above", 1.5, "pretrain", [32, 64]),
        "convtune": convolved(
            "Fine-tuning both and a layer of 500, batch 128", 1, "finetune", [32, 64]
        ),
        "estimator": Case(
            "scikit-learn's `fit`, 784,256, batch 10", 1, partial(estimator, mnist), mnist
        ),
        "transform": whole("transform"),
        "predict": whole("predict"),
        "gibbs": Case(
            "Gibbs sweeps, 784,500", 4, partial(sampling, "gibbs", mnist, scratch), mnist
        ),
        "ais": Case("AIS sweeps, 784,500", 4, partial(sampling, "ais", mnist, scratch), mnist),
        "avx2": forced("784,500, AVX2 forced", 3, "avx2", "Haswell", "avx2"),
        "portable": forced("784,500, portable against SSE", 1, "portable", "Nehalem", "sse4_2"),
    }


def table_row(case: Case, result: Result) -> list[str]:
    peers = [
        rate(result.peers[name]["rows_per_second"]) if name in result.peers else ""
        for name in PEERS
    ]
    ratio = result.ratio()
    startup = "" if result.startup_seconds is None else f"{result.startup_seconds:.2f}"
    verdict = [f"{ratio:.2f}", at_least(ratio, case.target)]
    return [case.title, rate(result.rows_per_second), *peers, *verdict, startup]


def measured_rows(
    cases: dict[str, Case], threads: int, records: dict[str, Any]
) -> Iterator[list[str]]:
    """Measure each case, add it to `records` and yield its row of the table."""
    for name, case in cases.items():
        result = case.measure(threads)
        records[name] = asdict(result) | {"ratio": result.ratio(), "target": case.target}
        yield table_row(case, result)


def runnable(cases: dict[str, Case]) -> dict[str, Case]:
    kept = {}
    for name, case in cases.items():
        if not case.data.exists():
            print(f"Skipping {name}: there is no {case.data}.", file=sys.stderr)
        elif case.cpu_flag and not machine.cpu_has(case.cpu_flag):
            print(f"Skipping {name}: this CPU lacks {case.cpu_flag}.", file=sys.stderr)
        else:
            kept[name] = case
    return kept


def describe_run(threads: int) -> dict[str, object]:
    sgemm = peer_report(peer_command("sgemm.py", "--threads", threads))
    ceiling = f"{sgemm['gflops']:.0f} GFLOP/s (NumPy, {sgemm['blas_kernel']} kernel)"
    facts = machine.describe() | {"Threads": threads, "`sgemm` ceiling": ceiling}
    if machine.cpu_has("amx_bf16"):
        facts["AMX"] = "the bfloat16 peer is shown, but ratios are to the float32 peers"
    return facts


def parse_options() -> argparse.Namespace:
    names = list(all_cases(Path(), Path()))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--threads", type=int, default=machine.available_cores())
    parser.add_argument(
        "--only", nargs="+", choices=names, default=names, metavar="CASE", help=", ".join(names)
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also save every figure here")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    records: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as scratch:
        known = all_cases(options.folder, Path(scratch))
        cases = runnable({name: known[name] for name in options.only})
        if not cases:
            sys.exit("No case can run.")
        facts = describe_run(options.threads)
        print_facts(facts)
        columns = ["Work", "dbn", *PEERS, "Ratio", "Target", "dbn start-up (s)"]
        print_table("Rows per second", columns, measured_rows(cases, options.threads, records))
    if options.json:
        options.json.write_text(json.dumps({"machine": facts, "cases": records}, indent=2) + "\n")


if __name__ == "__main__":
    main()
