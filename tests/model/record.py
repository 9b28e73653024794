"""Has an installed release write a small model of each kind, with its inputs and its results.

    python tests/model/record.py tests/model/format1.zip

It uses the `dbn` command on PATH and nothing else of the project, so any release can run it.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io.wavfile
from PIL import Image

ROWS = 60
# For each model: the file that it is trained on, the options of `pretrain`, those of `finetune`
# (None if it is only pretrained), and the file that it is tried on if that is another.
MODELS = {
    "table_stack": ("table.csv", "--ignore price,rent,grade --layers auto,6", None),
    "table_classifier": ("table.csv", "--target grade --ignore price,rent --layers auto,6,4", ""),
    "table_regression": ("table.csv", "--target price,rent --layers auto,6", ""),
    "lenient_columns": ("lab.csv", "--numeric lead --categorical site --layers auto,4", None),
    "decimal_commas": ("commas.csv", "--target y --layers auto,4", "", "commas_later.csv"),
    "no_header": ("bare.csv", "--target 3 --layers auto,4", "", "bare_inputs.csv"),
    "typed_table": ("typed.parquet", "--target y --layers auto,4", ""),
    "images": ("pixels.npz", "--layers auto,8,4", ""),
    "gaussian_array": ("real.npy", "--layers auto,4", None),
    "word_counts": ("words.svm", "--layers auto,6", ""),
    "array_tried_on_libsvm": ("flags.npy", "--layers auto,4", None, "flags.svm"),
    "sequences": ("letters.fasta", "--layers auto,4", None),
    "joint_labels": ("pixels.npz", "--layers auto,8,6 --joint-labels", None),
    "up_down": ("pixels.npz", "--layers auto,8,6", "--task generate"),
    "autoencoder": ("real.npy", "--layers auto,6,2 --code linear", "--task autoencode"),
    "denoising": ("pixels.npz", "--layers auto,6 --method autoencoder", None),
    "convolution": ("pixels.npz", "--layers auto,conv2x3,pool2,4", ""),
    "deep_images": ("deep", "--layers auto,4", ""),
    "spectra": ("hum.wav buzz.wav", "--label-by-file --window 32 --spectrum --layers auto,4", ""),
    "signal_convolution": ("log.csv", "--target state --window 16:8 --layers auto,conv2x4", ""),
}
STOPPED_RUN = "pretrain real.npy --layers auto,4 --epochs 20000 -o stopped.npz"


def write_tables(rng):
    def words(*choices):
        return rng.choice(choices, ROWS)

    def numbers(decimals=2):
        return rng.normal(5, 2, ROWS).round(decimals)

    pd.DataFrame(
        {
            "id": [f"H{row:03}" for row in range(ROWS)],
            "area": rng.lognormal(4, 1.5, ROWS).round(1),
            "age": np.where(rng.random(ROWS) < 0.1, "NA", rng.integers(0, 90, ROWS).astype(str)),
            "region": words("EU", "EU", "AS", "AS", "NA"),
            "chord": words("CM7", "CM7", "Cm7", "G7"),
            "garden": words("no", "yes", "Yes"),
            "floors": words(1, 2),
            "postcode": words("01067", "04109", "10115", "80331"),
            "dose": np.where(rng.random(ROWS) < 0.1, -999, numbers()),
            "share": [f"{share}%" for share in rng.integers(5, 95, ROWS)],
            "country": "FR",
            "version": 3,
            "sold": [f"2024-{row % 12 + 1:02}-01" for row in range(ROWS)],
            "price": numbers(0) * 1000,
            "rent": numbers(),
            "grade": words("high", "low", "Low", "NA"),
        }
    ).to_csv("table.csv", index=False)
    lead = np.where(rng.random(ROWS) < 0.2, "ND", numbers().astype(str))
    pd.DataFrame({"lead": lead, "site": words(1, 2, 30), "iron": numbers()}).to_csv(
        "lab.csv", index=False
    )
    plain = pd.DataFrame({"a": numbers(), "b": numbers(), "y": words("p", "q")})
    plain.to_csv("commas.csv", sep=";", decimal=",", index=False)
    plain.to_csv("commas_later.csv", index=False)
    plain.to_csv("bare.csv", header=False, index=False)
    plain[["a", "b"]].to_csv("bare_inputs.csv", header=False, index=False)
    typed = plain.assign(code=words("7", "20", "300"), ok=words(True, False), key=numbers(0))
    typed.assign(place=words("NA", "EU", "AS")).set_index("key").to_parquet("typed.parquet")
    samples = 5 * ROWS
    pd.DataFrame(
        {
            "time": np.arange(samples) / 100,
            "left": rng.normal(size=samples).round(2),
            "right": rng.normal(size=samples).round(2),
            "state": np.repeat(["idle", "busy"], samples // 2),
        }
    ).to_csv("log.csv", index=False)


def write_libsvm(path, values, labels):
    lines = (
        " ".join([str(label), *(f"{i + 1}:{row[i]}" for i in np.flatnonzero(row))])
        for row, label in zip(values, labels, strict=True)
    )
    Path(path).write_text("\n".join(lines) + "\n")


def write_other_inputs(rng):
    labels = rng.integers(3, size=ROWS)
    ink = rng.random((ROWS, 8, 8)) < 0.3
    np.savez("pixels.npz", X=(ink * rng.integers(150, 256, ink.shape)).astype(np.uint8), y=labels)
    np.save("real.npy", rng.normal(size=(ROWS, 5)).astype(np.float32))
    write_libsvm("words.svm", rng.poisson(0.4, (ROWS, 20)), labels)
    np.save("flags.npy", flags := (rng.random((ROWS, 6)) < 0.5).astype(np.uint8))
    write_libsvm("flags.svm", flags, labels)
    sequences = ("".join(rng.choice(list("ACGT-"), 6)) for _ in range(ROWS))
    Path("letters.fasta").write_text("".join(f">s{i}\n{s}\n" for i, s in enumerate(sequences)))
    for name in ("hum", "buzz"):
        scipy.io.wavfile.write(f"{name}.wav", 8000, rng.integers(-9000, 9000, 640, np.int16))
        os.makedirs(f"deep/{name}")
        for number in range(6):
            Image.fromarray(rng.integers(2**16, size=(3, 3), dtype=np.uint16)).save(
                f"deep/{name}/{number}.png"
            )


def dbn(line):
    return subprocess.run(["dbn", *line.split(), "-q"], capture_output=True, text=True)


def record_model(name, training, pretraining, finetuning, later=None):
    """Returns the command that gives each result file."""
    dbn(f"pretrain {training} {pretraining} --epochs 30 -o {name}.npz").check_returncode()
    if finetuning is not None:
        line = f"finetune {name}.npz {training} {finetuning} --epochs 30 -o tuned.npz"
        dbn(line).check_returncode()
        os.replace("tuned.npz", f"{name}.npz")
    commands = {}
    for verb in ("predict --proba", "predict", "transform", "score"):
        line = f"{verb} {name}.npz {later or training}"
        if (done := dbn(line)).returncode == 0:  # not every model has each kind of result
            result = f"{name}.{verb.replace(' --', '_')}.csv"
            Path(result).write_text(done.stdout)
            commands[result] = line
    return commands


def record_checkpoint():
    run = subprocess.Popen(["dbn", *STOPPED_RUN.split(), "--checkpoint-every", "0", "-q"])
    while not os.path.exists("stopped.npz.ckpt"):
        time.sleep(0.001)
    run.send_signal(signal.SIGTERM)
    run.wait()


def main(output):
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        os.chdir(tempfile.mkdtemp())
        rng, results = np.random.default_rng(0), {}
        write_tables(rng)
        write_other_inputs(rng)
        for name, recipe in MODELS.items():
            results |= record_model(name, *recipe)
        record_checkpoint()
        archive.writestr("commands.json", json.dumps({"results": results, "stopped": STOPPED_RUN}))
        for path in sorted(Path().rglob("*")):
            archive.write(path)


if __name__ == "__main__":
    main(sys.argv[1])
