"""Training, measuring and loading models."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from dbncli.api import arguments
from dbncli.api.arguments import (
    Data,
    Path,
    checked_options,
    log,
    sources_of,
    specs_of,
    threads_of,
    warn,
)
from dbncli.api.model import DBN
from dbncli.inference.evaluation import evaluate_sources
from dbncli.model.file import load_model
from dbncli.model.model import Figures, Model
from dbncli.settings import EncodingSettings, FinetuneSettings, LayerSettings, RunSettings, Spec
from dbncli.training import from_options
from dbncli.training.dry_run import DryRun
from dbncli.training.run.loop import Observer
from dbncli.training.run.plan import Plan
from dbncli.training.run.ranks import Ranks

_PRETRAINING = (
    arguments.TRAINING
    | specs_of(RunSettings, EncodingSettings, LayerSettings)
    | {"joint_labels": Spec(bool, ""), "code": Spec(str, "", choices=("binary", "linear"))}
)
_FINETUNING = arguments.TRAINING | specs_of(RunSettings, FinetuneSettings)
_EVALUATION = arguments.READING | specs_of(RunSettings)


def pretrain(
    data: Data,
    y: Any = None,
    *,
    layers: str | Sequence[int | str] | None = None,
    start: DBN | Path | None = None,
    validation: Any = None,
    weights: Any = None,
    threads: int | None = None,
    **options: Any,
) -> DBN:
    """Train a stack of RBMs, as `dbn pretrain` does.

    `data` is a path, an array, a sparse matrix or a data frame. Labels `y` only stratify the
    held-out rows, unless `joint_labels` is set. `layers` is like "auto,128,64", and `start` is a
    model to train further. Other options are the command's, such as `target="price"` or
    `epochs=[20, 10]`.
    """
    given = _pretraining_options(y, layers, validation, weights, options)
    make_job, count = from_options.pretraining(given, start is not None), threads_of(threads)
    job = make_job(None if start is None else _model(start), sources_of(data), Ranks())
    return DBN(job.run(count, _Logged()))


def dry_run(
    data: Data,
    y: Any = None,
    *,
    layers: str | Sequence[int | str] | None = None,
    start: DBN | Path | None = None,
    validation: Any = None,
    weights: Any = None,
    **options: Any,
) -> DryRun:
    """How `pretrain` would read the data, and its settings. Nothing is trained."""
    given = _pretraining_options(y, layers, validation, weights, options)
    return from_options.dry_run(sources_of(data), given, None if start is None else _model(start))


def finetune(
    model: DBN | Path,
    data: Data,
    y: Any = None,
    *,
    validation: Any = None,
    weights: Any = None,
    threads: int | None = None,
    **options: Any,
) -> DBN:
    """Train a whole stack, as `dbn finetune` does, and return it as a new model.

    The labels are `y`, or a column of the data. `validation` is a fraction, other data, or a pair
    of other data and its labels. Other options are the command's, such as `task="regress"`.
    """
    given = checked_options(options, _FINETUNING)
    given |= arguments.training_arguments(y, weights, validation)
    make_job, count = from_options.finetuning(given), threads_of(threads)
    return DBN(make_job(_model(model), sources_of(data), Ranks()).run(count, _Logged()))


def evaluate(
    model: DBN | Path,
    data: Data,
    y: Any = None,
    *,
    likelihood: bool = False,
    threads: int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Every metric that applies, under the keys of `dbn evaluate --json`."""
    given = checked_options(options, _EVALUATION)
    given |= {"labels": arguments.values_of(y), "likelihood": likelihood}
    return evaluate_sources(
        _model(model), sources_of(data), given, threads_of(threads), warn, log.info
    )


def load(path: Path) -> DBN:
    """Read a model file. Nothing in it is ever unpickled."""
    return DBN(load_model(os.fspath(path)))


def _pretraining_options(
    y: Any, layers: Any, validation: Any, weights: Any, options: dict[str, Any]
) -> dict[str, Any]:
    given = checked_options(options, _PRETRAINING, per_layer=True)
    given |= arguments.training_arguments(y, weights, validation)
    if layers is not None:
        given["layers"] = ",".join(map(str, np.atleast_1d(layers)))
    return given


def _model(model: DBN | Path) -> Model:
    return (model if isinstance(model, DBN) else load(model))._model


class _Logged(Observer):
    def note(self, message: str) -> None:
        log.info(message)

    def warn(self, message: str) -> None:
        warn(message)

    def epoch_ended(self, plan: Plan, epoch: int, figures: Figures, seconds: float) -> None:
        level = log.info if epoch == plan.epochs else log.debug
        level("%s, epoch %d/%d: %s", plan.title, epoch, plan.epochs, figures)
