import click

from dbncli.cli import options
from dbncli.cli.settings import Messages
from dbncli.settings.requests import SampleRequest


@click.command("sample")
@options.model
@options.output(
    "A .csv, .npy, .npz, .parquet, .fasta or .png file.  [default: standard output]", default="-"
)
@options.declared(request=SampleRequest, messages=Messages)
def command(model_path: str, output: str, request: SampleRequest, messages: Messages) -> None:
    """Draw new rows from a model, in the data's own columns and units.

    \b
    Example:
      dbn sample model.npz -n 100 --mean -o digits.png
    """
    from dbncli.inference.sampling import write_samples
    from dbncli.model.file import load_model
    from dbncli.system.outputs import check_output

    check_output(output, [model_path])
    write_samples(load_model(model_path), request, output)
