import click

from dbncli.cli import options
from dbncli.cli.console import say
from dbncli.errors import InputError


@click.command("export")
@options.model
@click.option(
    "-o", "--output", required=True, metavar="FILE", help="A .onnx file; - for standard output."
)
@options.quiet
def command(model_path: str, output: str, quiet: bool) -> None:
    """Write a model for other programs to run.

    The export takes raw rows: the encoding is part of it.

    \b
    Example:
      dbn export classifier.npz -o classifier.onnx
    """
    from dbncli.export.onnx_encoding import describe_input
    from dbncli.export.onnx_model import to_onnx
    from dbncli.model_file import load_model
    from dbncli.outputs import check_output, open_output

    if output != "-" and not output.lower().endswith(".onnx"):
        raise InputError(f"Cannot write {output}: its name must end in .onnx.")
    check_output(output, [model_path], text=False)
    model = load_model(model_path)
    content = to_onnx(model)
    with open_output(output, durable=True) as file:
        file.write(content)
    if not quiet:
        say(describe_input(model.encoding))
