"""From options to jobs, for the commands and for Python alike.

Each function checks the options at once. What it returns then reads the data.
"""

from collections.abc import Callable
from dataclasses import replace

from dbncli.architecture import Architecture
from dbncli.data.dataset import Dataset
from dbncli.data.reading.read import Sources, check_form
from dbncli.errors import InputError
from dbncli.model.model import Model
from dbncli.phrases import once_each
from dbncli.settings import (
    EncodingSettings,
    FinetuneSettings,
    LayerSettings,
    Options,
    RunSettings,
    flag,
    per_layer,
)
from dbncli.training.dry_run import DryRun
from dbncli.training.finetuning.autoencoding import Autoencoding
from dbncli.training.finetuning.supervised import Finetuning
from dbncli.training.finetuning.up_down import UpDown
from dbncli.training.pretraining.greedy import Pretraining
from dbncli.training.reading import training_data
from dbncli.training.run.job import Job
from dbncli.training.run.ranks import Ranks
from dbncli.training.splits.holdout import Validation

MakeJob = Callable[[Model | None, Sources, Ranks], Job]


def pretraining(given: Options, continued: bool) -> MakeJob:
    layers, run = given.get("layers"), RunSettings(**RunSettings.among(given))
    architecture = None if layers is None else Architecture.parse(layers)
    columns, settings = EncodingSettings.among(given), LayerSettings.among(given)
    if architecture and not continued:
        per_layer(settings, len(architecture.hidden))
    elif not continued:
        raise InputError("Give the layers' sizes, such as --layers auto,500,200.")
    elif columns:
        raise InputError(f"{flag(next(iter(columns)))} cannot change the --from model's encoding.")
    encoding = EncodingSettings(**columns)

    def job(model: Model | None, data: Dataset, validation: Validation, ranks: Ranks) -> Job:
        sizes = architecture or (model.architecture if model else None)
        assert sizes is not None
        sizes = replace(
            sizes,
            code=given.get("code") or "binary",
            joint_labels=bool(given.get("joint_labels")),
        )
        if not model:
            check_form(data, given.get("transpose"), data.width if encoding.shape else sizes.inputs)
        return Pretraining(data, sizes, model or encoding, settings, validation, run, ranks)

    return _after_reading(job, given)


def finetuning(given: Options) -> MakeJob:
    settings = FinetuneSettings(**FinetuneSettings.among(given))
    run = RunSettings(**RunSettings.among(given))
    kind = {"autoencode": Autoencoding, "generate": UpDown}.get(settings.task or "", Finetuning)

    def job(model: Model | None, data: Dataset, validation: Validation, ranks: Ranks) -> Job:
        assert model is not None
        made: Job = kind(model, data, settings, validation, run, ranks)
        return made

    return _after_reading(job, given)


def dry_run(sources: Sources, given: Options, model: Model | None) -> DryRun:
    """Without layers or a model to take them from, it tells how the data is read and no more."""
    if model or given.get("layers"):
        return DryRun.of(pretraining(given, model is not None)(model, sources, Ranks()))
    job = pretraining({**given, "layers": "auto,1"}, False)(None, sources, Ranks())
    return replace(DryRun.of(job), settings={})


def _after_reading(
    job_for: Callable[[Model | None, Dataset, Validation, Ranks], Job], given: Options
) -> MakeJob:
    def make_job(model: Model | None, sources: Sources, ranks: Ranks) -> Job:
        notes, account = list[str](), list[str]()
        data, validation = training_data(
            sources, given, model, once_each(notes.append), account.append
        )
        if model and (words := data.choices.missing) is not None:  # the new model remembers them
            model = replace(model, encoding=model.encoding.with_missing(words))
        job = job_for(model, data, validation, ranks)
        job.remarks[:0], job.account = notes, list(filter(None, account))
        return job

    return make_job
