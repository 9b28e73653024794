"""Time every feature through each interface, and the paths whose speed has a target.

The data is made up here: a table of 16 columns of numbers and categories with some empty cells, and
tables of numbers that have one number of cells in ever more columns. It takes about five minutes.
"""

import argparse
import shlex
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

import dbncli
from dbncli.sklearn import DBNClassifier, DBNTransformer
from processes import peer_command, run
from synthetic import write_csv
from tables import at_least, at_most, print_table

DBN = Path(sys.executable).with_name("dbn")
SMALL, LARGE, HUGE = 1000, 100_000, 1_000_000  # rows
WIDTHS, WIDE_CELLS = (25, 250, 2500), 5_000_000  # each is set beside 40 times as many columns
LAYERS, EPOCHS = "auto,128,64", 2  # so few, since training itself is timed elsewhere
TRAINING = f"--target target --layers {LAYERS} --epochs {EPOCHS}"
# Each feature's command, with {data} for the file or -, and {n} for a hundredth of its rows.
COMMANDS = {
    "pretrain": f"pretrain {{data}} {TRAINING} --restart -o {{out}}",
    "finetune": f"finetune model.npz {{data}} --epochs {EPOCHS} --restart -o {{out}}",
    "crossvalidate": f"crossvalidate {{data}} {TRAINING} --finetune-epochs {EPOCHS} --folds 2",
    "predict": "predict model.npz {data} --proba -o {out}",
    "transform": "transform model.npz {data} -o {out}",
    "score": "score model.npz {data} -o {out}",
    "impute": "impute model.npz {data} -o {out}",
    "evaluate": "evaluate model.npz {data}",
    "inspect": "inspect model.npz --data {data}",
    "sample": "sample model.npz -n {n} -o {out}",
    "export": "export model.npz -o model.onnx",
}

Work = Callable[[], object]
Row = Sequence[object]


def mixed_table(rows: int, seed: int) -> pa.Table:
    generator, columns, signal = np.random.default_rng(seed), {}, np.zeros(rows)
    for number in range(16):
        x = generator.normal(size=rows)
        signal += x * (number % 3 - 1) + (x > 1)
        if number % 3 == 2:
            levels = np.array([f"level_{level}" for level in range(number)])
            columns[f"kind{number}"] = levels[
                ((x + 3) / 6 * number).clip(0, number - 1).astype(int)
            ]
        elif number % 4 == 0:
            columns[f"count{number}"] = np.exp(2 + x).astype(int)
        else:
            empty = generator.random(rows) < 0.02 * (number % 2)
            columns[f"amount{number}"] = pa.array((50 + 20 * x).round(3), mask=empty)
    columns["target"] = np.where(signal + generator.normal(size=rows) > 2.5, "yes", "no")
    return pa.table(columns)


def write_mixed(path: Path, rows: int) -> Path:
    write_csv(path, mixed_table(rows, seed=rows))
    return path


def write_wide(path: Path, width: int, cells: int = WIDE_CELLS) -> Path:
    values = np.random.default_rng(width).normal(size=(cells // width, width)).round(3)
    texts = pa.array(values.ravel()).cast(pa.string())
    rows = pa.FixedSizeListArray.from_arrays(texts, width).cast(pa.list_(pa.string()))
    lines = zip(pc.binary_join(rows, ",").to_pylist(), values[:, 0] > 0, strict=True)
    with path.open("w") as file:
        file.write("".join(f"gene{number}," for number in range(width)) + "target\n")
        file.writelines(f"{line},{'yes' if positive else 'no'}\n" for line, positive in lines)
    return path


def dbn(folder: Path, line: str, piped: str | None = None) -> Work:
    """The command in this folder. With `piped`, that file and the results go through pipes."""
    command = f"{shlex.quote(str(DBN))} {line} -q"
    if piped:
        command = f"cat {piped} | {command} | cat > /dev/null"
    return partial(
        run, ["bash", "-o", "pipefail", "-c", f"cd {shlex.quote(str(folder))}; {command}"]
    )


def in_turns(works: Sequence[Work], repeats: int) -> list[float]:
    """The median seconds of each."""
    seconds: list[list[float]] = [[] for _ in works]
    for _ in range(repeats):
        for work, own in zip(works, seconds, strict=True):
            start = time.perf_counter()
            work()
            own.append(time.perf_counter() - start)
    return list(map(statistics.median, seconds))


def train_default_model(folder: Path) -> Path:
    """Write model.npz, and return the file that it was trained on."""
    if not (data := folder / "train.csv").exists():
        stack = dbncli.pretrain(write_mixed(data, 20_000), layers=LAYERS, target="target")
        dbncli.finetune(stack, data).save(folder / "model.npz")
    return data


def from_python(folder: Path, frame: pd.DataFrame) -> tuple[dict[str, Work], dict[str, Work]]:
    """Each feature through the API, and those that the estimators have."""
    model, inputs, labels = dbncli.load(folder / "model.npz"), frame.iloc[:, :-1], frame["target"]
    training = {"target": "target", "layers": LAYERS, "epochs": EPOCHS}
    api = {
        "pretrain": partial(dbncli.pretrain, frame, **training),
        "finetune": partial(dbncli.finetune, model, frame, epochs=EPOCHS),
        "crossvalidate": partial(
            dbncli.crossvalidate, frame, **training, finetune_epochs=EPOCHS, folds=2
        ),
        "predict": partial(model.predict_proba, frame),
        "transform": partial(model.transform, frame),
        "score": partial(model.score, frame),
        "impute": partial(model.impute, frame),
        "evaluate": partial(dbncli.evaluate, model, frame),
        "inspect": partial(model.summary, frame),
        "sample": partial(model.sample, len(frame) // 100),
        "export": partial(model.export, folder / "model.onnx"),
    }
    transformer = DBNTransformer(epochs=EPOCHS)
    classifier = DBNClassifier(epochs=EPOCHS, finetune_epochs=EPOCHS)
    return api, {
        "pretrain": partial(transformer.fit, inputs),
        "finetune": partial(classifier.fit, inputs, labels),
        "predict": partial(classifier.predict_proba, inputs),
        "transform": partial(transformer.transform, inputs),
        "evaluate": partial(classifier.score, inputs, labels),
    }


def features(folder: Path, repeats: int) -> None:
    train_default_model(folder)
    files = {rows: write_mixed(folder / f"{rows}.csv", rows) for rows in (SMALL, LARGE)}
    python = {rows: from_python(folder, pd.read_csv(path)) for rows, path in files.items()}

    def works(feature: str, rows: int) -> list[Work | None]:
        line, name = partial(COMMANDS[feature].format, n=rows // 100), files[rows].name
        output = "out.npz" if feature in ("pretrain", "finetune") else "out.csv"
        piped = (
            dbn(folder, line(data="-", out="-"), name) if "{data}" in COMMANDS[feature] else None
        )
        own = [each.get(feature) for each in python[rows]]
        return [dbn(folder, line(data=name, out=output)), piped, *own]

    def cell(pair: tuple[Work | None, Work | None]) -> str:
        if pair[0] is None or pair[1] is None:
            return "-"
        return " / ".join(f"{each:.3f}" for each in in_turns(pair, min(3, repeats)))

    print_table(
        f"Seconds for {SMALL:,} / {LARGE:,} rows",
        ["Feature", "Command", "Pipe", "Python API", "Estimator"],
        (
            [feature, *map(cell, zip(works(feature, SMALL), works(feature, LARGE), strict=True))]
            for feature in COMMANDS
        ),
    )
    print(f"\nTraining has {EPOCHS} epochs, and `sample` draws a hundredth as many rows. An")
    print(
        "estimator's `finetune` includes its pretraining, and its `evaluate` is only the accuracy."
    )


def many_rows(folder: Path, repeats: int) -> Iterator[Row]:
    data, trees = write_mixed(folder / "huge.csv", HUGE), folder / "trees.json"
    run(peer_command("lightgbm_table.py", "train", train_default_model(folder), trees))
    works = [
        dbn(folder, "predict model.npz huge.csv --proba -o out.csv"),
        partial(
            run, peer_command("lightgbm_table.py", "predict", data, trees, folder / "peer.csv")
        ),
        dbn(folder, "score model.npz huge.csv -o out.csv"),
    ]
    predict, peer, score = in_turns(works, repeats)
    yield compared(
        "A million rows, LightGBM's script / `predict --proba`", peer, predict, least=1.5
    )
    yield compared("A million rows, `score` of a stack / `predict --proba`", score, predict, most=2)


def one_row(folder: Path, repeats: int) -> Iterator[Row]:
    for path in write_mixed(folder / "a.csv", 500), write_wide(folder / "b.csv", 1000, 200_000):
        frame = pd.read_csv(path)
        labels = frame.pop("target")
        frame = frame.astype({name: "category" for name in frame if name.startswith("kind")})
        peer = lightgbm.LGBMClassifier(verbose=-1).fit(frame, labels)
        estimator = DBNClassifier(epochs=EPOCHS, finetune_epochs=EPOCHS).fit(frame, labels)
        calls = {
            "`predict`": estimator.model_.predict,
            "`score`": estimator.model_.score,
            "the estimator's `predict_proba`": estimator.predict_proba,
        }
        row = frame[:1].copy()
        for name, call in calls.items():
            works = [partial(call, row), partial(peer.predict_proba, row)]
            title = f"One row of {frame.shape[1]:,} columns, {name} / LightGBM's"
            yield compared(title, *in_turns(works, 40 * repeats), most=1)


def many_columns(folder: Path, repeats: int, widths: Sequence[int]) -> Iterator[Row]:
    lines = {
        "`pretrain --epochs 1`": "pretrain {0}.csv --target target --layers auto,64 --epochs 1 "
        "--restart -o {0}.npz",
        "`predict`": "predict {0}-tuned.npz {0}.csv -o out.csv",
    }
    for narrow in widths:
        pair = 40 * narrow, narrow
        for width in pair:
            path = write_wide(folder / f"{width}.csv", width)
            stack = dbncli.pretrain(path, layers="auto,64", target="target", epochs=1)
            dbncli.finetune(stack, path, epochs=1).save(folder / f"{width}-tuned.npz")
        for name, line in lines.items():
            seconds = in_turns([dbn(folder, line.format(width)) for width in pair], repeats)
            yield compared(f"{name}, {pair[0]:,} / {narrow:,} columns", *seconds, most=2.5)


def compared(title: str, first: float, second: float, least: float = 0, most: float = 0) -> Row:
    ratio = first / second
    verdict = at_least(ratio, least) if least else at_most(ratio, most)
    return [title, f"{first:.3g} / {second:.3g}", f"{ratio:.2f}", verdict]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["features", "many-rows", "one-row", "many-columns"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--widths", nargs="+", type=int, default=WIDTHS, help="the narrow ones")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore", dbncli.DataWarning)
    with tempfile.TemporaryDirectory() as name:
        folder, repeats = Path(name), options.repeats
        if "features" in options.only:
            features(folder, repeats)
        ratios = {
            "many-rows": many_rows(folder, repeats),
            "one-row": one_row(folder, repeats),
            "many-columns": many_columns(folder, repeats, options.widths),
        }
        if chosen := [rows for part, rows in ratios.items() if part in options.only]:
            rows = (row for each in chosen for row in each)
            print_table("Targets", ["Work", "Seconds", "Ratio", "Target"], rows)


if __name__ == "__main__":
    main()
