from collections.abc import Iterator
from typing import Any

import click

from dbncli.cli import options
from dbncli.cli.console import number, percent, printable, say, show_json, table

_LARGEST_SHOWN_CONFUSION = 30


@click.command("evaluate")
@options.model
@options.data
@options.labels
@options.as_json
@options.threads
@options.quiet
def command(
    model_path: str, data_path: str, labels: str | None, as_json: bool, threads: int, quiet: bool
) -> None:
    """Measure a model on some data, beside trivial baselines.

    \b
    Example:
      dbn evaluate classifier.npz test.npz --json
    """
    from dbncli.data.read import read_dataset
    from dbncli.evaluation import evaluate
    from dbncli.model_file import load_model

    options.check_one_standard_input(model_path, data_path, labels)
    data = read_dataset(data_path, labels)
    model = load_model(model_path)
    if model.network and data.labels is None and not quiet:
        say(f"{data.name} has no labels, so predictions are not judged. See --labels.")
    report = evaluate(model, data, threads)
    if as_json:
        show_json(report)
    else:
        click.echo("\n\n".join(_sections(report)))


def _sections(report: dict[str, Any]) -> Iterator[str]:
    seen = ": the model was trained on this data, so these figures flatter it"
    yield f"{report['rows']:,} rows{seen if report['seen_in_training'] else ''}."
    lines = [["", "model", "baseline"]]
    if "accuracy" in report:
        lines += [
            ["accuracy", percent(report["accuracy"]), percent(report["baseline_accuracy"])],
            ["error rate", percent(report["error_rate"]), percent(1 - report["baseline_accuracy"])],
            ["balanced accuracy", percent(report["balanced_accuracy"]), ""],
        ]
    lines += [
        ["reconstruction cross-entropy", number(report["reconstruction_cross_entropy"]), ""],
        [
            "reconstruction squared error",
            number(report["reconstruction_squared_error"]),
            number(report["baseline_squared_error"]),
        ],
    ]
    yield table(lines)
    if "accuracy" in report:
        yield from _class_sections(report)


def _class_sections(report: dict[str, Any]) -> Iterator[str]:
    yield table(
        [["class", "precision", "recall", "support"]]
        + [
            [name, percent(each["precision"]), percent(each["recall"]), each["support"]]
            for name, each in report["per_class"].items()
        ]
    )
    names, counts = report["confusion"]["labels"], report["confusion"]["counts"]
    if len(names) <= _LARGEST_SHOWN_CONFUSION:
        rows = ([name, *row] for name, row in zip(names, counts, strict=True))
        yield table([["true \\ predicted", *names], *rows])
    if unseen := report["unseen_labels"]:
        listing = printable(", ".join(map(str, unseen)))
        yield f"Labels not seen in training, counted as errors: {listing}."
