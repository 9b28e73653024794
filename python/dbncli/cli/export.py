import click

from dbncli.cli import options
from dbncli.cli.settings import Messages

_MANUAL = "docs/exports.md has the few lines that apply it"
_NOTES = {
    ".safetensors": "It loads into a torch.nn.Sequential that takes scaled rows. The scaling is "
    f"in its metadata; {_MANUAL}.",
    ".mat": f"Its `steps` take scaled rows. The scaling is in `units`; {_MANUAL}.",
}


@click.command("export")
@options.model
@options.output("A .onnx, .safetensors or .mat file; - for ONNX on standard output.", required=True)
@options.declared(messages=Messages)
def command(model_path: str, output: str, messages: Messages) -> None:
    """Write a model for other programs to run.

    ONNX takes raw rows. A .safetensors file (for PyTorch) and a .mat file (for MATLAB and Octave)
    hold the scaling beside the weights.

    \b
    Example:
      dbn export classifier.npz -o classifier.onnx
    """
    from dbncli.export.formats import as_exported, export_format, exported
    from dbncli.model.file import load_model
    from dbncli.system.outputs import check_output, open_output

    suffix = export_format(output)
    check_output(output, [model_path], text=False)
    model = load_model(model_path)
    content = exported(model, suffix)
    with open_output(output) as file:
        file.write(content)
    if suffix == ".onnx":
        from dbncli.export.onnx_encoding import describe_input

        messages.note(describe_input(as_exported(model).encoding))
    else:
        messages.note(_NOTES[suffix])
