"""Turning a request into a training job, for the commands and the Python API alike."""

from dataclasses import replace

from dbncli.architecture import Architecture
from dbncli.data.dataset import Dataset
from dbncli.data.reading.read import Sources, check_form
from dbncli.errors import InputError
from dbncli.model.model import Model
from dbncli.phrases import once_each
from dbncli.settings.option import flag
from dbncli.settings.requests import FinetuneRequest, PretrainRequest
from dbncli.system.machine import thread_count
from dbncli.training.dry_run import DryRun
from dbncli.training.finetuning.autoencoding import Autoencoding
from dbncli.training.finetuning.supervised import Finetuning
from dbncli.training.finetuning.up_down import UpDown
from dbncli.training.pretraining.greedy import Pretraining
from dbncli.training.reading import training_data, unlabelled_data
from dbncli.training.run.job import Job
from dbncli.training.run.ranks import Ranks
from dbncli.training.splits.holdout import Validation

_GENERATIVE_JOBS = {"autoencode": Autoencoding, "generate": UpDown}


def make_job(
    request: PretrainRequest | FinetuneRequest, model: Model | None, sources: Sources, ranks: Ranks
) -> Job:
    """Read the data and check everything; the job's `run` then trains. `model` is the one to
    fine-tune or to pretrain further, or None for a new stack."""
    if isinstance(request, PretrainRequest):
        _check_before_reading(request, model)
    notes, account = list[str](), list[str]()
    threads = thread_count(request.threads, ranks.neighbours)
    data, validation = training_data(
        sources, request, model, once_each(notes.append), threads, account.append
    )
    if model and (words := data.choices.missing) is not None:  # the new model remembers them
        model = replace(model, encoding=model.encoding.with_missing(words))
    if isinstance(request, PretrainRequest):
        job = _pretraining(request, model, data, validation, ranks)
    else:
        assert model is not None
        common = model, data, request.finetuning, validation, request.run, ranks
        if kind := _GENERATIVE_JOBS.get(request.finetuning.task or ""):
            job = kind(*common)
        elif request.unlabelled is None:
            job = Finetuning(*common)
        else:
            more = unlabelled_data(
                request.unlabelled, request, model, once_each(notes.append), threads
            )
            job = Finetuning(*common, more)
    job.remarks[:0], job.account = notes, list(filter(None, account))
    return job


def dry_run(request: PretrainRequest, model: Model | None, sources: Sources) -> DryRun:
    """Describe the job without training. With no layers, describe only how the data is read."""
    if model or request.layers:
        return DryRun.of(make_job(request, model, sources, Ranks()))
    job = make_job(replace(request, layers=Architecture(None, (1,))), None, sources, Ranks())
    return replace(DryRun.of(job), settings={})


def _check_before_reading(request: PretrainRequest, model: Model | None) -> None:
    if model:
        if given := [name for name, value in vars(request.columns).items() if value is not None]:
            raise InputError(f"{flag(given[0])} cannot change the --from model's encoding.")
    elif request.layers:
        request.pretraining.by_layer(len(request.layers.hidden))  # refuses too many values
    else:
        raise InputError("Give the layers' sizes, such as --layers auto,500,200.")


def _pretraining(
    request: PretrainRequest,
    model: Model | None,
    data: Dataset,
    validation: Validation,
    ranks: Ranks,
) -> Job:
    sizes = request.layers or (model.architecture if model else None)
    assert sizes is not None
    sizes = replace(sizes, code=request.code, joint_labels=request.joint_labels)
    if not model:
        inputs = data.width if request.columns.shape else sizes.inputs
        check_form(data, request.reading.transpose, inputs)
    start = model or request.columns
    return Pretraining(data, sizes, start, request.pretraining, validation, request.run, ranks)
