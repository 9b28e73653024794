import contextlib
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

import click

from dbncli.architecture import Architecture
from dbncli.cli import options
from dbncli.cli.console import number, percent, show_json, table
from dbncli.errors import InputError
from dbncli.settings import (
    TRAINING_MEMORY,
    UP_DOWN_ONLY,
    EncodingSettings,
    FinetuneSettings,
    LayerSettings,
    RunSettings,
)

# Fine-tuning's settings that pretraining has too get a prefix.
_TUNING = {
    field.name: "finetune_" * (field.name in LayerSettings.__annotations__) + field.name
    for field in fields(FinetuneSettings)
    if field.name not in ("from_scratch", *UP_DOWN_ONLY)
}
_VERDICTS = {
    "helped": "pretraining helped, by more than the noise",
    "hurt": "pretraining did harm, by more than the noise",
    "within noise": "pretraining made no difference beyond the noise",
}


@click.command("crossvalidate")
@options.data
@click.option(
    "--layers",
    required=True,
    multiple=True,
    metavar="SIZES",
    help="As in pretrain; give it several times to compare.",
)
@click.option("--folds", type=click.IntRange(min=2), default=5, metavar="K", help="[default: 5]")
@click.option("--ordered", is_flag=True, help="Make contiguous folds, for rows in time order.")
@click.option("-o", "--output", metavar="FILE", help="Refit the best on all rows, and save it.")
@options.as_json
@options.training_data
@options.windows
@options.settings(RunSettings)
@options.threads
@options.memory(TRAINING_MEMORY)
@options.quiet
@options.settings(EncodingSettings)
@options.settings(LayerSettings, per_layer=True)
@options.settings(FinetuneSettings, renamed=_TUNING)
def command(data_paths: list[str], layers: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Measure the whole pipeline on held-out folds, beside no pretraining and a baseline.

    The options from --method to --sparsity-cost are pretraining's, and those after it
    fine-tuning's.

    \b
    Example:
      dbn crossvalidate visits.csv --target ill --group patient --layers auto,64 --layers auto,64,32
    """
    from dbncli.cli.inputs import limit_memory, notes
    from dbncli.cli.progress import counter
    from dbncli.cli.training import input_files
    from dbncli.data.reading.read import check_form
    from dbncli.model.file import model_bytes
    from dbncli.phrases import once_each
    from dbncli.selection.crossvalidation import CrossValidation, Pipeline
    from dbncli.system.outputs import Output, check_output
    from dbncli.system.overwriting import Kind
    from dbncli.training.reading import parse_validation, training_data
    from dbncli.training.run.loop import Observer
    from dbncli.training.splits.holdout import Holdout

    candidates, note = list(dict.fromkeys(map(Architecture.parse, layers))), notes(given)
    if not isinstance(holdout := parse_validation(given), Holdout) or given["output"] == "-":
        raise InputError("crossvalidate takes a fraction in --validation, and a file in -o.")
    if given["task"] in ("autoencode", "generate"):
        raise InputError("crossvalidate measures predictions: --task classify or regress.")
    pipeline = Pipeline(
        EncodingSettings(**EncodingSettings.among(given)),
        LayerSettings.among(given),
        FinetuneSettings(**{name: given[k] for name, k in _TUNING.items() if given[k] is not None}),
        replace(holdout, last=holdout.last or given["ordered"]),
        RunSettings(**RunSettings.among(given)),
    )
    files = input_files(data_paths, given)
    options.check_one_standard_input(*files)
    with contextlib.ExitStack() as stack:
        if path := given["output"]:
            check_output(path, files, kind=Kind.MODEL)
            output = stack.enter_context(Output(path, Kind.MODEL))
        limit_memory(given["memory"])
        data, _ = training_data(data_paths, given, None, once_each(note))
        check_form(data, given["transpose"], candidates[0].inputs)
        study = CrossValidation(data, candidates, pipeline, given["folds"], given["ordered"])
        note(f"{study.encoding.describe()}. {study.task.describe()}.")
        for message in study.notes:
            note(message)
        with counter("folds", len(candidates) * given["folds"], given["quiet"]) as done:
            report = study.run(given["threads"], done)
        if as_json:
            show_json(report)
        else:
            click.echo("\n\n".join(_sections(report)))
        if path:
            best, threads = Architecture.parse(report["best"]), given["threads"]
            model = study.pipeline.pretraining(data, best).run(threads, Observer())
            model = study.pipeline.finetuning(model, data).run(threads, Observer())
            with output.writing() as file:
                file.write(model_bytes(model))
            note(f"Wrote {path}: {best}, trained on all rows.")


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
