"""Reading the rows to train on, and any others to validate on."""

from dataclasses import replace

from dbncli.data.dataset import Dataset
from dbncli.data.fields.settling import plain_schema
from dbncli.data.reading.read import Sources, read_dataset
from dbncli.inference.reading import read_options
from dbncli.model.model import Model
from dbncli.phrases import Tell, keep_quiet
from dbncli.settings.reading import Holdout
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
    return data, read_dataset(expand([held]) if isinstance(held, str) else [held], reading)
