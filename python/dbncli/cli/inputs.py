"""Opening a command's model and data, as its options say."""

from dataclasses import fields
from typing import Any

from dbncli.cli.console import say
from dbncli.cli.options import check_one_standard_input
from dbncli.data.dataset import Dataset
from dbncli.data.options import ReadOptions
from dbncli.data.read import read_dataset
from dbncli.data.rows import RowStore
from dbncli.files import check_output
from dbncli.model import Model
from dbncli.model_file import load_model
from dbncli.results import result_format


def read_options(given: dict[str, Any], model: Model | None = None) -> ReadOptions:
    values = {field.name: given[field.name] for field in fields(ReadOptions) if field.name in given}
    if model:
        layout = model.encoding.layout
        values |= {
            "expected_names": tuple(layout.names or ()),
            "comma_expected": layout.decimal_comma,
        }
    return ReadOptions(**values)


def open_inputs(
    model_path: str, data_path: str, given: dict[str, Any], **leniency: bool
) -> tuple[Model, Dataset, RowStore]:
    """For the commands that run a model on rows."""
    check_one_standard_input(model_path, data_path, given["labels"])
    if "output" in given:
        result_format(given["output"])
        check_output(given["output"], [model_path, data_path, given["labels"]])
    model = load_model(model_path)
    data, rows = model.accept(read_dataset(data_path, read_options(given, model)), **leniency)
    for note in () if given["quiet"] else rows.notes:
        say(note)
    return model, data, rows
