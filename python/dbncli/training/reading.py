"""Reading the rows to train on, and any others to validate on."""

from dataclasses import replace

from dbncli.data.dataset import Dataset
from dbncli.data.fields.settling import plain_schema
from dbncli.data.reading.read import InMemory, Sources, read_dataset
from dbncli.errors import InputError
from dbncli.inference.reading import read_options
from dbncli.model.model import Model
from dbncli.phrases import Tell, keep_quiet
from dbncli.settings import Options
from dbncli.system.inputs import expand
from dbncli.training.splits.holdout import Holdout, Validation


def training_data(
    sources: Sources,
    given: Options,
    model: Model | None,
    note: Tell,
    explain: Tell = keep_quiet,
) -> tuple[Dataset, Validation]:
    validation = parse_validation(given)
    reading = read_options(given, model, training=True)
    data = read_dataset(sources, reading := replace(reading, note=note, explain=explain))
    if isinstance(validation, Holdout):
        return data, validation
    preparation, shape = data.choices.preparation, data.content.shape
    windows = preparation.windows
    reading = replace(
        reading,
        weights=None,
        group=None,
        labels=given.get("validation_labels"),
        schema=reading.schema or (windows.recording if windows else plain_schema(data)),
        remembered=preparation,
        image_shape=reading.image_shape or (shape if len(shape) > 1 else ()),
    )
    return data, read_dataset(validation, reading)


def parse_validation(given: Options) -> Holdout | Sources:
    """A share of the rows, or else data of its own."""
    text = given.get("validation")
    if isinstance(text, InMemory):
        return [text]
    holdout = Holdout()
    if text is not None:
        last = text.lower().startswith("last:")
        try:
            number = text[5 * last :].strip()
            fraction = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
        except ValueError:
            return expand([text])
        holdout = Holdout(fraction, last)
    if given.get("validation_labels") is not None:
        raise InputError("--validation-labels needs a file in --validation.")
    return holdout
