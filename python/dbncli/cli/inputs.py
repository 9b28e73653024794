"""Opening a command's model and data, as its options say."""

from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from typing import Any

import msgspec

from dbncli.cli.console import say
from dbncli.cli.options import check_one_standard_input
from dbncli.data import storage
from dbncli.data.dataset import Dataset
from dbncli.data.options import ReadOptions
from dbncli.data.preparation import FILE_STEM, Preparation, found_by, parse_window
from dbncli.data.read import read_blocks
from dbncli.data.rows import RowStore
from dbncli.encoding.category import UNSEEN, places_among
from dbncli.errors import InputError, RowError
from dbncli.files import split_selector
from dbncli.model import Model
from dbncli.model_file import holds_model, load_model
from dbncli.outputs import check_output, is_stream
from dbncli.result import Result
from dbncli.result_files import result_format, with_inputs, write_results
from dbncli.streaming import Accepted, accepted_blocks
from dbncli.tasks import Classes


def read_options(given: dict[str, Any], model: Model | None = None) -> ReadOptions:
    values = {field.name: given[field.name] for field in fields(ReadOptions) if field.name in given}
    if given["label_by_file"] and not given["label_pattern"]:
        values["label_pattern"] = FILE_STEM
    if values.get("spectrum") and not values.get("window"):
        raise InputError("--spectrum needs --window.")
    if model:
        remembered = model.encoding.preparation
        if "group" not in given and not remembered.windows:  # which never cross a group
            remembered = msgspec.structs.replace(remembered, group=None)
        layout = remembered.windows.recording if remembered.windows else model.encoding.layout
        values |= {
            "expected_names": tuple(layout.names or ()),
            "expected_mark": "," if layout.decimal_comma else ".",
            "remembered": remembered,
        }
        _check_windows(values.pop("window", None), values.pop("spectrum", False), remembered)
    return ReadOptions(**values)


def _check_windows(window: str | None, spectrum: bool, remembered: Preparation) -> None:
    """The options may be repeated, but not changed."""
    stored = remembered.windows
    if window and not (
        stored
        and parse_window(window) == (stored.length, stored.step)
        and spectrum <= stored.spectrum
    ):
        raise InputError(
            f"The model's encoding is fixed ({stored.describe() if stored else 'no windows'}): "
            "leave --window and --spectrum out."
        )


def open_model(model_path: str, data_paths: list[str], given: dict[str, Any]) -> Model:
    """For the commands that run a model on rows."""
    check_one_standard_input(model_path, *data_paths, given["labels"])
    if "output" in given:
        if result_format(given["output"]) != ".csv" and given.get("on_error") == "blank":
            raise InputError("--on-error blank writes empty rows, which only CSV can hold.")
        if result_format(given["output"]) == ".npy" and given.get("keep"):
            raise InputError("A .npy file has no room for --keep: write .csv, .parquet or .npz.")
        check_output(given["output"], [model_path, *data_paths, given["labels"]])
        if not is_stream(given["output"]) and holds_model(given["output"]):
            raise InputError(f"{given['output']} is a model: write the results to another file.")
    model = load_model(model_path)
    storage.set_budget(given["memory"])
    return model


def notes(given: dict[str, Any]) -> Callable[[str], None]:
    return (lambda message: None) if given["quiet"] else say


def stream_rows(
    model: Model, data_paths: list[str], given: dict[str, Any], **leniency: bool
) -> Iterator[Accepted | RowError]:
    skip = given.get("on_error") == "blank"
    live = "on_error" in given and is_stream(given["output"])
    reading = replace(read_options(given, model), live=live, skip_bad_rows=skip)
    if not _named_for_classes(data_paths, reading.remembered.label_pattern, model):
        unlabelled = msgspec.structs.replace(reading.remembered, label_pattern=None)
        reading = replace(reading, remembered=unlabelled)
    return accepted_blocks(model, read_blocks(data_paths, reading), notes(given), skip, **leniency)


def _named_for_classes(sources: list[str], pattern: str | None, model: Model) -> bool:
    """A model labelled by file takes a file's name for its class only if it knows such a class."""
    if not (pattern and isinstance(model.task, Classes)):
        return False
    try:
        names = [found_by(pattern, split_selector(source)[0], "") for source in sources]
    except InputError:
        return False
    return bool((places_among(names, list(map(str, model.task.classes))) != UNSEEN).any())


def answer_rows(
    blocks: Iterator[Accepted | RowError],
    answer: Callable[[Dataset, RowStore], Iterator[Result]],
    given: dict[str, Any],
) -> None:
    """Write a result for each row. A bad one gets an empty row, and a message even if quiet."""

    def results() -> Iterator[Result | None]:
        for block in blocks:
            if isinstance(block, RowError):
                say(f"Left blank: {block}")
                yield None
            else:
                yield from with_inputs(answer(*block), block[0])

    write_results(results(), given["output"], given["threads"])
