import contextlib
from collections.abc import Iterator
from typing import Any

import click

from dbncli.cli import options
from dbncli.cli.console import number, percent, show_json, table
from dbncli.cli.settings import TrainingProcess
from dbncli.errors import InputError
from dbncli.settings.metrics import METRICS, PROBABILITY_METRICS, Metric
from dbncli.settings.requests import CrossValidationRequest

_VERDICTS = {
    "helped": "pretraining helped, by more than the noise",
    "hurt": "pretraining did harm, by more than the noise",
    "within noise": "pretraining made no difference beyond the noise",
}


@click.command("crossvalidate")
@options.data
@options.output("Refit the best on all rows, and save it.")
@options.as_json
@options.declared(request=CrossValidationRequest, process=TrainingProcess)
def command(
    data_paths: list[str],
    output: str | None,
    as_json: bool,
    request: CrossValidationRequest,
    process: TrainingProcess,
) -> None:
    """Measure the whole pipeline on held-out folds, beside no pretraining and a baseline.

    The options from --method to --sparsity-cost are pretraining's, and those from --task to
    --label-smoothing are fine-tuning's.

    \b
    Example:
      dbn crossvalidate visits.csv --target ill --group patient --layers auto,64 --layers auto,64,32
    """
    from dbncli.cli.progress import counter
    from dbncli.cli.training import input_files
    from dbncli.model.file import model_bytes
    from dbncli.selection.crossvalidation import CrossValidation
    from dbncli.system.outputs import Output, check_output
    from dbncli.system.overwriting import Kind

    if output == "-":
        raise InputError("crossvalidate prints its figures, and so takes a file in -o.")
    files = input_files(data_paths, request)
    options.check_one_standard_input(*files)
    with contextlib.ExitStack() as stack:
        if output:
            check_output(output, files, kind=Kind.MODEL)
            model_file = stack.enter_context(Output(output, Kind.MODEL))
        process.limit_memory()
        study = CrossValidation(data_paths, request, process.note)
        for message in [study.describe(), *study.notes]:
            process.note(message)
        with counter("folds", len(study.candidates) * request.folds, process.quiet) as done:
            report = study.run(done)
        if as_json:
            show_json(report)
        else:
            click.echo("\n\n".join(_sections(report)))
        if output:
            model = study.refit(report["best"])
            with model_file.writing() as file:
                file.write(model_bytes(model))
            process.note(f"Wrote {output}: {report['best']}, trained on all rows.")


def _sections(report: dict[str, Any]) -> Iterator[str]:
    criterion = report["chosen_by"]
    for name in dict.fromkeys([report["metric"], criterion]):
        yield from _scores(report, name)
    metric = METRICS[criterion]
    results = {each["layers"]: each.get(criterion, each) for each in report["results"]}
    yield "\n".join(
        f"{layers}: {_VERDICTS[each['pretraining']]} (a gain in {metric.title} of "
        f"{_shown(metric, each['gain'])}, against {_shown(metric, each['noise'])})."
        for layers, each in results.items()
    )
    baseline = report["baseline"].get(criterion, report["baseline"])
    if metric.merit(results[report["best"]]["mean"]) <= metric.merit(baseline["mean"]):
        yield f"No pretrained model beats the baseline's {metric.title}."
    elif len(results) > 1:
        yield (
            f"The best is {report['best']}, by {metric.title}. "
            "Being chosen on these folds flatters it a little."
        )


def _scores(report: dict[str, Any], name: str) -> Iterator[str]:
    """A heading and a table for one metric."""
    metric = METRICS[name]

    def spread(scores: dict[str, Any]) -> str:
        return f"{_shown(metric, scores['mean'])} \u00b1 {_shown(metric, scores['std'])}"

    baseline = report["baseline"].get(name, report["baseline"])
    folds = zip(report["fold_rows"], baseline["folds"], strict=True)
    scored = [rows for rows, score in folds if score is not None]
    yield (
        f"{metric.title[0].upper()}{metric.title[1:]} on {len(scored)} held-out folds, "
        f"of {sum(scored):,} labelled rows in all: mean \u00b1 deviation."
    )
    lines = [["layers", "pretrained", "from scratch"]]
    for result in report["results"]:
        scores = result.get(name, result)
        lines.append([result["layers"], spread(scores), spread(scores["from_scratch"])])
    answer = "constant probabilities" if name in PROBABILITY_METRICS else "commonest class"
    answer = "mean" if metric.task == "regress" else answer
    yield table([*lines, [f"baseline: {answer}", spread(baseline), ""]])


def _shown(metric: Metric, value: float | None) -> str:
    if metric.unit == "share":
        return percent(value)
    return number(value if value is None or metric.unit == "target" else round(value, 4))
