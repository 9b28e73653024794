"""Training, measuring and loading models."""

import os
from collections.abc import Sequence
from typing import Any

from dbncli.api.arguments import Data, Path, log, request_of, sources_of, warn
from dbncli.api.model import DBN
from dbncli.inference.evaluation import evaluate_sources
from dbncli.model.file import load_model
from dbncli.model.model import Figures, Model
from dbncli.selection.crossvalidation import CrossValidation
from dbncli.settings.option import is_list
from dbncli.settings.requests import (
    CrossValidationRequest,
    EvaluateRequest,
    FinetuneRequest,
    PretrainRequest,
)
from dbncli.system.machine import thread_count
from dbncli.training import jobs
from dbncli.training.dry_run import DryRun
from dbncli.training.run.loop import Observer
from dbncli.training.run.plan import Plan
from dbncli.training.run.ranks import Ranks

Layers = str | Sequence[int | str]


def pretrain(
    data: Data,
    y: Any = None,
    *,
    layers: Layers | None = None,
    start: DBN | Path | None = None,
    **options: Any,
) -> DBN:
    """Train a stack of RBMs, as `dbn pretrain` does.

    `data` is a path, an array, a sparse matrix or a data frame. Labels `y` only stratify the
    held-out rows, unless `joint_labels` is set. `layers` is like "auto,128,64", and `start` is a
    model to train further. Other options are the command's, such as `target="price"` or
    `epochs=[20, 10]`.
    """
    request = request_of(PretrainRequest, options, labels=y, layers=layers)
    return _trained(request, None if start is None else _model(start), data)


def dry_run(
    data: Data,
    y: Any = None,
    *,
    layers: Layers | None = None,
    start: DBN | Path | None = None,
    **options: Any,
) -> DryRun:
    """Return how `pretrain` would read the data, and its settings. Nothing is trained."""
    request = request_of(PretrainRequest, options, labels=y, layers=layers)
    return jobs.dry_run(request, None if start is None else _model(start), sources_of(data))


def finetune(model: DBN | Path, data: Data, y: Any = None, **options: Any) -> DBN:
    """Train a whole stack, as `dbn finetune` does, and return it as a new model.

    The labels are `y`, or a column of the data. `validation` is a fraction, other data, or a pair
    of other data and its labels. Other options are the command's, such as `task="regress"`.
    """
    return _trained(request_of(FinetuneRequest, options, labels=y), _model(model), data)


def evaluate(model: DBN | Path, data: Data, y: Any = None, **options: Any) -> dict[str, Any]:
    """Return every metric that applies, under the keys of `dbn evaluate --json`.

    The options are the command's, such as `likelihood=True`.
    """
    request = request_of(EvaluateRequest, options, labels=y)
    return evaluate_sources(_model(model), sources_of(data), request, warn, log.info)


def crossvalidate(
    data: Data,
    y: Any = None,
    *,
    layers: Layers | Sequence[Layers],
    folds: int = CrossValidationRequest.folds,
    ordered: bool = False,
    refit: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Measure the whole pipeline on held-out folds, under the keys of `dbn crossvalidate --json`.

    `layers` is one architecture, as in `pretrain`, or a list of several to compare. With `refit`,
    the key "model" holds the best of them, trained on all rows. Other options are the command's,
    such as `metric="roc_auc"`, `group="patient"` or `finetune_epochs=100`.
    """
    # In a list that is one architecture, the first item is a lone size.
    several = is_list(layers) and all(is_list(each) or "," in str(each) for each in layers)
    options |= {"layers": layers if several else [layers], "folds": folds, "ordered": ordered}
    request = request_of(CrossValidationRequest, options, labels=y)
    study = CrossValidation(sources_of(data), request, warn)
    log.info(study.describe())
    for message in study.notes:
        warn(message)
    report = study.run()
    return report | ({"model": DBN(study.refit(report["best"]))} if refit else {})


def load(path: Path) -> DBN:
    """Read a model file. Nothing in it is ever unpickled."""
    return DBN(load_model(os.fspath(path)))


def _trained(request: PretrainRequest | FinetuneRequest, model: Model | None, data: Data) -> DBN:
    job = jobs.make_job(request, model, sources_of(data), Ranks())
    return DBN(job.run(thread_count(request.threads), _Logged()))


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
