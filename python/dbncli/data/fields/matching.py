"""Finding the training file's columns in another file."""

from collections.abc import Sequence
from dataclasses import replace

from dbncli.data.content import Table
from dbncli.data.dataset import Dataset
from dbncli.data.schema import Schema, Targets
from dbncli.errors import InputError
from dbncli.phrases import listing


def targets_of(data: Dataset) -> Targets:
    positions = list(data.choices.targets)
    return Targets(positions, data.names and [data.names[p] for p in positions], data.width)


def with_targets(data: Dataset, targets: Targets) -> Dataset:
    """The data with these columns as its targets, if it has them and was given no others."""
    if targets.categorical and data.choices.targets in ((), tuple(targets.positions)):
        data = data.choosing(categorical_target=not data.choices.labels)
    if data.target_columns():
        return data
    if targets.names and data.names:
        found = [p for name in targets.names if (p := data.position_of(name)) is not None]
        return data.choosing(targets=tuple(found)) if len(found) == len(targets.names) else data
    same = data.width == targets.width > max(targets.positions, default=0)
    return data.choosing(targets=tuple(targets.positions)) if same else data


def conformed(data: Dataset, schema: Schema) -> Dataset:
    """The data at the schema's width. In a file without a header, only the schema can tell an empty
    last column from a trailing separator."""
    if not isinstance(data.content, Table) or data.names:
        return data
    widths = (schema.width, schema.width - len(schema.targets.positions), len(schema.inputs))
    choices, last = data.choices, data.width - 1
    chosen = last in {*choices.targets, *choices.ignored, *choices.kept_positions}
    if chosen or last not in widths or any(data.column(last).texts()[0]):
        return data
    if data.width not in widths:
        return replace(data, content=data.content.without_last_column())
    if schema.inputs != list(range(len(schema.inputs))):  # else both readings give the same inputs
        raise InputError(
            f"The last column of {data.name} is empty, so its columns can be matched in two "
            "ways. Remove the separators that end its lines, or add a header."
        )
    return data


def locate(data: Dataset, schema: Schema) -> dict[int, int]:
    """For each of the schema's input columns that the data has, its position there. The data must
    have all those that are used."""
    found = _by_name(data, schema) if schema.names and data.names else _by_order(data, schema)
    choices = data.choices
    taken = set(map(found.get, schema.used)) if choices.targets or choices.ignored else set()
    if clash := [data.title(position) for position in choices.targets if position in taken]:
        raise InputError(
            f"The model takes column {clash[0]} as an input, so it cannot also be the target. "
            f"Pretrain again with --target {clash[0]}."
        )
    if clash := [data.title(position) for position in choices.ignored if position in taken]:
        raise InputError(f"The model takes column {clash[0]} as an input: it cannot be ignored.")
    return found


def _by_name(data: Dataset, schema: Schema) -> dict[int, int]:
    """A column that has one name exactly never stands for another that is spelled like it."""
    header, remembered = tuple(data.names or ()), schema.positions_by_header
    if (known := remembered.get(header)) is not None:
        return known
    if data.names == schema.names:
        return dict(zip(schema.inputs, schema.inputs, strict=True))
    found = {column: data.position_of(schema.title(column)) for column in schema.inputs}
    own = set(schema.names or ())
    kept = {
        column: position
        for column, position in found.items()
        if position is not None
        and (data.title(position) == schema.title(column) or data.title(position) not in own)
    }
    if absent := [schema.title(column) for column in schema.used if column not in kept]:
        raise InputError(f"{data.name} lacks columns that the model takes: {listing(absent, 5)}.")
    remembered.clear()
    remembered[header] = kept
    return kept


def _by_order(data: Dataset, schema: Schema) -> dict[int, int]:
    """The training file's columns, those without its targets, or the inputs alone."""
    everything, choices = range(schema.width), data.choices
    if data.width == schema.width:
        return dict(zip(everything, everything, strict=True))
    layouts: list[Sequence[int]] = [
        schema.inputs,
        [column for column in everything if column not in schema.targets.positions],
        everything,
    ]
    named = {*choices.targets, *choices.ignored}
    for others in (named, {*named, *choices.kept_positions}, set()):
        present = [position for position in range(data.width) if position not in others]
        for layout in layouts:
            if len(layout) == len(present):
                return dict(zip(layout, present, strict=True))
    wanted = f"{len(schema.inputs):,}"
    if schema.width != len(schema.inputs):
        wanted += f" inputs, or all {schema.width:,} columns of its training data"
    hint = " If its examples are columns, add --transpose." * (len(data) == len(schema.inputs))
    raise InputError(f"{data.name} has {data.width:,} columns, but the model takes {wanted}.{hint}")
