"""Click options made from the declared settings, and the arguments that commands share."""

import functools
from collections.abc import Callable
from typing import Any

import click

from dbncli.errors import InputError
from dbncli.settings.option import Option, Settings, flag

Command = Callable[..., None]


def expanded(_: click.Context, __: click.Parameter, sources: tuple[str, ...]) -> list[str]:
    from dbncli.system.inputs import expand

    return expand(sources)


model = click.argument("model_path", metavar="MODEL")
data = click.argument("data_paths", metavar="DATA...", nargs=-1, required=True, callback=expanded)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def output(help: str, **attributes: Any) -> Callable[[Command], Command]:
    return click.option("-o", "--output", metavar="FILE", help=help, **attributes)


def model_output(default: str) -> Callable[[Command], Command]:
    return output(f"The model to write; - for standard output.  [default: {default}]")


def check_one_standard_input(*sources: object) -> bool:
    """Refuse several inputs that are standard input, and return whether one of them is."""
    count = sum(isinstance(source, str) and source.partition(":")[0] == "-" for source in sources)
    if count > 1:
        raise InputError("Only one input can be `-`, standard input.")
    return bool(count)


def declared(**kinds: type[Settings]) -> Callable[[Command], Command]:
    """Give a command the options of each class. In place of their values, the command receives
    one instance of each class, under the keyword that it has here."""
    options = {name: option for kind in kinds.values() for name, option in kind.options().items()}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_settings(**arguments: Any) -> None:
            given = {name: arguments.pop(name) for name in options}
            command(**arguments, **{key: kind.from_options(given) for key, kind in kinds.items()})

        for name, option in reversed(options.items()):
            _click_option(name, option)(with_settings)
        return with_settings

    return decorate


class DeclaredType(click.ParamType[Any]):
    """Reads a number or a choice and checks its limits; for a per-layer option, a list of them."""

    def __init__(self, name: str, option: Option) -> None:
        self.name, self.option = name, option

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        option = self.option
        item: click.ParamType[Any] = click.INT if option.kind is int else click.FLOAT
        if option.choices:
            item = click.Choice(option.choices, case_sensitive=False)
        words = value.split(",") if option.per_layer else [value]
        values = [item.convert(word.strip(), param, ctx) for word in words]
        return option.convert(self.name, values if option.per_layer else values[0])


def _click_option(name: str, option: Option) -> Callable[[Command], Command]:
    """An option that is not given arrives as None, so that its field's own default applies."""
    shown = option.usual or ("" if option.kind is bool or option.repeated else option.default)
    help = option.help if shown in (None, "") else f"{option.help}  [default: {shown}]"
    flags = list(filter(None, [option.short, flag(name)]))
    if option.kind is bool:
        flags[-1] += f"/{flag('no_' + name)}" if option.default is None else ""
        return click.option(*flags, is_flag=True, default=option.default, help=help)
    return click.option(
        *flags,
        type=str if option.kind is str and not option.choices else DeclaredType(name, option),
        metavar=option.metavar or "|".join(option.choices) or ("N" if option.kind is int else "X"),
        multiple=option.repeated,
        required=option.repeated,
        help=help,
    )
