"""`pretrain --dry-run`: printing what training would do."""

import click

from dbncli.cli import options
from dbncli.cli.console import number, printable, table
from dbncli.cli.settings import Process
from dbncli.cli.training import input_files
from dbncli.model.file import load_model
from dbncli.settings.requests import PretrainRequest
from dbncli.training.jobs import dry_run


def show_dry_run(
    request: PretrainRequest, process: Process, data_paths: list[str], model_path: str | None
) -> None:
    options.check_one_standard_input(model_path, *input_files(data_paths, request))
    process.limit_memory()
    plan = dry_run(request, None if model_path is None else load_model(model_path), data_paths)
    columns = [
        [
            each.name,
            each.read_as,
            "" if each.missing_cells is None else each.missing_cells,
            each.detail,
        ]
        for each in plan.columns
    ]
    settings = [
        [name.replace("_", "-"), ",".join(map(number, value)) if isinstance(value, list) else value]
        for name, value in plan.settings.items()
    ]
    sections = [
        "\n".join(map(printable, plan.reading)),
        table([["column", "read as", "missing", "values"], *columns], left=4) if columns else "",
        "\n".join(map(printable, plan.notes)),
        table(settings, left=2) if settings else "Give --layers to see the settings too.",
    ]
    click.echo("\n\n".join(filter(None, sections)))
