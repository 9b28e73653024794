"""Cross-validation of rows that have times."""

import numpy as np
import pandas as pd
import pytest

from dbncli.selection.crossvalidation import CrossValidation
from dbncli.settings.reading import InMemory
from dbncli.settings.requests import CrossValidationRequest

RNG, COUNT = np.random.default_rng(0), 480
WHEN = pd.Series(pd.date_range("2024-03-01", periods=COUNT, freq="h"))
DAYS, NOISE = np.arange(COUNT) // 24, RNG.normal(size=COUNT)


def study(columns, **options):
    quick = {"layers": "auto,8", "epochs": 1, "finetune_epochs": 1, "threads": 1}
    request = CrossValidationRequest.from_options({"target": "y"} | quick | options)
    table = pd.DataFrame(columns | {"x": RNG.normal(size=COUNT)})
    return CrossValidation([InMemory(table)], request, print)


def note_of(columns, **options):
    return "".join(note for note in study(columns, **options).notes if "Time alone" in note)


def test_faults_that_were_recorded_on_days_of_their_own_are_named():
    columns = {"when": WHEN, "y": np.array(["fine", "worn", "cracked"])[DAYS % 3]}
    assert "nearest in when" in note_of(columns) and "--ordered" in note_of(columns)
    assert not note_of(columns, ordered=True)


def test_a_date_and_its_time_are_judged_together():
    wandering = np.convolve(NOISE, np.hanning(9), "same")
    columns = {"day": WHEN.dt.date, "at": WHEN.dt.time, "y": wandering}
    assert "nearest in day and at" in note_of(columns)


def test_a_time_of_day_that_predicts_is_no_reason_for_other_folds():
    note = note_of({"at": WHEN.dt.time, "y": WHEN.dt.hour + NOISE})
    assert "nearest in at" in note and "--ordered" not in note


@pytest.mark.parametrize("labels", [NOISE, NOISE > 2, np.where(NOISE > 1, np.nan, NOISE)])
def test_labels_that_owe_nothing_to_time_get_no_note(labels):
    assert not note_of({"when": WHEN, "y": labels})


def test_a_file_that_is_sorted_by_its_label_gets_none_either():
    assert not note_of({"when": RNG.permutation(WHEN.dt.date), "y": np.sort(NOISE)})


def test_folds_take_the_order_of_day_and_month_from_all_the_rows():
    """Only the second fold has a day beyond the twelfth."""
    columns = {"when": WHEN.dt.strftime("%d/%m/%Y %H:%M"), "y": NOISE}
    assert len(study(columns, ordered=True, folds=2).run()["results"][0]["folds"]) == 2
