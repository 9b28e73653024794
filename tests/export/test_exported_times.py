"""Times and shared categories in every format, run with the manual's code."""

import re
import shutil
import subprocess

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import dbncli
from helpers import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::dbncli.DataWarning")

MANUAL = (ROOT / "docs/exports.md").read_text(encoding="utf-8")
TOLERANCE = 1e-4  # of targets that vary by about 1; float32 rounds a thousand times more finely


def snippets(language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL))


def rows(count, days, with_text):
    """Times on both sides of 1970, with gaps, and a time of day that is at times midnight."""
    rng = np.random.default_rng(count)
    seconds = rng.integers(-days * 86400, days * 86400, count).astype(float)
    seconds[::7] = np.nan
    clock = 1800.0 * (np.arange(count) % 48)
    raw = pd.DataFrame({"when": seconds, "at": clock, "x": rng.normal(size=count)})
    if with_text:
        towns = [f"Town {i}" if i % 3 == 0 else "AB"[i % 2] for i in range(count)]
        raw["town"] = [*towns[:-2], "", "Oz"]
    stamps, times = (pd.to_datetime(each, unit="s") for each in (seconds, clock))
    y = np.nan_to_num(np.sin(seconds / 13751) + seconds / 4e7) + clock / 4e4 + raw.x
    return raw, raw.assign(when=stamps, at=times.time, y=y)


@pytest.fixture(scope="module", params=[False, True], ids=["numbers", "text"])
def case(request, tmp_path_factory):
    """A folder of exports, new rows as they take them, and what `predict` gives for those."""
    folder, (_, table) = tmp_path_factory.mktemp("times"), rows(400, 400, request.param)
    stack = dbncli.pretrain(table, target="y", layers="auto,8", missing="0", threads=1)
    model = dbncli.finetune(stack, table, members=2, epochs=30, threads=1)
    for name in ("model.onnx", "model.safetensors", "model.mat"):
        model.export(folder / name)
    stack.export(folder / "stack.onnx")
    raw, later = rows(60, 900, request.param)
    return folder, raw, model.predict(later), stack.transform(later)


def run_onnx(path, raw):
    session = onnxruntime.InferenceSession(path)
    types = {"tensor(string)": object, "tensor(float)": np.float32, "tensor(double)": float}
    feed = {
        each.name: (raw if each.name == "input" else raw[[each.name]]).to_numpy(types[each.type])
        for each in session.get_inputs()
    }
    return session.run(None, feed)[0]


def test_onnxruntime(case):
    folder, raw, predicted, _ = case
    np.testing.assert_allclose(run_onnx(folder / "model.onnx", raw)[:, 0], predicted, 0, TOLERANCE)


def test_a_stack_takes_no_times(case):
    folder, raw, _, features = case
    actual = run_onnx(folder / "stack.onnx", raw.drop(columns=["when", "at"]))
    np.testing.assert_allclose(actual, features, 0, TOLERANCE)


def test_pytorch(case):
    pytest.importorskip("torch")
    (folder, raw, predicted, _), manual = case, {}
    exec(snippets("python"), manual)
    net, m = manual["load"](str(folder / "model.safetensors"))
    x = manual["matrix"](m, raw)
    np.testing.assert_allclose(manual["predict"](net, m, x)[:, 0], predicted, 0, TOLERANCE)
    del m["cycles"]  # as a loader that does not know them would have it
    with pytest.raises(IndexError):
        manual["encode"](m, x)


def test_octave(case):
    if not shutil.which("octave-cli"):
        pytest.skip("Octave is not installed")
    folder, raw, predicted, _ = case
    cells = ";".join(",".join(map(repr, row)) for row in raw.to_numpy(object).tolist())
    script = f"""m = load('model.mat');
        printf('%.9g\\n', dbn_predict(m, dbn_matrix(m, {{{cells}}})));"""
    (folder / "check.m").write_text(f"1;\n{snippets('matlab')}\n{script}")
    out = subprocess.check_output(["octave-cli", "--norc", "check.m"], cwd=folder, timeout=120)
    np.testing.assert_allclose(np.array(out.split(), float), predicted, 0, TOLERANCE)
