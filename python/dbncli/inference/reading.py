"""Reading data as a user's options say, and as a model remembers."""

from collections.abc import Iterator
from dataclasses import fields, replace

import msgspec

from dbncli.architecture import parse_shape
from dbncli.data.missing import parse_missing
from dbncli.data.options import ReadOptions
from dbncli.data.preparation import FILE_STEM, Preparation, found_by, parse_window
from dbncli.data.reading.read import Sources, read_blocks
from dbncli.data.spelling import UNSEEN, places_among
from dbncli.errors import InputError, RowError
from dbncli.inference.streaming import Accepted, accepted_blocks
from dbncli.model.model import Model
from dbncli.model.tasks import Classes
from dbncli.phrases import Tell, once_each
from dbncli.settings import Options
from dbncli.system.inputs import split_selector


def rows_for(
    model: Model,
    sources: Sources,
    given: Options,
    note: Tell,
    live: bool = False,
    **leniency: bool,
) -> Iterator[Accepted | RowError]:
    """Block by block. Errors stand for rows only with `on_error` set to blank."""
    skip = given.get("on_error") == "blank"
    reading = read_options(given, model, training=False)
    reading = replace(reading, live=live, skip_bad_rows=skip, note=once_each(note))
    if not _named_for_classes(sources, reading.remembered.label_pattern, model):
        unlabelled = msgspec.structs.replace(reading.remembered, label_pattern=None)
        reading = replace(reading, remembered=unlabelled)
    return accepted_blocks(model, read_blocks(sources, reading), note, skip, **leniency)


def read_options(given: Options, model: Model | None, training: bool) -> ReadOptions:
    values = {field.name: given[field.name] for field in fields(ReadOptions) if field.name in given}
    if given.get("label_by_file") and not given.get("label_pattern"):
        values["label_pattern"] = FILE_STEM
    if values.get("spectrum") and not values.get("window"):
        raise InputError("--spectrum needs --window.")
    if values.get("missing") is not None:
        values["missing"] = parse_missing(values["missing"])
    if shape := given.get("shape"):
        values["image_shape"] = parse_shape(shape)
    if model:
        remembered = model.encoding.preparation
        if not training and not remembered.windows:  # which never cross a group
            remembered = msgspec.structs.replace(remembered, group=None)
        values |= {
            "schema": model.encoding.file_schema,
            "remembered": remembered,
            "image_shape": model.encoding.shape,
        }
        _check_windows(values.pop("window", None), values.pop("spectrum", False), remembered)
    return ReadOptions(**values)


def _check_windows(window: str | None, spectrum: bool, remembered: Preparation) -> None:
    """The options may be repeated, but not changed."""
    stored = remembered.windows
    if window and not (
        stored
        and parse_window(window) == (stored.length, stored.step)
        and spectrum <= stored.spectrum
    ):
        raise InputError(
            f"The model's encoding is fixed ({stored.describe() if stored else 'no windows'}): "
            "leave --window and --spectrum out."
        )


def _named_for_classes(sources: Sources, pattern: str | None, model: Model) -> bool:
    """A model labelled by file takes a file's name for its class only if it knows such a class."""
    if not (pattern and isinstance(model.task, Classes)):
        return False
    try:
        paths = [split_selector(source)[0] for source in sources if isinstance(source, str)]
        names = [found_by(pattern, path, "") for path in paths]
    except InputError:
        return False
    return bool((places_among(names, list(map(str, model.task.classes))) != UNSEEN).any())
