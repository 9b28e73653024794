"""How the model responds to data: its predictions, its hidden activity and its features."""

from collections import Counter

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.encoding.rows import RowStore
from dbncli.inference.metrics import Report
from dbncli.inference.reconstruction import fit_pca
from dbncli.model.model import Model
from dbncli.model.tasks import Classes, Quantities
from dbncli.report.charts import COLOURS, Charts
from dbncli.report.exhibits import Chart, Exhibit, Raster, Remark, Table, cell
from dbncli.report.pictures import coloured, png
from dbncli.report.training import at_the_ends
from dbncli.report.trial import Answers, Trial
from dbncli.settings.metrics import METRICS, PROBABILITY_METRICS

_MOST_CLASSES, _MOST_TARGETS, _MOST_LAYERS = 20, 12, 4


def predictions(model: Model, trial: Trial, charts: Charts) -> list[Exhibit]:
    task, answers = model.task, trial.answers
    if not isinstance(task, Classes | Quantities):
        return []
    if answers is None:
        return [Remark("No labelled row could be judged: see --target, or use dbn evaluate.")]
    if isinstance(task, Classes):
        return [_confusion(task, answers), _probabilities(answers.classifier)]
    metrics = answers.regression()
    errors = [metrics.report(i) for i in range(min(task.outputs, _MOST_TARGETS))]
    more = [Remark(f"The first {_MOST_TARGETS} of {task.outputs:,} targets.")]
    return [
        *(
            Chart(
                f"{cell(name)}: predicted against actual",
                charts.agreement(answers.actual[:, i], answers.predicted[:, i]),
                f"RMSE {cell(each['rmse'])}; that of the mean is {cell(each['baseline_rmse'])}.",
            )
            for i, (name, each) in enumerate(zip(task.names, errors, strict=False))
        ),
        *more * (task.outputs > _MOST_TARGETS),
    ]


def _confusion(task: Classes, answers: Answers) -> Table:
    """The confusion matrix. Of many classes it shows those with the most mistakes."""
    metrics = answers.classification()
    counts, support = metrics.counts, metrics.support
    names = list(dict.fromkeys([*map(str, task.classes), *sorted(support)]))
    accuracy, baseline = metrics.accuracy, metrics.baseline_accuracy
    note = (
        f"Right for {accuracy:.1%} of {len(answers.actual):,} rows; the commonest class has "
        f"{baseline:.1%}. Actual classes go down, and predicted ones across."
    )
    if others := len(names) > _MOST_CLASSES:
        note += f" These are the {_MOST_CLASSES} of {len(names):,} classes with the most mistakes."
        worst = set(sorted(names, key=lambda n: counts[n, n] - support[n])[:_MOST_CLASSES])
        names = [name for name in names if name in worst]
    cells = [[counts[actual, predicted] for predicted in names] for actual in names]
    if others:
        cells = [[*row, support[name] - sum(row)] for name, row in zip(names, cells, strict=True)]
    return Table(
        "Confusion matrix",
        ["", *map(cell, names), *["others"] * others],
        [[cell(name), *map(str, row)] for name, row in zip(names, cells, strict=True)],
        note,
        [[count / max(1, sum(row)) for count in row] for row in cells],
    )


def _probabilities(report: Report) -> Table:
    rows = [
        [METRICS[name].title, cell(report[name]), cell(report[f"baseline_{name}"])]
        for name in PROBABILITY_METRICS
    ]
    note = (
        "The baseline always answers with the classes' shares; that of the calibration error is "
        "what chance would leave if the probabilities were exact."
    )
    if (positive := report["positive_class"]) is not None:
        note += f" Average precision is for the class {cell(positive)}."
    return Table("Probabilities", ["", "model", "baseline"], rows, note)


def activity_table(trial: Trial) -> Table:
    rows = [
        [f"Hidden {layer}", *map(cell, (len(a.means), float(a.means.mean()), a.dead, a.saturated))]
        for layer, a in enumerate(trial.activities, 1)
    ]
    note = "A dead unit never passes 0.01, and a saturated one never falls below 0.99."
    return Table("Hidden activity", ["", "units", "mean", "dead", "saturated"], rows, note)


def activity(model: Model, trial: Trial, charts: Charts) -> list[tuple[str, list[Exhibit]]]:
    groups = []
    for index, each in at_the_ends(list(enumerate(trial.activities)), _MOST_LAYERS):
        raster = each.raster
        if not model.specs[index].binary_states:
            raster = (raster - raster.min()) / (np.ptp(raster) or 1)
        note = "The first rows down, and units across; dark is on. A plain stripe is a stuck unit."
        exhibits: list[Exhibit] = [
            Chart("Each unit's mean activity", charts.histogram({"": each.means})),
            Raster("Activity, row by row", png(coloured(raster, "Blues")), note),
        ]
        groups.append((f"Hidden {index + 1}", exhibits))
    return groups


def feature_map(model: Model, trial: Trial, charts: Charts) -> Chart:
    points, along = _flattened(trial.features)
    truth, title = trial.excerpt.truth, "The top layer's features"
    if isinstance(task := model.task, Quantities):
        name, values = cell(task.names[0]), truth[:, 0]
    else:
        labels = Counter(label for label in truth if label)
        name, values = "target", _numbers(truth)
        if isinstance(task, Classes) or len(labels) <= _MOST_CLASSES or np.isnan(values).all():
            shown = sorted(label for label, _ in labels.most_common(len(COLOURS)))
            groups = [(cell(label, 24), truth == label) for label in shown]
            note = "Each dot is a row." + " Rarer classes are grey." * (len(labels) > len(shown))
            return Chart(title, charts.groups(points, groups, along), note)
    if np.isnan(values).all():
        return Chart(title, charts.groups(points, [], along), "Each dot is a row.")
    return Chart(title, charts.shaded(points, values, name, along), "Each dot is a labelled row.")


def _numbers(labels: Array) -> Array:
    try:
        return np.array([float(label or "nan") for label in labels])
    except ValueError:
        return np.full(len(labels), np.nan)


def _flattened(features: Floats) -> tuple[Array, tuple[str, str]]:
    """A point in the plane for each row, and the names of the axes."""
    rows, units = features.shape
    if units == 1:
        return np.column_stack([features, np.arange(rows)]), ("h1", "rows, in random order")
    if units == 2 or rows == 1:
        return features[:, :2], ("h1", "h2")
    components, mean = fit_pca(RowStore(features, rows, units), np.arange(rows), 2)
    along = "first principal component", "second principal component"
    return (features - mean) @ components[:, ::-1], along
