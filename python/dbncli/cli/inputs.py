"""What the commands that run a model on rows share: opening it, and writing its results."""

from collections.abc import Callable, Iterator

from dbncli.cli.console import say
from dbncli.cli.options import check_one_standard_input
from dbncli.cli.settings import Process, RowOutput
from dbncli.data.dataset import Dataset
from dbncli.data.options import ReadOptions
from dbncli.encoding.rows import RowStore
from dbncli.errors import InputError, RowError
from dbncli.inference.reading import rows_for
from dbncli.inference.streaming import Accepted
from dbncli.model.file import load_model
from dbncli.model.model import Model
from dbncli.results.files import result_format, with_inputs, write_results
from dbncli.results.result import Result
from dbncli.settings.requests import RowsRequest
from dbncli.system.machine import thread_count
from dbncli.system.outputs import check_output, is_stream


def paths_among(*values: object) -> list[str]:
    return [value for value in values if isinstance(value, str)]


def open_model(path: str, data_paths: list[str], request: RowsRequest, process: Process) -> Model:
    """Check the command's files, load its model, and apply --memory."""
    inputs = paths_among(path, *data_paths, request.reading.labels)
    check_one_standard_input(*inputs)
    if isinstance(process, RowOutput):
        if result_format(process.output) != ".csv" and process.on_error == "blank":
            raise InputError("--on-error blank writes empty rows, which only CSV can hold.")
        if result_format(process.output) == ".npy" and process.keep:
            raise InputError("A .npy file has no room for --keep: write .csv, .parquet or .npz.")
        check_output(process.output, inputs)
    model = load_model(path)
    process.limit_memory()
    return model


def answer_rows(
    model: Model,
    data_paths: list[str],
    request: RowsRequest,
    out: RowOutput,
    answer: Callable[[Dataset, RowStore], Iterator[Result]],
    **leniency: bool,
) -> None:
    """Write `answer`'s result for each row. Under --on-error blank, a bad row gets an empty
    result, and a message even with --quiet."""
    blocks = _blocks(model, data_paths, request, out, **leniency)
    labelled = result_format(out.output) == ".npz"

    def results() -> Iterator[Result | None]:
        for block in blocks:
            if isinstance(block, RowError):
                say(f"Left blank: {block}")
                yield None
            else:
                yield from with_inputs(answer(*block), block[0], labelled)

    write_results(results(), out.output, thread_count(request.threads))


def usable_rows(
    model: Model, data_paths: list[str], request: RowsRequest, out: RowOutput, **leniency: bool
) -> Iterator[Accepted]:
    """For a result that sums rows up. Under --on-error blank, a bad row only gets a message."""
    for block in _blocks(model, data_paths, request, out, **leniency):
        if isinstance(block, RowError):
            say(f"Left out: {block}")
        else:
            yield block


def _blocks(
    model: Model, data_paths: list[str], request: RowsRequest, out: RowOutput, **leniency: bool
) -> Iterator[Accepted | RowError]:
    reading = ReadOptions(
        **vars(request.reading),
        keep=out.keep,
        live=out.on_error is not None and is_stream(out.output),
        skip_bad_rows=out.on_error == "blank",
    )
    return rows_for(model, data_paths, reading, out.note, thread_count(request.threads), **leniency)
