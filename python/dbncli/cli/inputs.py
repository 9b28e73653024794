"""Opening a command's model and data, as its options say."""

from collections.abc import Callable, Iterator
from typing import Any

from dbncli.cli.console import say
from dbncli.cli.options import check_one_standard_input
from dbncli.data.dataset import Dataset
from dbncli.encoding.rows import RowStore
from dbncli.errors import InputError, RowError
from dbncli.inference.reading import rows_for
from dbncli.inference.streaming import Accepted
from dbncli.model.file import load_model
from dbncli.model.model import Model
from dbncli.results.files import result_format, with_inputs, write_results
from dbncli.results.result import Result
from dbncli.system import storage
from dbncli.system.native import core
from dbncli.system.outputs import check_output, is_stream


def open_model(model_path: str, data_paths: list[str], given: dict[str, Any]) -> Model:
    """For the commands that run a model on rows."""
    check_one_standard_input(model_path, *data_paths, given["labels"])
    if "output" in given:
        if result_format(given["output"]) != ".csv" and given.get("on_error") == "blank":
            raise InputError("--on-error blank writes empty rows, which only CSV can hold.")
        if result_format(given["output"]) == ".npy" and given.get("keep"):
            raise InputError("A .npy file has no room for --keep: write .csv, .parquet or .npz.")
        check_output(given["output"], [model_path, *data_paths, given["labels"]])
    model = load_model(model_path)
    limit_memory(given["memory"])
    return model


def limit_memory(size: int) -> None:
    """Beyond this, an array is mapped from its file. Were that file cut, reading it would end the
    process with SIGBUS and no word of the cause."""
    storage.set_budget(size)
    core.exit_on_bus_error(
        "Error: An input changed while it was being read. Run the command again.\n"
    )


def notes(given: dict[str, Any]) -> Callable[[str], None]:
    return (lambda message: None) if given["quiet"] else say


def stream_rows(
    model: Model, data_paths: list[str], given: dict[str, Any], **leniency: bool
) -> Iterator[Accepted | RowError]:
    live = "on_error" in given and is_stream(given["output"])
    return rows_for(model, data_paths, given, notes(given), live, **leniency)


def answer_rows(
    blocks: Iterator[Accepted | RowError],
    answer: Callable[[Dataset, RowStore], Iterator[Result]],
    given: dict[str, Any],
) -> None:
    """Write a result for each row. A bad one gets an empty row, and a message even if quiet."""

    labelled = result_format(given["output"]) == ".npz"

    def results() -> Iterator[Result | None]:
        for block in blocks:
            if isinstance(block, RowError):
                say(f"Left blank: {block}")
                yield None
            else:
                yield from with_inputs(answer(*block), block[0], labelled)

    write_results(results(), given["output"], given["threads"])
