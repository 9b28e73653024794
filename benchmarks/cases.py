"""The rows of speed.py's table, with their targets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import work
from contest import Contest
from dbn_runs import STACK, Finetuning

MNIST, FASHION = "mnist-train.npz", "fashion-train.npz"
AUTOENCODER = Finetuning("1000,500,250,30", task="autoencode")


@dataclass(frozen=True)
class Case:
    title: str
    contest: Callable[[work.Bench], Contest]
    over_peer: float
    over_baseline: float | None = None  # where the baseline is release 0.1
    data: str = MNIST  # a file in the data folder, or one of `synthetic.TABLES`
    forced: str | None = None  # one of `work.FORCED`, each of which is named by its CPU flag


def _unit_type_cases(name: str, title: str, layers: str, visible: str) -> dict[str, Case]:
    """Training and sampling on the synthetic table of this name."""
    rbm = {"layers": layers, "visible": visible}
    contests = {
        name: (f"{title}, CD-1, batch 100", partial(work.pretraining, **rbm)),
        f"{name}-gibbs": ("Its Gibbs sweeps", partial(work.sampling, work="gibbs", **rbm)),
        f"{name}-ais": ("Its AIS sweeps", partial(work.sampling, work="ais", **rbm)),
    }
    return {key: Case(*contest, 4, 2, data=name) for key, contest in contests.items()}


_classifier = partial(work.finetuning, job=Finetuning(), rows=15_000)
_autoencoder = partial(work.finetuning, job=AUTOENCODER, rows=8_000)

CASES = {
    "cd1": Case("MNIST 784,500, CD-1, batch 100", work.pretraining, 4, 1.4),
    "batch10": Case(
        "The same at batch 10", partial(work.pretraining, rows=30_000, batch_size=10), 6, 1.3
    ),
    "cd10": Case("The same with CD-10", partial(work.pretraining, rows=30_000, gibbs_steps=10), 3),
    "fashion": Case("Fashion-MNIST 784,500", work.pretraining, 3, 1.3, FASHION),
    "gaussian": Case(
        "The same with Gaussian units",
        partial(work.pretraining, rows=20_000, visible="gaussian"),
        1.5,
        data=FASHION,
    ),
    "stack": Case(f"The stack {STACK}", partial(work.pretraining, layers=STACK), 4, 1.4),
    "finetune": Case("Fine-tuning it, batch 128", _classifier, 2, 1.8),
    "finetune-avx2": Case("The same, AVX2 forced", _classifier, 1.8, 1.3, forced="avx2"),
    "autoencoder": Case(
        f"Fine-tuning the autoencoder 784,{AUTOENCODER.hidden}", _autoencoder, 2, 1.8
    ),
    "autoencoder-avx2": Case("The same, AVX2 forced", _autoencoder, 1.8, 1.3, forced="avx2"),
    "conv": Case("MNIST conv32x5,pool2, batch 32", partial(work.convolution, filters="32"), 1.5),
    "conv2": Case(
        "The same with conv64x5,pool2 above", partial(work.convolution, filters="32,64"), 1.5
    ),
    "convtune": Case(
        "Fine-tuning both and a layer of 500, batch 128",
        partial(work.finetuning, job=Finetuning("500", filters="32,64"), rows=6_400),
        2,
        1.5,
    ),
    "estimator": Case("scikit-learn's `fit`, 784,256, batch 10", work.estimator, 1),
    "transform": Case("`transform`, whole command", partial(work.inference, verb="transform"), 1),
    "predict": Case("`predict`, whole command", partial(work.inference, verb="predict"), 1),
    "gibbs": Case("Gibbs sweeps, 784,500", partial(work.sampling, work="gibbs"), 4),
    "ais": Case("AIS sweeps, 784,500", partial(work.sampling, work="ais"), 4),
    **_unit_type_cases("groups21", "31 softmax groups of 21 into 100", "31,100", "categorical"),
    **_unit_type_cases("groups4", "60 softmax groups of 4 into 100", "60,100", "categorical"),
    **_unit_type_cases("words", "Counts of 2,000 words into 128", "2000,128", "counts"),
    "avx2": Case("784,500, AVX2 forced", work.pretraining, 3, forced="avx2"),
    "portable": Case(
        "784,500, portable against SSE", partial(work.pretraining, rows=30_000), 1, forced="sse4_2"
    ),
}
