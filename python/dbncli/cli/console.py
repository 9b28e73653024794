"""Text for people: messages, aligned tables and JSON."""

import contextlib
import os
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import click

from dbncli.phrases import figure


def printable(text: str) -> str:
    """Users' text with control characters spelled out, so that it cannot drive the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def say(message: str) -> None:
    """Write to standard error. If nobody is listening, the work goes on."""
    try:
        click.echo(printable(message), err=True)
    except OSError:
        with contextlib.suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def show_json(value: Any) -> None:
    import msgspec

    click.echo(msgspec.json.format(msgspec.json.encode(value), indent=0))


def number(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return figure(value)
    return str(value)


def percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.2%}"


def table(rows: Iterable[Sequence[Any]], left: int = 1) -> str:
    """The rows as text, with the first `left` columns flush left and the rest right."""
    cells = [[printable(number(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            [*map(str.ljust, row[:left], widths), *map(str.rjust, row[left:], widths[left:])]
        ).rstrip()
        for row in cells
    )
