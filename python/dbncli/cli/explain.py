import click

from dbncli.cli import options
from dbncli.cli.settings import RowOutput
from dbncli.errors import InputError
from dbncli.settings.requests import ExplainRequest


@click.command("explain")
@options.model
@options.data
@options.declared(request=ExplainRequest, out=RowOutput)
def command(
    model_path: str, data_paths: list[str], request: ExplainRequest, out: RowOutput
) -> None:
    """Write each column's share in each row's prediction or score.

    \b
    Example:
      dbn explain classifier.npz test.csv --keep id -o shares.csv
    """
    from dbncli.cli.inputs import answer_rows, open_model, usable_rows
    from dbncli.inference.explanation import Explainer
    from dbncli.results.files import result_format, write_results
    from dbncli.system.machine import thread_count

    if request.summary and out.keep:
        raise InputError("--summary writes a row for each column, so it takes no --keep.")
    if request.summary and result_format(out.output) not in (".csv", ".parquet"):
        raise InputError("--summary writes names beside numbers: write .csv or .parquet.")
    model, threads = open_model(model_path, data_paths, request, out), thread_count(request.threads)
    explainer = Explainer(model, request.of, threads)
    if request.summary:
        rows = usable_rows(model, data_paths, request, out, **explainer.leniency)
        write_results([explainer.summary(rows)], out.output, threads)
    else:
        answer_rows(model, data_paths, request, out, explainer, **explainer.leniency)
