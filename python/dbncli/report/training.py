"""Learning curves and settings."""

from typing import Any, TypeVar

from dbncli.model.model import Model
from dbncli.report.charts import Charts
from dbncli.report.exhibits import Chart, Exhibit, Remark, Table, cell
from dbncli.report.stages import Stage, named_runs, stages
from dbncli.settings.option import flag

T = TypeVar("T")

_MOST_STAGES = 8
_MOST_RUNS = 6

# Each chart's title, the figures in it with their names, and how to read it.
_CURVES = [
    ("Reconstruction error", {"reconstruction_cross_entropy": ""}, "Nats a row; it should fall."),
    (
        "Free energy gap",
        {"free_energy_gap": ""},
        "Held-out less training rows; growth is overfitting.",
    ),
    ("Chain gap", {"chain_gap": ""}, "Persistent less fresh chains; near 0 if they mix."),
    ("Swap rate", {"swap_rate": "mean", "least_swap_rate": "least"}, "Between temperatures."),
    ("Loss", {"loss": "training", "validation_loss": "held out"}, "It should fall."),
    ("Error rate", {"validation_error_rate": ""}, "On held-out rows."),
    ("RMSE", {"validation_rmse": ""}, "On held-out rows."),
    ("Squared error", {"validation_squared_error": ""}, "On held-out rows."),
    ("Likelihood bound", {"validation_bound": ""}, "On held-out rows; it should rise."),
]


def learning_curves(model: Model, charts: Charts) -> list[tuple[str, list[Exhibit]]]:
    every = stages(model)
    if not every:
        why = "No epoch was run." if model.record else "These weights were trained elsewhere."
        return [("", [Remark(f"{why} There is no history to draw.")])]
    groups = [(stage.title, _curves(stage, charts)) for stage in at_the_ends(every, _MOST_STAGES)]
    if len(every) > len(groups):
        note = f"{len(every) - len(groups)} layers in between are left out; --json has them all."
        groups.append(("", [Remark(note)]))
    return groups


def at_the_ends(items: list[T], count: int) -> list[T]:
    return items if len(items) <= count else items[: count // 2] + items[-(count // 2) :]


def _curves(stage: Stage, charts: Charts) -> list[Exhibit]:
    kept, found = None if stage.layer else stage.record.best_epoch, list[Exhibit]()
    for title, figures, note in _CURVES:
        lines = {
            n or "held out": stage.curve(f) for f, n in figures.items() if len(stage.values(f))
        }
        if lines:
            found.append(Chart(title, charts.curves(lines, "epoch", kept), note))
    return found


def settings(model: Model) -> list[Exhibit]:
    return [
        Table(
            title,
            (),
            [[cell(_option(name)), _setting(value)] for name, value in used.items()],
            f"On {record.rows:,} rows, with {record.validation_rows:,} held out.",
        )
        for title, record in named_runs(model)[-_MOST_RUNS:]
        if (used := {n: v for n, v in record.recipe.settings.items() if _setting(v) != "-"})
    ] or [Remark("These weights were trained elsewhere, so their settings are unknown.")]


def _option(name: str) -> str:
    return name if name == "regime" else flag(name)


def _setting(value: Any) -> str:
    values = list(map(cell, value if isinstance(value, list) else [value]))
    return ", ".join(values) if len(set(values)) > 1 else "".join(values[:1]) or "-"
