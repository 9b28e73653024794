"""--config: options from a TOML file, which those on the command line override."""

import difflib
from collections.abc import Mapping
from typing import Any

import click

from dbncli.errors import InputError


def _options(command: click.Command) -> dict[str, click.Option]:
    return {
        flag.removeprefix("--"): option
        for option in command.params
        if isinstance(option, click.Option) and option.expose_value
        for flag in option.opts
        if flag.startswith("--") or len(option.opts) == 1
    }


def _load(context: click.Context, _: click.Parameter, path: str | None) -> None:
    """Make the file's values the command's defaults. Keys at the top serve each command that has
    them, and a table serves the command of its name."""
    if path is None:
        return
    import tomllib

    try:
        with open(path, encoding="utf-8-sig") as file:
            content = tomllib.loads(file.read(1 << 24))
    except (OSError, RecursionError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"Cannot read {path} as TOML: {cause}.") from error
    group = context.find_root().command
    assert isinstance(group, click.Group)
    known = {name: _options(command) for name, command in group.commands.items()}
    tables = {k: content.pop(k) for k in list(content) if isinstance(content[k], dict)}
    everywhere = {flag: option for each in known.values() for flag, option in each.items()}
    values = _checked(content, everywhere, path)
    for name, table in tables.items():
        if name.lower() not in known:
            raise InputError(f"{path}: [{name}] is not one of {', '.join(known)}.")
        own = _checked(table, known[name.lower()], f"{path}, [{name}]")
        values |= own if name.lower() == context.command.name else {}
    options = _options(context.command)
    context.default_map = {
        str(options[flag].name): _converted(value, options[flag], context, f"{path}: {flag}")
        for flag, value in values.items()
        if flag in options
    }


def _checked(table: Mapping[str, Any], known: Mapping[str, Any], place: str) -> dict[str, Any]:
    flags = {flag.lstrip("-"): flag for flag in known}
    values = {}
    for key, value in table.items():
        if (name := key.lower().replace("_", "-").lstrip("-")) not in flags:
            hint = "".join(f" Did you mean {n}?" for n in difflib.get_close_matches(name, flags, 1))
            raise InputError(f"{place}: there is no option {key}.{hint}")
        if flags[name] in values:
            raise InputError(f"{place}: {name} is given twice.")
        values[flags[name]] = value
    return values


def _converted(value: Any, option: click.Option, context: click.Context, place: str) -> Any:
    """Spell a TOML value as the command line would. It is checked here, so that an error can
    name the file."""

    def typed(item: Any) -> str:
        if isinstance(item, bool) and not option.is_flag:
            return "on" if item else "off"
        return ",".join(map(typed, item)) if isinstance(item, list) else str(item)

    texts = list(map(typed, value if option.multiple and isinstance(value, list) else [value]))
    try:
        for text in texts:
            option.type.convert(text, option, context)
    except (click.BadParameter, InputError) as error:
        raise InputError(f"{place}: {error}") from error
    return texts if option.multiple else texts[0]


config_option = click.option(
    "--config",
    metavar="FILE",
    is_eager=True,
    expose_value=False,
    callback=_load,
    help="Take options from a TOML file; flags win.",
)
