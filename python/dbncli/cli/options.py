"""Options shared between commands, and those made from the declared settings."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

import click

from dbncli.errors import InputError
from dbncli.settings import Settings, Spec, flag, spec_of

F = TypeVar("F", bound=Callable[..., Any])


def combine(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _threads_or_default(_: click.Context, __: click.Parameter, given: int | None) -> int:
    from dbncli.machine import default_threads

    return min(given or default_threads(), 64)


model = click.argument("model_path", metavar="MODEL")
data = click.argument("data_path", metavar="DATA")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
quiet = click.option("-q", "--quiet", is_flag=True, help="Show no progress or notes.")
threads = click.option(
    "--threads",
    type=click.IntRange(min=1),
    metavar="N",
    callback=_threads_or_default,
    help="Threads to use; never changes the result.  [default: this job's cores]",
)
reading = combine(
    click.option("--target", metavar="COLUMNS", help="The label column, by name or number from 1."),
    click.option("--labels", metavar="FILE", help="Labels in a file of their own."),
    click.option("--ignore", metavar="COLUMNS", help="Columns to leave out, with commas between."),
    click.option(
        "--transpose/--no-transpose", default=None, help="The file's examples are its columns."
    ),
    click.option(
        "--header/--no-header",
        default=None,
        help="Whether a row names the columns.  [default: found]",
    ),
    click.option(
        "--decimal",
        type=click.Choice([".", ","]),
        metavar="MARK",
        help="A point or a comma.  [default: found]",
    ),
    click.option(
        "--encoding", metavar="NAME", help="For text that is not UTF-8, UTF-16 or Windows-1252."
    ),
)
keep = click.option("--keep", metavar="COLUMNS", help="Columns to copy into the result.")
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    metavar="N",
    help="The seed of all randomness.  [default: 0]",
)
row_output = click.option(
    "-o",
    "--output",
    default="-",
    metavar="FILE",
    help="A .csv, .npy, .npz or .parquet file.  [default: CSV on standard output]",
)


def check_one_standard_input(*sources: str | None) -> None:
    if sum(source == "-" or source.startswith("-:") for source in sources if source) > 1:
        raise InputError("Only one input can be `-`, standard input.")


class _PerLayer(click.ParamType[tuple[Any, ...]]):
    """One value, or one for each layer with commas between."""

    def __init__(self, item: click.ParamType[Any]) -> None:
        self.item, self.name = item, item.name

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[Any, ...]:
        return tuple(self.item.convert(word.strip(), param, ctx) for word in value.split(","))


def settings(kind: type[Settings], per_layer: bool = False) -> Callable[[F], F]:
    """An option for each setting. One that is not given arrives as None."""
    return combine(*(_option(f.name, f.default, spec_of(f), per_layer) for f in fields(kind)))


def given(kind: type[Settings], options: dict[str, Any]) -> dict[str, Any]:
    """Those of a command's options that belong to `kind` and were given."""
    return {f.name: options[f.name] for f in fields(kind) if options[f.name] is not None}


def _option(name: str, default: Any, spec: Spec, per_layer: bool) -> Callable[[F], F]:
    if spec.kind is bool:
        return click.option(flag(name), is_flag=True, help=spec.help)
    item: click.ParamType[Any]
    if spec.choices:
        item, metavar = click.Choice(spec.choices, case_sensitive=False), "|".join(spec.choices)
    elif spec.kind is str:
        return click.option(flag(name), metavar="COLUMNS", help=spec.help)
    else:
        item, metavar = (click.INT, "N") if spec.kind is int else (click.FLOAT, "X")
    return click.option(
        flag(name),
        type=_PerLayer(item) if per_layer else item,
        metavar=metavar,
        help=f"{spec.help}  [default: {spec.usual if default is None else default}]",
    )
