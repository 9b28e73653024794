"""From options to jobs, for the commands and for Python alike.

Each function checks the options at once. What it returns then reads the data.
"""

from collections.abc import Callable
from dataclasses import replace

from dbncli.architecture import Architecture
from dbncli.data.read import Sources, check_form
from dbncli.errors import InputError
from dbncli.model import Model
from dbncli.reading import training_data
from dbncli.settings import (
    EncodingSettings,
    FinetuneSettings,
    LayerSettings,
    Options,
    RunSettings,
    flag,
    per_layer,
)
from dbncli.training.autoencoding import Autoencoding
from dbncli.training.finetune import Finetuning
from dbncli.training.job import Job
from dbncli.training.pretrain import Pretraining
from dbncli.training.ranks import Ranks
from dbncli.training.up_down import UpDown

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

    def job(model: Model | None, sources: Sources, ranks: Ranks) -> Job:
        data, validation = training_data(sources, given, model)
        sizes = architecture or (model.architecture if model else None)
        assert sizes is not None
        sizes = replace(
            sizes,
            linear_code=given.get("code") == "linear",
            joint_labels=bool(given.get("joint_labels")),
        )
        if not model:
            check_form(
                data,
                given.get("transpose") is not None
                or sizes.inputs == data.width
                or bool(encoding.shape),
            )
        return Pretraining(data, sizes, model or encoding, settings, validation, run, ranks)

    return job


def finetuning(given: Options) -> MakeJob:
    settings = FinetuneSettings(**FinetuneSettings.among(given))
    run = RunSettings(**RunSettings.among(given))
    kind = {"autoencode": Autoencoding, "generate": UpDown}.get(settings.task or "", Finetuning)

    def job(model: Model | None, sources: Sources, ranks: Ranks) -> Job:
        assert model is not None
        data, validation = training_data(sources, given, model)
        made: Job = kind(model, data, settings, validation, run, ranks)
        return made

    return job
