"""Does rounding to integers cost quality? Compare it with plain floats, over seeds.

DATA_FOLDER holds mnist-train.npz and mnist-test.npz. Pretraining is compared with a loop in NumPy,
and fine-tuning with a version of dbn that multiplies in float32, as release 0.1 does.
"""

import argparse
import json
import statistics
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

import machine
from dbn_runs import dbn, installed_dbn, without_adversary
from processes import run
from tables import print_facts, print_table

EPOCHS, BATCH, RATE, MOMENTUM, DECAY = 10, 100, 0.05, 0.9, 2e-4
OPTIONS = (
    f"--epochs {EPOCHS} --batch-size {BATCH} --learning-rate {RATE} --momentum {MOMENTUM} "
    f"--weight-decay {DECAY} --method cd --schedule linear --centering off --validation 0"
).split()
TUNING = ["--batch-size", 128, "--learning-rate", 0.002, "--weight-decay", 0.01, "--quiet"]


def sigmoid(x: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(x / 2)) / 2


def float_rbm(rows: np.ndarray, units: int, rng: np.random.Generator) -> list[np.ndarray]:
    def draw(p: np.ndarray) -> np.ndarray:
        return (rng.random(p.shape, np.float32) < p).astype(np.float32)

    mean = (rows.sum(axis=0, dtype=np.float64) + 0.5) / (len(rows) + 1)
    start = rng.normal(0, 0.01, (rows.shape[1], units)), np.log(mean / (1 - mean)), np.zeros(units)
    w, a, b = parameters = [each.astype(np.float32) for each in start]
    velocities = [np.zeros_like(each) for each in parameters]
    batches = np.concatenate([rng.permutation(len(rows)) for _ in range(EPOCHS)]).reshape(-1, BATCH)
    for step, batch in enumerate(batches):
        rate = RATE * min(1, 20 * (step + 1) / len(batches)) * (1 - step / len(batches))
        v0 = draw(rows[batch])
        h0 = sigmoid(v0 @ w + b)
        v1 = draw(sigmoid(draw(h0) @ w.T + a))
        h1 = sigmoid(v1 @ w + b)
        gradients = (
            (v0.T @ h0 - v1.T @ h1) / BATCH - DECAY * w,
            (v0 - v1).mean(0),
            (h0 - h1).mean(0),
        )
        for parameter, velocity, gradient in zip(parameters, velocities, gradients, strict=True):
            velocity[:] = MOMENTUM * velocity + rate * gradient
            parameter += velocity
    return parameters


def float_stack(data: Path, hidden: list[int], seed: int, model: Path) -> None:
    rows, rng, arrays = np.load(data)["X"], np.random.default_rng(seed), {}
    for index, units in enumerate(hidden):
        w, a, b = float_rbm(rows, units, rng)
        parts = {"weight": w, "visible_bias": a, "hidden_bias": b}
        arrays |= {f"layer{index}.{name}": values for name, values in parts.items()}
        rows = sigmoid(rows @ w + b)
    np.savez(model, **arrays)


def fast_stack(data: Path, hidden: list[int], seed: int, model: Path) -> None:
    layers = ",".join(map(str, ["auto", *hidden]))
    run(dbn("pretrain", data, "--layers", layers, *OPTIONS, "--seed", seed, "-q", "-o", model))


def summary(values: list[float]) -> str:
    return f"{statistics.mean(values):.2f} ± {statistics.stdev(values):.2f}"


def evaluated(model: Path, test: Path, *options: str) -> dict[str, float]:
    return json.loads(run(dbn("evaluate", model, test, *options, "--json", "-q")).output)


def pretraining(train: Path, test: Path, model: Path) -> Iterator[list[str]]:
    cells = []
    for pretrain in (fast_stack, float_stack):
        values = []
        for seed in range(6):
            pretrain(train, [20], seed, model)
            values.append(evaluated(model, test, "--likelihood")["log_likelihood"])
        cells.append(summary(values))
    yield ["Exact log-likelihood of 784,20", "6", *cells]


def finetuning(train: Path, test: Path, model: Path, baseline: Path) -> Iterator[list[str]]:
    """Each side fine-tunes its own kind of stack, so both stages are rounded or neither is."""
    tuned = model.with_name("tuned.npz")
    errors: list[list[float]] = []
    squares: list[list[float]] = []
    for pretrain, program in ((fast_stack, installed_dbn()), (float_stack, baseline)):
        errors.append([])
        squares.append([])
        for seed in range(3):
            pretrain(train, [500, 200], seed, model)
            command = [program, "finetune", model, train, *TUNING, "--seed", seed, "-o", tuned]
            command += without_adversary(program)
            run([*command, "--dropout", 0.2, "--input-dropout", 0.2, "--epochs", 15])
            errors[-1].append(100 * evaluated(tuned, test)["error_rate"])
            run([*command, "--task", "autoencode", "--input-dropout", 0, "--epochs", 5])
            squares[-1].append(evaluated(tuned, test)["reconstruction_squared_error"])
    yield ["Error (%) of 784,500,200, fine-tuned", "3", *map(summary, errors)]
    yield ["Its squared error as an autoencoder", "3", *map(summary, squares)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("baseline", type=Path, help="the dbn command of release 0.1")
    options = parser.parse_args()
    print_facts(machine.describe())
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, f"mnist-{part}.npz") for part in ("train", "test")]
        for file in files:  # weights from elsewhere take inputs in 0..1
            data = np.load(options.folder / file.name)
            np.savez(file, X=data["X"].reshape(-1, 784) / np.float32(255), y=data["y"])
        files.append(Path(scratch, "model.npz"))
        rows = chain(pretraining(*files), finetuning(*files, options.baseline))
        print_table(
            "Rounded and plain products", ["Mean ± deviation", "Seeds", "dbn", "Float32"], rows
        )


if __name__ == "__main__":
    main()
