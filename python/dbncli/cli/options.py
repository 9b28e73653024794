"""Options shared between commands, and those made from the declared settings."""

import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, TypeVar

import click

from dbncli.errors import InputError
from dbncli.settings import (
    STREAMING_MEMORY,
    TRAINING_MEMORY,
    RunSettings,
    Settings,
    Spec,
    flag,
    spec_of,
)

F = TypeVar("F", bound=Callable[..., Any])


def combine(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _threads_or_default(_: click.Context, __: click.Parameter, given: int | None) -> int:
    from dbncli.system.machine import MOST_THREADS, default_threads

    return min(given or default_threads(), MOST_THREADS)


def expanded(_: click.Context, __: click.Parameter, sources: tuple[str, ...]) -> list[str]:
    from dbncli.system.inputs import expand

    return expand(sources)


model = click.argument("model_path", metavar="MODEL")
data = click.argument("data_paths", metavar="DATA...", nargs=-1, required=True, callback=expanded)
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
    click.option("--label-by-file", is_flag=True, help="Each file's name is its rows' class."),
    click.option(
        "--label-pattern", metavar="PATTERN", help="Each file's class is this part of its path."
    ),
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
        "--skip-lines",
        type=click.IntRange(0, 10**9),
        metavar="N",
        help="Lines to pass over before the header.",
    ),
    click.option(
        "--missing",
        metavar="WORDS",
        help="The words and numbers that mean a missing cell, in place of the usual ones; "
        "--missing= leaves only empty cells.",
    ),
    click.option(
        "--any-scale", is_flag=True, help="Take data on another scale than the model's, clipped."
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
training_data = combine(
    reading,
    click.option("--weights", metavar="COLUMN|FILE", help="How much each row counts."),
    click.option(
        "--group",
        metavar="COLUMN[=PATTERN]",
        help="Rows that share this stay on one side of a split.",
    ),
    click.option(
        "--validation",
        metavar="FILE|FRACTION",
        help="Rows to hold out; last:0.1 for the end, 0 for none.  [default: a tenth, up to 3,000]",
    ),
)
windows = combine(
    click.option("--window", metavar="N[:STEP]", help="Cut recordings into rows of N samples."),
    click.option("--spectrum", is_flag=True, help="Take each window's log FFT magnitudes."),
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
on_error = click.option(
    "--on-error",
    type=click.Choice(["stop", "blank"], case_sensitive=False),
    default="stop",
    help="blank answers a bad line with an empty row and a message.  [default: stop]",
)


def memory(default: int = STREAMING_MEMORY) -> Callable[[F], F]:
    def size(_: click.Context, __: click.Parameter, text: str | None) -> int:
        from dbncli.system.machine import memory_limit

        if text is None:
            return min(default, memory_limit() // 4)
        if not (
            match := re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?([kmgt]?)i?(b?)", text.lower().strip())
        ):
            raise click.BadParameter(f"{text} is not a size such as 500M or 2G.")
        return int(float(match[1]) * 1024 ** "bkmgt".index(match[2] or match[3] or "m"))

    return click.option(
        "--memory",
        metavar="SIZE",
        callback=size,
        help=f"Memory for rows; the rest stays on disk.  [default: {default >> 20}M]",
    )


def check_one_standard_input(*sources: str | None) -> bool:
    """Whether there is one."""
    count = sum(source == "-" or source.startswith("-:") for source in sources if source)
    if count > 1:
        raise InputError("Only one input can be `-`, standard input.")
    return bool(count)


class _PerLayer(click.ParamType[tuple[Any, ...]]):
    """One value, or one for each layer with commas between."""

    def __init__(self, item: click.ParamType[Any]) -> None:
        self.item, self.name = item, item.name

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[Any, ...]:
        return tuple(self.item.convert(word.strip(), param, ctx) for word in value.split(","))


def settings(
    kind: type[Settings], per_layer: bool = False, renamed: Mapping[str, str] | None = None
) -> Callable[[F], F]:
    """An option for each setting, or for those `renamed`. One not given arrives as None."""
    names = renamed or {f.name: f.name for f in fields(kind)}
    chosen = (f for f in fields(kind) if f.name in names)
    return combine(*(_option(names[f.name], f.default, spec_of(f), per_layer) for f in chosen))


def training_options(default_output: str) -> Callable[[F], F]:
    return combine(
        click.option(
            "-o",
            "--output",
            metavar="FILE",
            help=f"The model to write; - for standard output.  [default: {default_output}]",
        ),
        training_data,
        click.option(
            "--validation-labels", metavar="FILE", help="As --labels, for a --validation file."
        ),
        settings(RunSettings),
        threads,
        click.option("--log", metavar="FILE", help="Write each epoch's figures as JSON Lines."),
        click.option(
            "--restart", is_flag=True, help="Train from the start, whatever is already there."
        ),
        click.option(
            "--checkpoint-every",
            type=click.FloatRange(min=0),
            default=300,
            metavar="SECONDS",
            help="How often to save OUTPUT.ckpt, which a signal also does.  [default: 300]",
        ),
        memory(TRAINING_MEMORY),
        click.option("--mpi", is_flag=True, help="Share the work among the ranks of an MPI job."),
        quiet,
    )


def _option(name: str, default: Any, spec: Spec, per_layer: bool) -> Callable[[F], F]:
    if spec.kind is bool:
        return click.option(flag(name), is_flag=True, help=spec.help)
    item: click.ParamType[Any]
    if spec.choices:
        item, metavar = click.Choice(spec.choices, case_sensitive=False), "|".join(spec.choices)
    elif spec.kind is str:
        return click.option(flag(name), metavar=spec.metavar, help=spec.help)
    else:
        item, metavar = (click.INT, "N") if spec.kind is int else (click.FLOAT, "X")
    return click.option(
        flag(name),
        type=_PerLayer(item) if per_layer else item,
        metavar=metavar,
        help=f"{spec.help}  [default: {spec.usual if default is None else default}]",
    )
