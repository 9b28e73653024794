"""Reading the rows to train on, and any others to validate on."""

from dataclasses import replace

import msgspec

from dbncli.data.dataset import Dataset
from dbncli.data.fields.settling import plain_schema
from dbncli.data.reading.read import Sources, read_dataset
from dbncli.inference.reading import read_options
from dbncli.model.model import Model
from dbncli.phrases import Tell, keep_quiet
from dbncli.settings.reading import Holdout, InMemory
from dbncli.settings.requests import CrossValidationRequest, PretrainRequest, TrainingRequest
from dbncli.system.inputs import expand
from dbncli.training.splits.holdout import Validation


def training_data(
    sources: Sources,
    request: TrainingRequest,
    model: Model | None,
    note: Tell,
    threads: int,
    explain: Tell = keep_quiet,
) -> tuple[Dataset, Validation]:
    """Return the training data, and either the share of it to hold out or the validation data,
    which is read by the training data's schema."""
    reading = replace(
        read_options(request.reading, model, training=True),
        note=note,
        explain=explain,
        threads=threads,
    )
    if isinstance(request, PretrainRequest | CrossValidationRequest) and request.columns.shape:
        reading = replace(reading, image_shape=request.columns.shape)
    data = read_dataset(sources, reading)
    if isinstance(held := request.validation, Holdout):
        return data, held
    preparation, shape = data.choices.preparation, data.content.shape
    windows = preparation.windows
    reading = replace(
        reading,
        weights=None,
        group=None,
        labels=request.validation_labels,
        schema=reading.schema or (windows.recording if windows else plain_schema(data)),
        remembered=preparation,
        image_shape=reading.image_shape or (shape if len(shape) > 1 else ()),
    )
    return data, read_dataset(_sources(held), reading)


def unlabelled_data(
    source: str | InMemory, request: TrainingRequest, model: Model, note: Tell, threads: int
) -> Dataset:
    """Read the rows of --unlabelled as those to predict would be. What the options say of labels,
    weights, groups and ignored columns is about the training data alone."""
    reading = read_options(request.reading, model, training=False)
    reading = replace(
        reading,
        target=None,
        labels=None,
        label_pattern=None,
        weights=None,
        group=None,
        ignore=None,
        label_by_file=False,
        remembered=msgspec.structs.replace(reading.remembered, label_pattern=None),
        note=note,
        threads=threads,
    )
    return read_dataset(_sources(source), reading)


def _sources(given: str | InMemory) -> Sources:
    return expand([given]) if isinstance(given, str) else [given]
