"""A regression's predictions, each with an interval that is likely to hold the truth."""

import numpy as np

from dbncli.arrays import Array
from dbncli.encoding.rows import RowStore
from dbncli.errors import InputError
from dbncli.inference.prediction import Answer, in_blocks
from dbncli.model.intervals import FEWEST_ROWS, Intervals, signals_of
from dbncli.model.model import Model
from dbncli.model.network import native_network
from dbncli.model.tasks import Classes, Quantities
from dbncli.results.result import Result
from dbncli.system.native import core


def interval_predictor(model: Model, level: float, threads: int) -> Answer:
    """Gives the columns of predictions, and then each target's `lower` and `upper`."""
    task, intervals = require_intervals(model)
    networks = list(map(native_network, model.predictor.members))
    needs_codes = any(each.codes_needed for each in intervals)

    def answer(rows: RowStore, block: slice, threads: int) -> Result:
        taken = rows.seen_as(model.predictor.view).take(block)
        output = core.predict_together(networks, taken, threads)
        disagreement = np.std([network.predict(taken, threads) for network in networks], axis=0)
        codes = taken.values() if needs_codes else output[:, :0]
        half_widths = [
            each.half_widths(level, signals_of(output[:, i], codes), disagreement[:, i])
            for i, each in enumerate(intervals)
        ]
        return Result(_columns(task, output, np.transpose(half_widths)))

    return in_blocks(answer, model, threads)


def columns_of(columns: dict[str, Array], kind: str) -> Array:
    """Rows by targets, from the columns of one kind: "prediction", "lower" or "upper"."""
    return np.stack([each for name, each in columns.items() if name.startswith(kind)], axis=1)


def require_intervals(model: Model) -> tuple[Quantities, list[Intervals]]:
    if isinstance(task := model.task, Classes):
        raise InputError("--interval is for regressions, but this is a classifier: use --proba.")
    if not (model.network and isinstance(task, Quantities)):
        raise InputError("--interval is for regressions: run `dbn finetune --task regress` first.")
    if model.network.intervals:
        return task, model.network.intervals
    if (held_out := model.network.record.validation_rows) >= FEWEST_ROWS:
        raise InputError("This model was made before dbn had intervals: fine-tune it again.")
    raise InputError(
        f"Intervals need {FEWEST_ROWS} held-out rows, and this model's fine-tuning had {held_out}. "
        "Fine-tune it again without --validation 0, or on few rows with a share such as "
        "--validation 0.3."
    )


def _columns(task: Quantities, output: Array, half_widths: Array) -> dict[str, Array]:
    """Both arrays are rows by targets."""
    columns = task.predictions(output)
    lower, upper = (task.predictions(output + side * half_widths) for side in (-1, 1))
    for name in list(columns):
        suffix = name.removeprefix("prediction")
        columns |= {f"lower{suffix}": lower[name], f"upper{suffix}": upper[name]}
    return columns
