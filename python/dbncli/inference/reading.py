"""Reading data as a user's options say, and as a model remembers."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec

from dbncli.data.options import ReadOptions
from dbncli.data.preparation import FILE_STEM, Preparation, found_by, parse_window
from dbncli.data.reading.read import Sources, read_blocks
from dbncli.data.spelling import UNSEEN, places_among
from dbncli.errors import InputError, RowError
from dbncli.inference.streaming import Accepted, accepted_blocks
from dbncli.model.model import Model
from dbncli.model.tasks import Classes
from dbncli.phrases import Tell, once_each
from dbncli.settings.reading import ReadSettings
from dbncli.system.inputs import split_selector


def rows_for(
    model: Model,
    sources: Sources,
    settings: ReadSettings,
    note: Tell,
    threads: int,
    **leniency: bool,
) -> Iterator[Accepted | RowError]:
    """Read and encode rows for a model, block by block. `leniency` is for `Model.accept`.
    An error stands in for a bad row only if `settings` is a ReadOptions with `skip_bad_rows`."""
    reading = replace(
        read_options(settings, model, training=False), note=once_each(note), threads=threads
    )
    if not _named_for_classes(sources, reading.remembered.label_pattern, model):
        unlabelled = msgspec.structs.replace(reading.remembered, label_pattern=None)
        reading = replace(reading, remembered=unlabelled)
    blocks = read_blocks(sources, reading)
    return accepted_blocks(model, blocks, note, reading.skip_bad_rows, **leniency)


def read_options(settings: ReadSettings, model: Model | None, training: bool) -> ReadOptions:
    """Add to the user's options the schema and preparation that a model remembers."""
    options = ReadOptions(**vars(settings))
    if options.label_by_file and not options.label_pattern:
        options = replace(options, label_pattern=FILE_STEM)
    if model is None:
        return options
    encoding, remembered = model.encoding, model.encoding.preparation
    if not training and not remembered.windows:  # groups then matter only for cutting windows
        remembered = msgspec.structs.replace(remembered, group=None)
    _check_windows(options.window, options.spectrum, remembered)
    return replace(
        options,
        window=None,
        spectrum=False,
        schema=encoding.file_schema,
        remembered=remembered,
        image_shape=encoding.shape,
    )


def _check_windows(window: str | None, spectrum: bool, remembered: Preparation) -> None:
    """Refuse a --window or --spectrum that differs from the model's."""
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
    """Whether the label pattern finds one of the model's classes in some file's path."""
    if not (pattern and isinstance(model.task, Classes)):
        return False
    try:
        paths = [split_selector(source)[0] for source in sources if isinstance(source, str)]
        names = [found_by(pattern, path, "") for path in paths]
    except InputError:
        return False
    return bool((places_among(names, list(map(str, model.task.classes))) != UNSEEN).any())
