"""The kinds of work that speed.py times, each as dbn does it and as its peers do."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from contest import BFLOAT16, FLOAT32, NUMPY, ONNX, SKLEARN, Contest, Report, Turn
from dbn_runs import Finetuning, Pretraining, dbn, finetuned_stack, made_once, timed
from processes import PEERS, Command, median_seconds, peer_command, peer_report, run, train_peer

EPOCHS = 3  # of a turn of dbn's, the first being a warm-up

# What holds dbn, OpenBLAS, PyTorch's own loops, oneDNN and MKL to an older CPU's instructions.
FORCED = {
    "avx2": {
        "DBN_ISA": "avx2",
        "OPENBLAS_CORETYPE": "Haswell",
        "ATEN_CPU_CAPABILITY": "avx2",
        "ONEDNN_MAX_CPU_ISA": "AVX2",
        "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    },
    "sse4_2": {"DBN_ISA": "portable", "OPENBLAS_CORETYPE": "Nehalem"},
}


@dataclass(frozen=True)
class Bench:
    """Where a case runs."""

    data: Path
    scratch: Path
    threads: int
    variables: Mapping[str, str] = field(default_factory=dict)

    def shortened(self, rows: int) -> "Bench":
        """With only the first rows of the data, for work whose epochs would take too long."""
        path = self.scratch / f"{self.data.stem}-{rows}.npz"
        if not path.exists():
            with np.load(self.data) as arrays:
                np.savez(path, X=arrays["X"][:rows], y=arrays["y"][:rows])
        return replace(self, data=path)

    def train(self, program: Path, arguments: Command) -> Report:
        """A twentieth of the rows is held out and monitored, as it is by default on MNIST."""
        command = [program, *arguments, "--validation", 0.05]
        return asdict(timed(command, self.threads, EPOCHS, self.variables))

    def peer(self, script: str, *arguments: object) -> Turn:
        return partial(train_peer, script, arguments, self.threads, self.variables)

    def torch_peers(self, script: str, *arguments: object) -> dict[str, Turn]:
        peers = {FLOAT32: self.peer(script, *arguments)}
        if not self.variables:  # an older CPU would only emulate bfloat16
            peers[BFLOAT16] = self.peer(script, *arguments, "--dtype", "bfloat16")
        return peers

    def script(self, program: Path, script: str, *arguments: object) -> Report:
        """Run a script under the Python that is installed beside this `dbn` program."""
        python = program.resolve().with_name("python")
        return peer_report([python, PEERS / script, *arguments, "--threads", self.threads])


def pretraining(bench: Bench, rows: int | None = None, **settings: object) -> Contest:
    bench = bench.shortened(rows) if rows else bench
    job = Pretraining(bench.data, **settings)
    peers = {NUMPY: bench.peer("numpy_rbm.py", *job.arguments())}
    if not bench.variables:
        peers |= bench.torch_peers("torch_rbm.py", *job.arguments())
        if job.gibbs_steps == 1 and job.visible is None:
            peers[SKLEARN] = bench.peer("sklearn_rbm.py", *job.arguments())
    return Contest(partial(bench.train, arguments=job.command()), peers)


def convolution(bench: Bench, filters: str) -> Contest:
    bench, batch = bench.shortened(6_400), ["--batch-size", 32]
    stack = Finetuning(hidden="", filters=filters).stack_options()
    peer = bench.peer("torch_conv.py", bench.data, "--layers", filters, *batch)
    command = ["pretrain", bench.data, *stack, *batch]
    return Contest(partial(bench.train, arguments=command), {FLOAT32: peer})


def finetuning(bench: Bench, job: Finetuning, rows: int) -> Contest:
    """The stack is pretrained on all the data, so that its units are as sparse as in real use."""
    short = bench.shortened(rows)

    def ours(program: Path) -> Report:
        model = job.pretrained(bench.data, bench.scratch, program)
        return short.train(program, job.command(model, short.data, program))

    return Contest(ours, short.torch_peers("torch_finetune.py", short.data, *job.peer_options()))


def sampling(bench: Bench, work: str, **settings: object) -> Contest:
    """Sweeps of 128 chains. Every contestant has the same briefly trained RBM."""
    job = Pretraining(bench.data, **settings)
    model = made_once(dbn(*job.command(), "--epochs", 10), bench.scratch)
    arguments = [bench.data, model, work, "--visible", job.visible or "binary"]
    peers = {NUMPY: bench.peer("chains.py", *arguments, "numpy")}
    peers |= bench.torch_peers("chains.py", *arguments, "torch")
    return Contest(lambda program: bench.script(program, "chains.py", *arguments, "dbn"), peers)


def estimator(bench: Bench) -> Contest:
    peers = {SKLEARN: bench.peer("estimator.py", bench.data, "sklearn")}
    return Contest(lambda program: bench.script(program, "estimator.py", bench.data, "dbn"), peers)


def inference(bench: Bench, verb: str) -> Contest:
    """Whole commands, from the start of the process to the saved .npy."""
    make_model = Finetuning().pretrained if verb == "transform" else finetuned_stack
    exported, result = bench.scratch / f"{verb}.onnx", bench.scratch / "rows.npy"
    run(dbn("export", make_model(bench.data, bench.scratch), "-o", exported, "--quiet"))

    def whole(command: Command) -> Report:
        seconds = median_seconds([*command, "--threads", bench.threads], result, repeats=1)
        return {"rows_per_second": len(np.load(result, mmap_mode="r")) / seconds}

    def ours(program: Path) -> Report:
        model = make_model(bench.data, bench.scratch, program)
        return whole([program, verb, model, bench.data, "-o", result])

    output = "features" if verb == "transform" else "label"
    theirs = peer_command("onnx_rows.py", exported, bench.data, result, "--output", output)
    return Contest(ours, {ONNX: partial(whole, theirs)})
