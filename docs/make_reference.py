"""Write reference.md from the commands themselves: python docs/make_reference.py"""

import inspect
import re
import textwrap
from pathlib import Path

import click

from dbncli.cli.main import dbn
from dbncli.cli.options import DeclaredType

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """\
# Command reference

Written by `python docs/make_reference.py` from the commands' own help. [Commands](commands.md)
has the rules that all of them follow.

The Tab key completes commands, options, choices and file names once your shell has this line:

| Shell | In | Line |
|---|---|---|
| bash 4.4 or later | `~/.bashrc` | `eval "$(_DBN_COMPLETE=bash_source dbn)"` |
| zsh | `~/.zshrc`, after `compinit` | `eval "$(_DBN_COMPLETE=zsh_source dbn)"` |
| fish | `~/.config/fish/completions/dbn.fish` | `_DBN_COMPLETE=fish_source dbn \\| source` |"""

Row = tuple[str, str, str]  # an option, its meaning and its default


def reference() -> str:
    blocks = [INTRODUCTION, "## dbn", *_help(dbn), _table(_rows(dbn))]
    for name, command in dbn.commands.items():
        pieces = command.collect_usage_pieces(click.Context(command))
        blocks += [f"## {name}", f"`dbn {name} {' '.join(pieces)}`", *_help(command)]
        blocks.append(_table(_rows(command)))
    return "\n\n".join(blocks) + "\n"


def _rows(command: click.Command) -> list[Row]:
    rows = []
    for option in command.params:
        if isinstance(option, click.Option) and not option.hidden:
            usage = " / ".join(filter(None, map(", ".join, [option.opts, option.secondary_opts])))
            if not option.is_flag:
                usage += " " + option.make_metavar(click.Context(command))
            if isinstance(option.type, DeclaredType) and option.type.option.per_layer:
                usage += "[,...]"
            meaning, _, default = (option.help or "").partition("[default: ")
            default = "required" if option.required else default.removesuffix("]")
            rows.append((usage, meaning.strip(), default))
    return rows


def _help(command: click.Command) -> list[str]:
    """Click leaves a paragraph that begins with a backspace unwrapped: those are the examples."""
    blocks = []
    for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
        if paragraph.startswith("\b"):
            example = re.sub(r"\A\x08\n(Examples?:\n)?", "", paragraph)
            paragraph = f"```sh\n{textwrap.dedent(example)}\n```"
        blocks.append(paragraph)
    return blocks


def _table(rows: list[Row]) -> str:
    cells = [("Option", "Meaning", "Default"), *((f"`{usage}`", *rest) for usage, *rest in rows)]
    escaped = ([cell.replace("|", r"\|") for cell in row] for row in cells)
    head, *body = (f"| {' | '.join(row)} |" for row in escaped)
    return "\n".join([head, "|---|---|---|", *body])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
