"""What looks wrong with a model, in plain words, and which option to change.

Figures are judged against the run's own scale, and the limits are wide: a false alarm sends a user
after a fault that is not there. docs/report.md lists them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.inference.metrics import Report
from dbncli.model.model import Model
from dbncli.model.tasks import Classes, Task
from dbncli.report.stages import Stage, stages
from dbncli.report.trial import Trial

_FEWEST_ROWS = 30  # with fewer, chance explains too much
_FEWEST_UNCOMMON_ROWS = 10  # likewise, of those outside the commonest class
_RECONSTRUCTION = "reconstruction_cross_entropy"
_TITLES = {
    "untrained": "Not trained",
    "rate_too_high": "Learning rate too high",
    "huge_weights": "Huge weights",
    "dead_units": "Dead or saturated units",
    "overfitting": "Overfitting",
    "not_learning": "Little was learned",
    "poor_mixing": "Chains do not mix",
    "no_better_than_baseline": "No better than a constant answer",
}


@dataclass(frozen=True)
class Diagnosis:
    kind: str
    title: str
    command: str  # whose options the advice names
    layers: list[int]  # from 1; none for the model as a whole
    evidence: str
    advice: str


_Fault = tuple[str, str, str]  # kind, evidence and advice


def diagnose(model: Model, trial: Trial | None = None) -> list[Diagnosis]:
    """The model's faults: one of each kind for each command, from the lowest layer that has it."""
    merged: dict[tuple[str, str], Diagnosis] = {}
    for (kind, evidence, advice), command, layer in _faults(model, trial):
        first = Diagnosis(kind, _TITLES[kind], command, [], evidence, advice)
        layers = merged.setdefault((kind, command), first).layers
        if layer and layer not in layers:
            layers.append(layer)
    return [
        replace(each, evidence=each.evidence + _likewise(each.layers[1:]))
        for each in merged.values()
    ]


def _likewise(layers: list[int]) -> str:
    if len(layers) > 5:
        return f" Likewise {len(layers)} more layers."
    return f" Likewise layer{'s' * (len(layers) > 1)} {', '.join(map(str, layers))}." * bool(layers)


def _faults(model: Model, trial: Trial | None) -> Iterator[tuple[_Fault, str, int | None]]:
    history = stages(model)
    if model.record and not history:
        evidence = "No epoch was run, so these are the weights that training would start from."
        yield ("untrained", evidence, "To train them, raise pretrain --epochs."), "pretrain", None
    if model.finetuning and not model.finetuning.history:
        evidence = "No epoch of fine-tuning was run, so the network is as it would start."
        yield ("untrained", evidence, "To train it, raise finetune --epochs."), "finetune", None
    rules = _unsteady, _guessing, _huge_weights, _stuck, _memorising, _overfitting, _idle, _unmixed
    for stage in history:
        for rule in rules:
            if fault := rule(model, stage):
                yield fault, stage.command, stage.layer
    if trial and len(trial.excerpt.rows) >= _FEWEST_ROWS:
        command = "finetune" if model.finetuning else "pretrain"
        for layer, each in enumerate(trial.activities, 1):
            if evidence := _stuck_units(layer, each.dead, each.saturated, len(each.means)):
                advice = (
                    f"Lower {command} --learning-rate, unless the data is unlike the training's."
                )
                yield ("dead_units", f"{evidence} on the data given.", advice), command, layer
        if fault := _trivial(model, trial):
            yield fault, command, None


def _unsteady(model: Model, stage: Stage) -> _Fault | None:
    """Sound steps lower the error steadily. Ones that overshoot throw it up again and again."""
    if len(errors := stage.values(_RECONSTRUCTION)) and stage.layer:
        name, limit = "reconstruction error", 0.05 * _scale(model, stage.layer, errors)
    elif len(errors := stage.values("loss")):
        name, limit = "training loss", 0.15 * abs(errors[0])
    else:
        return None
    rises = np.diff(errors)
    if (jumps := int(np.sum(rises > limit))) < max(2, len(rises) / 10):
        return None
    evidence = (
        f"{stage.title}: the {name} jumped up {jumps} times, by as much as {rises.max():.3g}."
    )
    return "rate_too_high", evidence, _lower_rate(stage) + "."


def _huge_weights(model: Model, stage: Stage) -> _Fault | None:
    """Weights so large that a unit's input is in the tens. There a sigmoid is a step, through which
    nothing more is learned."""
    if stage.layer:
        weights = [model.stack[stage.layer - 1].weight]
    elif stage.record is model.finetuning:
        weights = [layer.weight for layer in model.predictor.layers]
    else:
        return None
    sizes = [size for each in weights if (size := _size(each)) > max(1, 30 / len(each) ** 0.5)]
    if not sizes:
        return None
    evidence = f"{stage.title}: a typical weight is {max(sizes):.3g}, which pins units at 0 or 1."
    if (start := stage.number("init_std")) > max(sizes) / 2:
        return "huge_weights", evidence, f"Lower pretrain --init-std from {start:g} to 0.01."
    return "huge_weights", evidence, _lower_rate(stage) + ", or raise --weight-decay."


def _stuck(model: Model, stage: Stage) -> _Fault | None:
    dead, saturated = stage.values("dead_units"), stage.values("saturated_units")
    watched = stage.record.validation_rows or stage.record.rows
    if not (stage.layer and len(dead) and len(saturated) and watched >= _FEWEST_ROWS):
        return None
    units = len(model.stack[stage.layer - 1].hidden_bias)
    evidence = _stuck_units(stage.layer, dead[-1], saturated[-1], units)
    remedy = (
        "raise --sparsity-target" if stage.number("sparsity_target") else "use fewer --layers units"
    )
    advice = f"{_lower_rate(stage)}, or {remedy}."
    return ("dead_units", f"{evidence} at the end of pretraining.", advice) if evidence else None


def _stuck_units(layer: int, dead: float, saturated: float, units: int) -> str:
    text = f"Layer {layer}: {dead:,.0f} of {units:,} units stay off and {saturated:,.0f} stay on"
    return text * bool(dead + saturated > units / 3)


def _memorising(model: Model, stage: Stage) -> _Fault | None:
    """Hinton's test (2010). The gap starts from wherever the choice of rows happened to put it."""
    gaps, errors = stage.values("free_energy_gap"), stage.values(_RECONSTRUCTION)
    if not (stage.layer and len(gaps) and len(errors)):
        return None
    growth = gaps[-1] - max(0, gaps[0])
    limit = max(4, 0.1 * _scale(model, stage.layer, errors))
    if growth <= limit or stage.record.validation_rows < _FEWEST_ROWS:
        return None
    evidence = (
        f"{stage.title}: held-out rows have become {gaps[-1]:.3g} nats less likely than training "
        f"rows, from {gaps[0]:.3g} at first."
    )
    advice = "Lower pretrain --epochs, raise --weight-decay, or give --layers fewer units."
    return "overfitting", evidence, advice


def _overfitting(model: Model, stage: Stage) -> _Fault | None:
    """The held-out loss ends far above the training loss, or has turned and risen as that fell."""
    seen, held_out = stage.values("loss"), stage.values("validation_loss")
    if not (len(seen) and len(held_out)) or stage.record.validation_rows < _FEWEST_ROWS:
        return None
    notable = 0.15 * abs(seen[0])
    apart = held_out[-1] > 3 * seen[-1] and held_out[-1] - seen[-1] > notable
    turned = held_out[-1] - held_out.min() > notable and seen[-1] < min(seen[0], held_out.min())
    if not (apart or turned):
        return None
    evidence = (
        f"{stage.title}: the loss ended at {held_out[-1]:.3g} on held-out rows, but at "
        f"{seen[-1]:.3g} on training rows."
    )
    if not stage.layer and stage.record.best_epoch:
        evidence += f" The best epoch, {stage.record.best_epoch:,}, was kept."
    advice = f"Raise {stage.command} --dropout or --weight-decay, or train on more rows."
    return "overfitting", evidence, advice


def _idle(model: Model, stage: Stage) -> _Fault | None:
    """A flat curve alone is no fault: with many rows, the first epoch may do all the work."""
    if not (stage.layer and _is_flat(stage.values(_RECONSTRUCTION))):
        return None
    if _size(model.stack[stage.layer - 1].weight) > 1.5 * stage.number("init_std"):
        return None
    evidence = f"{stage.title}: the error is flat, and the weights are as small as at the start."
    advice = f"{_raise_rate(stage)}. If that does not help, the layer's inputs may be independent."
    return "not_learning", evidence, advice


def _guessing(model: Model, stage: Stage) -> _Fault | None:
    """Adam moves every weight by about the rate, so a unit's input moves by its fan-in times that.
    Far too long a step sticks units at once, and the loss then stays high without swinging."""
    losses, task = stage.values("loss"), model.task
    if stage.layer or not len(losses) or not isinstance(task, Task):
        return None
    trivial = task.trivial_loss
    evidence = f"{stage.title}: the loss ended at {losses[-1]:.3g}; guessing has {trivial:.3g}."
    if losses[-1] > 0.4 * trivial and stage.number("learning_rate") * model.fan_in > 50:
        return "rate_too_high", evidence, _lower_rate(stage) + "."
    if losses[-1] > 0.8 * trivial and _is_flat(losses):
        return "not_learning", evidence, f"{_raise_rate(stage)}, and check the labels."
    return None


def _is_flat(errors: Array) -> bool:
    return len(errors) > 1 and bool(np.ptp(errors) <= 0.01 * abs(errors[0]))


def _unmixed(model: Model, stage: Stage) -> _Fault | None:
    gaps, errors = stage.values("chain_gap"), stage.values(_RECONSTRUCTION)
    if not (stage.layer and len(gaps) >= 3 and len(errors)):
        return None
    if (gap := np.abs(gaps[-3:]).min()) <= max(10, 0.3 * _scale(model, stage.layer, errors)):
        return None
    evidence = (
        f"{stage.title}: the persistent chains stay {gap:.3g} nats or more from fresh ones, so "
        "samples and scores may mislead."
    )
    return (
        "poor_mixing",
        evidence,
        f"{_lower_rate(stage)}, raise --gibbs-steps, or use --method pt.",
    )


def _trivial(model: Model, trial: Trial) -> _Fault | None:
    if not (answers := trial.answers) or len(answers.actual) < _FEWEST_ROWS:
        return None
    if isinstance(model.task, Classes):
        report = answers.classifier
        poor = _no_better_than_shares(report, len(answers.actual))
        evidence = (
            f"Its log loss is {report['log_loss']:.3g} and its balanced accuracy "
            f"{report['balanced_accuracy']:.1%}; the classes' shares alone give "
            f"{report['baseline_log_loss']:.3g} and {report['baseline_balanced_accuracy']:.1%}."
        )
    else:
        reports = map(answers.regression().report, range(answers.actual.shape[1]))
        errors, baselines = np.array([[each["rmse"], each["baseline_rmse"]] for each in reports]).T
        poor = bool(np.all(errors >= 0.99 * baselines) and baselines.all())
        evidence = f"Its RMSE is {errors[0]:.3g}; that of the mean, {baselines[0]:.3g}."
    command = "finetune" if model.finetuning else "pretrain"
    advice = f"Check the labels, then raise {command} --epochs or change --learning-rate."
    return ("no_better_than_baseline", evidence, advice) if poor else None


def _no_better_than_shares(report: Report, rows: int) -> bool:
    """Where a class is rare, accuracy says nothing, and either of two metrics may be poor in a
    sound model. Calibrated probabilities may never favour the rare class, but have a low log loss.
    Those of `--class-weight balanced` have a high log loss, but find the class."""
    return bool(
        round(rows * (1 - report["baseline_accuracy"])) >= _FEWEST_UNCOMMON_ROWS
        and report["log_loss"] >= 0.99 * report["baseline_log_loss"]
        and report["balanced_accuracy"] <= report["baseline_balanced_accuracy"] + 0.05
    )


def _scale(model: Model, layer: int, errors: Array) -> float:
    """The nats in a row. Gaussian units can bring a cross-entropy to 0, hence the floor."""
    return max(float(np.median(np.abs(errors))), 0.2 * model.sizes[layer - 1])


def _size(weight: Floats) -> float:
    """The root mean square, without a copy of the weights."""
    return float(np.sqrt(np.einsum("vh,vh->", weight, weight, dtype=np.float64) / weight.size))


def _lower_rate(stage: Stage) -> str:
    rate = stage.number("learning_rate")
    return f"Lower {stage.command} --learning-rate from {rate:.3g} to {rate / 10:.2g} or less"


def _raise_rate(stage: Stage) -> str:
    rate = stage.number("learning_rate")
    return f"Raise {stage.command} --learning-rate from {rate:.3g}, or --epochs"
