import sys
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from dbncli.cli import options
from dbncli.cli.console import number, printable, show_json, table
from dbncli.cli.settings import Process
from dbncli.errors import InputError
from dbncli.settings.requests import RowsRequest

if TYPE_CHECKING:
    from dbncli.model.model import Model

_STATISTICS = ("mean", "std", "min", "max")
_WRAPPING: dict[str, Any] = {"width": 100, "subsequent_indent": "  ", "break_on_hyphens": False}


@click.command("inspect")
@click.argument("paths", metavar="MODEL...", nargs=-1, required=True, callback=options.expanded)
@click.option("--html", metavar="FILE", help="Write a page with pictures; - for standard output.")
@click.option(
    "--data",
    "data_paths",
    metavar="FILE",
    multiple=True,
    callback=options.expanded,
    help="Rows to try the model on; may be repeated.",
)
@options.as_json
@options.declared(request=RowsRequest, process=Process)
def command(
    paths: list[str],
    html: str | None,
    data_paths: list[str],
    as_json: bool,
    request: RowsRequest,
    process: Process,
) -> None:
    """Show models' architectures, settings, histories and weights, and what looks wrong.

    With --json each model gets one line. A file that cannot be read does not stop the others.

    \b
    Example:
      dbn inspect model.npz
      dbn inspect model.npz --data test.npz --html report.html
      dbn inspect --json sweep/*.npz
    """
    from dbncli.cli.inputs import open_model
    from dbncli.report.summary import summarise
    from dbncli.report.trial import trial_on
    from dbncli.system.machine import thread_count
    from dbncli.system.outputs import is_stream

    _check(paths, html, data_paths, as_json, request)
    failures = []
    for path in paths:
        try:
            model = open_model(path, data_paths, request, process)
            trial = trial_on(model, data_paths, request, process.note)
        except InputError as error:
            failures.append(str(error))
            continue
        if html is not None:
            from dbncli.report.page import write_page  # whose libraries are slow to import

            names = [printable(each) for each in [path, *data_paths]]
            write_page(html, model, trial, names, thread_count(request.threads))
            if not is_stream(html):
                process.note(f"Wrote {html}.")
        if as_json:
            show_json({"model": printable(path)} | summarise(model, trial))
        elif html is None:
            title = f"== {printable(path)}\n" * (len(paths) > 1)
            click.echo(title + _text(model, summarise(model, trial)))
    if failures:
        raise InputError(" ".join(failures))


def _check(
    paths: list[str], html: str | None, data_paths: list[str], as_json: bool, request: RowsRequest
) -> None:
    from dbncli.cli.inputs import paths_among
    from dbncli.system.outputs import check_output

    inputs = paths_among(*paths, *data_paths, request.reading.labels)
    options.check_one_standard_input(*inputs)
    if len(paths) > 1 and (html is not None or data_paths):
        raise InputError(f"--html and --data take one model, not {len(paths):,}.")
    if not data_paths and (request.reading.target or request.reading.labels):
        raise InputError("--target and --labels do nothing without --data.")
    if html == "-" and as_json:
        raise InputError("--json takes standard output: give --html a file.")
    if html is not None:
        check_output(html, inputs)


def _text(model: "Model", summary: dict[str, Any]) -> str:
    from dbncli.report.diagram import diagram

    layers = " - ".join(map(str, summary["layers"]))
    sections = [f"Layers: {layers}\nInput: {printable(model.encoding.describe())}"]
    if left_out := model.encoding.describe_left_out():
        sections[0] += "\n" + printable(left_out)
    unicode = (getattr(sys.stdout, "encoding", None) or "").lower().startswith("utf")
    sections.append("\n".join(map(printable, diagram(model, unicode))))
    sections.append(_parameters("layer", summary["stack"]))
    if pretraining := summary["pretraining"]:
        for index, run in enumerate([*pretraining.get("earlier", []), pretraining]):
            sections += _run("Continued" if index else "Pretrained", run)
    if classes := summary["joint_labels"]:
        sections.append("Labels in the top RBM: " + printable(", ".join(map(str, classes))))
    if summary["up_down"]:
        sections += _run("Tuned by up-down", summary["up_down"])
    if finetuning := summary["finetuning"]:
        sections += _run("Fine-tuned", finetuning)
        for title, key in (("Classes", "classes"), ("Targets", "names")):
            if key in finetuning:
                sections.append(f"{title}: " + printable(", ".join(map(str, finetuning[key]))))
        if (members := finetuning["members"]) > 1:
            sections.append(f"An ensemble of {members} networks, of which this is the first:")
        sections.append(_parameters("network", finetuning["network"]))
    if data := summary["data"]:
        rows = ([number, *each.values()] for number, each in enumerate(data["layers"], 1))
        activity = table([["layer", "mean activity", "dead", "saturated"], *rows])
        sections.append(f"On {data['sampled_rows']:,} of {data['rows']:,} rows:\n{activity}")
    sections += [
        textwrap.fill(f"{each['title']}. {each['evidence']} {each['advice']}", **_WRAPPING)
        for each in summary["diagnoses"]
    ] or ["Nothing looks wrong."]
    return "\n\n".join(sections)


def _parameters(prefix: str, layers: list[dict[str, Any]]) -> str:
    rows = [
        [
            f"{prefix}{index}.{part}",
            " x ".join(map(str, each["shape"])),
            *map(each.get, _STATISTICS),
        ]
        for index, layer in enumerate(layers)
        for part, each in layer.items()
    ]
    return table([["array", "shape", *_STATISTICS], *rows])


def _run(title: str, run: dict[str, Any]) -> Iterator[str]:
    settings = table(
        [name.replace("_", "-"), ",".join(map(number, value)) if isinstance(value, list) else value]
        for name, value in run["settings"].items()
    )
    yield f"{title} on {run['rows']:,} rows, with {run['validation_rows']:,} held out:\n{settings}"
    # The first, the best and the last epoch of each stage; --json has the rest.
    stages: dict[int | None, list[dict[str, Any]]] = {}
    for entry in run["history"]:
        stages.setdefault(entry.get("layer"), []).append(entry)
    shown = [
        entry
        for stage in stages.values()
        for entry in stage
        if entry in (stage[0], stage[-1]) or entry.get("epoch") == run.get("best_epoch")
    ]
    if shown and shown[0]:
        names = dict.fromkeys(name for entry in shown for name in entry)
        yield table(
            [name.replace("_", " "), *(entry.get(name) for entry in shown)] for name in names
        )
    if run["best_epoch"] is not None:
        yield f"The weights are those of epoch {run['best_epoch']}."
