from collections.abc import Iterator
from typing import Any

import click

from dbncli.cli import options
from dbncli.cli.console import number, percent, show_json, table
from dbncli.cli.settings import Process
from dbncli.settings.metrics import INTERVAL_LEVEL, METRICS, PROBABILITY_METRICS
from dbncli.settings.requests import EvaluateRequest

_LARGEST_SHOWN_CONFUSION = 30


@click.command("evaluate")
@options.model
@options.data
@options.declared(request=EvaluateRequest, process=Process)
@options.as_json
def command(
    model_path: str,
    data_paths: list[str],
    request: EvaluateRequest,
    process: Process,
    as_json: bool,
) -> None:
    """Measure a model on some data, beside trivial baselines.

    \b
    Example:
      dbn evaluate classifier.npz test.npz --json
    """
    from dbncli.cli.inputs import open_model
    from dbncli.inference.evaluation import evaluate_sources

    model = open_model(model_path, data_paths, request, process)
    report = evaluate_sources(model, data_paths, request, process.note, process.note)
    if as_json:
        show_json(report)
    else:
        click.echo("\n\n".join(_sections(report)))


def _sections(report: dict[str, Any]) -> Iterator[str]:
    seen = ": the model was trained on this data, so these figures flatter it"
    yield f"{report['rows']:,} rows{seen if report['seen_in_training'] else ''}."
    lines = [["", "model", "baseline"]]
    if "accuracy" in report:
        lines += _classifier_lines(report)
    for name, each in report.get("per_target", {}).items():
        lines += [
            [f"{name}: RMSE", number(each["rmse"]), number(each["baseline_rmse"])],
            [f"{name}: MAE", number(each["mae"]), number(each["baseline_mae"])],
            [f"{name}: R\u00b2", number(each["r2"]), ""],
        ]
        if "interval_coverage" in each:
            for key, shown in ("coverage", percent), ("width", number):
                figures = each[f"interval_{key}"], each[f"baseline_interval_{key}"]
                lines.append(
                    [f"{name}: {INTERVAL_LEVEL:.0%} interval's {key}", *map(shown, figures)]
                )
    lines += [
        ["reconstruction cross-entropy", number(report["reconstruction_cross_entropy"]), ""],
        [
            "reconstruction squared error",
            number(report["reconstruction_squared_error"]),
            number(report["baseline_squared_error"]),
        ],
    ]
    if "pca_squared_error" in report:
        lines.append(["  by PCA of the same size", "", number(report["pca_squared_error"])])
    yield table(lines)
    if "log_likelihood" in report:
        yield "\n".join(_likelihood_lines(report))
    if "accuracy" in report:
        yield from _class_sections(report)


def _classifier_lines(report: dict[str, Any]) -> Iterator[list[str]]:
    baselines = report | {"baseline_error_rate": 1 - report["baseline_accuracy"]}
    for name in ("accuracy", "error_rate", "balanced_accuracy", *PROBABILITY_METRICS):
        title, shown = METRICS[name].title, percent if METRICS[name].unit == "share" else number
        if name == "average_precision" and report["positive_class"] is not None:
            title += f" for {report['positive_class']}"
        yield [title, shown(report[name]), shown(baselines[f"baseline_{name}"])]


def _likelihood_lines(report: dict[str, Any]) -> Iterator[str]:
    mean, method = report["log_likelihood"], report["likelihood_method"]
    yield f"Log-likelihood: {mean:.3f} nats a row ({method})."
    if "reverse_log_z" in report:
        least, most = report["log_likelihood_interval"]
        yield f"By both directions of annealing, it lies from {least:.3f} to {most:.3f}."
        low, high = report["log_z_interval"]
        chains, temperatures = report["effective_sample_size"], report["temperatures"]
        yield f"log Z: {report['log_z']:.3f} ({low:.3f} to {high:.3f})."
        yield f"Effective chains: {chains:.0f}, through {temperatures:,} temperatures."
        reverse = report["reverse_log_likelihood"]
        yield f"By reverse AIS: {reverse:.3f}, with log Z {report['reverse_log_z']:.3f}."
    else:
        yield f"log Z: {report['log_z']:.3f}."
    if not report["likelihood_reliable"]:
        yield "Not reliable: the estimates disagree or vary too much. The first tends to flatter."
        yield "Anneal for longer with a larger --ais-steps."
    if report["binarised_by_sampling"]:
        yield "Grey values were binarised by sampling, with --seed."
    if skipped := report["rows"] - report["likelihood_rows"]:
        yield f"{skipped:,} rows with missing cells are left out of the likelihood."


def _class_sections(report: dict[str, Any]) -> Iterator[str]:
    yield table(
        [["class", "precision", "recall", "support"]]
        + [
            [name, percent(each["precision"]), percent(each["recall"]), each["support"]]
            for name, each in report["per_class"].items()
        ]
    )
    if len(names := report["confusion"]["labels"]) <= _LARGEST_SHOWN_CONFUSION:
        counts = report["confusion"]["counts"]
        rows = ([name, *row] for name, row in zip(names, counts, strict=True))
        yield table([["true \\ predicted", *names], *rows])
