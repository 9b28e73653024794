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
