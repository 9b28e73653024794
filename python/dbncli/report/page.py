"""Putting the report together as one HTML page, which needs nothing outside itself."""

import base64
import hashlib
import os
from importlib import resources

import jinja2

from dbncli import __version__
from dbncli.model.model import Model
from dbncli.model.tasks import Classes, Quantities
from dbncli.report import graph, responses, rows, training
from dbncli.report.charts import Charts, drawing
from dbncli.report.diagnosis import diagnose
from dbncli.report.exhibits import Exhibit, cell
from dbncli.report.trial import Trial
from dbncli.system.outputs import Output

_Groups = list[tuple[str, list[Exhibit]]]  # each under a heading, or ""


def render_page(
    model: Model, name: str, trial: Trial | None = None, data_name: str = "data", threads: int = 1
) -> str:
    with drawing() as charts:
        levels = graph.levels(model, charts)
        sections = {
            "Data": _on_data(model, trial, charts, threads) if trial else [],
            "Learning": training.learning_curves(model, charts),
            "Samples": [("", rows.samples(model, charts, threads))],
            "Settings": [("", training.settings(model))],
        }
    script = _text_of("page.js")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(_text_of("page.html")).render(
        name=name,
        kind=_kind(model),
        inputs=cell(model.encoding.describe(), 500),
        left_out=cell(model.encoding.describe_left_out() or "", 1000),
        facts=_facts(model),
        diagnoses=diagnose(model, trial),
        last_run=model.records[-1] if model.records else None,
        levels=levels,
        sections=sections,
        excerpt=trial and trial.excerpt,
        data_name=cell(data_name, 200),
        version=__version__,
        style=_text_of("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _text_of(name: str) -> str:
    return resources.files("dbncli.report").joinpath(name).read_text("utf-8")


def _on_data(model: Model, trial: Trial, charts: Charts, threads: int) -> _Groups:
    overview = [
        *responses.predictions(model, trial, charts),
        responses.feature_map(model, trial, charts),
    ]
    return [
        ("", overview),
        ("", rows.reconstructions(model, trial.excerpt.rows, charts, threads)),
        ("", [responses.activity_table(trial)]),
        *responses.activity(model, trial, charts),
    ]


def _kind(model: Model) -> str:
    if model.finetuning:
        kinds: dict[type, str] = {Classes: "Classifier", Quantities: "Regression"}
        return kinds.get(type(model.task), "Deep autoencoder")
    if any(layer.spec.autoencoder for layer in model.stack):
        return "Stack with denoising autoencoders"
    kind = "Deep belief network" if len(model.stack) > 1 else "Restricted Boltzmann machine"
    return kind + " with labels" * bool(model.labels) + ", tuned by up-down" * bool(model.up_down)


def _facts(model: Model) -> dict[str, str]:
    sizes = [f"{size:,}" for size in model.sizes]
    if len(sizes) > 6:
        sizes = [*sizes[:2], f"({len(sizes) - 3} more)", sizes[-1]]
    if model.finetuning:
        parameters = sum(
            each.weight.size + each.bias.size
            for member in model.predictor.members
            for each in member
        )
    else:
        parameters = sum(
            e.weight.size + e.visible_bias.size + e.hidden_bias.size for e in model.stack
        )
    facts = {"Layers": " \u2013 ".join(sizes), "Parameters": f"{parameters:,}"}
    if (members := len(model.predictor.members)) > 1:
        facts["Ensemble"] = f"{members} networks"
    for record in model.records[-1:]:
        facts |= {"Training rows": f"{record.rows:,}", "Held out": f"{record.validation_rows:,}"}
    return facts


def write_page(
    path: str, model: Model, trial: Trial | None, names: list[str], threads: int
) -> None:
    """Write the HTML report. `names` are the model's path and then the data's. A page gets passed
    around, so it shows them without their folders."""
    name, *data = ("standard input" if each == "-" else os.path.basename(each) for each in names)
    with Output(path) as output:
        page = render_page(model, name, trial, ", ".join(data), threads)
        with output.writing() as file:
            file.write(page.encode())
