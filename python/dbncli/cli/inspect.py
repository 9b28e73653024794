from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from dbncli.cli import options
from dbncli.cli.console import number, printable, show_json, table
from dbncli.errors import InputError

if TYPE_CHECKING:
    from dbncli.model import Model

_STATISTICS = ("mean", "std", "min", "max")


@click.command("inspect")
@click.argument("paths", metavar="MODEL...", nargs=-1, required=True, callback=options.expanded)
@options.as_json
def command(paths: list[str], as_json: bool) -> None:
    """Show models' architectures, settings, histories and weights.

    With --json each model gets one line. A file that cannot be read does not stop the others.

    \b
    Example:
      dbn inspect model.npz
      dbn inspect --json sweep/*.npz
    """
    from dbncli.model_file import load_model
    from dbncli.summary import summarise

    options.check_one_standard_input(*paths)
    failures = []
    for path in paths:
        try:
            model = load_model(path)
        except InputError as error:
            failures.append(str(error))
            continue
        if as_json:
            show_json({"model": printable(path)} | summarise(model))
        else:
            title = f"== {printable(path)}\n" * (len(paths) > 1)
            click.echo(title + _text(model, summarise(model)))
    if failures:
        raise InputError(" ".join(failures))


def _text(model: "Model", summary: dict[str, Any]) -> str:
    layers = " - ".join(map(str, summary["layers"]))
    sections = [f"Layers: {layers}\nInput: {printable(model.encoding.describe())}"]
    if left_out := model.encoding.describe_left_out():
        sections[0] += "\n" + printable(left_out)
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
        sections.append(_parameters("network", finetuning["network"]))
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
