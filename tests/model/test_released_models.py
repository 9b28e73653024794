"""What a release wrote still opens, and gives what it gave then. record.py made the archives."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ARCHIVE = Path(__file__).with_name("format1.zip")
COMMANDS = json.loads(zipfile.ZipFile(ARCHIVE).read("commands.json"))
PROMISED_DIFFERENCE = 0.001


@pytest.fixture(scope="module")
def dbn(runner_in_new_folder):
    run = runner_in_new_folder()
    zipfile.ZipFile(ARCHIVE).extractall(run.folder)
    return run


@pytest.mark.parametrize("result", COMMANDS["results"])
def test_a_released_model_keeps_its_results(dbn, result):
    then = pd.read_csv(dbn.folder / result, keep_default_na=False)
    now = pd.read_csv(io.BytesIO(dbn(COMMANDS["results"][result]).stdout), keep_default_na=False)
    if "score" in then:  # only differences between scores mean anything
        now["score"] -= np.median(now["score"] - then["score"])
    pd.testing.assert_frame_equal(now, then, rtol=0, atol=PROMISED_DIFFERENCE, check_dtype=False)


def test_a_released_model_trains_on_and_exports(dbn):
    dbn("finetune table_stack.npz table.csv --target grade --epochs 1 -o again.npz")
    dbn("inspect again.npz --html again.html && dbn export table_classifier.npz -o again.onnx")
    assert dbn.json("evaluate table_classifier.npz table.csv")["seen_in_training"]
    assert b",FR,3," in dbn("sample table_regression.npz -n 1").stdout


def test_a_released_checkpoint_is_left_whole_and_its_version_named(dbn):
    dbn.refuses(COMMANDS["stopped"], "written by dbn 0.1.0")
