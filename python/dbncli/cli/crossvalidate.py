import contextlib
from collections.abc import Iterator
from typing import Any

import click

from dbncli.cli import options
from dbncli.cli.console import number, percent, show_json, table
from dbncli.cli.settings import TrainingProcess
from dbncli.errors import InputError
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
    accuracy, results = report["metric"] == "accuracy", report["results"]
    shown = (
        percent if accuracy else lambda value: number(value if value is None else round(value, 3))
    )

    def spread(scores: dict[str, Any]) -> str:
        return f"{shown(scores['mean'])} \u00b1 {shown(scores['std'])}"

    scored = [
        n for n, s in zip(report["fold_rows"], results[0]["folds"], strict=True) if s is not None
    ]
    yield (
        f"{'Accuracy' if accuracy else 'R²'} on {len(scored)} held-out folds, "
        f"of {sum(scored):,} labelled rows in all: mean \u00b1 deviation."
    )
    rows = [[each["layers"], spread(each), spread(each["from_scratch"])] for each in results]
    baseline = ["commonest class" if accuracy else "mean", spread(report["baseline"]), ""]
    yield table(
        [
            ["layers", "pretrained", "from scratch"],
            *rows,
            [f"baseline: {baseline[0]}", *baseline[1:]],
        ]
    )
    yield "\n".join(
        f"{each['layers']}: {_VERDICTS[each['pretraining']]} "
        f"({'+' * (each['gain'] >= 0)}{shown(each['gain'])}, against {shown(each['noise'])})."
        for each in results
    )
    best = next(each for each in results if each["layers"] == report["best"])
    if best["mean"] <= report["baseline"]["mean"]:
        yield "No pretrained model beats the baseline."
    elif len(results) > 1:
        yield f"The best is {report['best']}. Being chosen on these folds flatters it a little."
