"""What the commands that write a result for each row share."""

from dbncli.cli.options import check_one_standard_input
from dbncli.data.dataset import Dataset
from dbncli.data.read import read_dataset
from dbncli.files import check_output
from dbncli.model import Model
from dbncli.model_file import load_model
from dbncli.results import result_format


def open_row_command(
    model_path: str, data_path: str, labels: str | None, output: str
) -> tuple[Model, Dataset]:
    check_one_standard_input(model_path, data_path, labels)
    result_format(output)
    check_output(output, [model_path, data_path, labels])
    return load_model(model_path), read_dataset(data_path, labels)
