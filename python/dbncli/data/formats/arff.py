"""Weka's ARFF: declared attributes, then a row on each line.

As in Weka, commas and white space both separate values, and `%` starts a comment anywhere outside
quotes. Tokens keep their quotes until their column is complete, so that `'?'` and `'{'` stay
distinct from a missing value and a brace.
"""

import contextlib
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pyarrow as pa

from dbncli.data.choices import Choices
from dbncli.data.column import Declared
from dbncli.data.content import unique_names
from dbncli.data.dataset import Dataset
from dbncli.data.options import ReadOptions
from dbncli.data.origin import Origin
from dbncli.data.text.numbers import NumberParser
from dbncli.data.written import ArrowBand
from dbncli.errors import InputError
from dbncli.system.machine import require_memory

_TOKEN = re.compile(r"""[^\0- ,%'"{}]+|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|['"{}]""")
_PUNCTUATION = re.compile(r"""[%'"{}]""")
_ESCAPE = re.compile(r"\\([0-3][0-7]{2}|[0-7]{1,2}|.)")
_ESCAPED = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_KINDS = dict.fromkeys(["numeric", "real", "integer"], "numeric") | {
    "string": "string",
    "date": "date",
}
_DECLARED: dict[str, Declared] = {
    "numeric": "number",
    "nominal": "category",
    "string": "text",
    "date": "date",
}
# The letters of Java's date formats, as `strptime` has them.
_DATE_CODES = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d"},
    **{"d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "a": "%p"},
}

_Lines = Iterator[tuple[int, list[str]]]  # Each line has its number and its tokens.


@dataclass(frozen=True)
class Arff:
    names: list[str]
    kinds: list[str]  # Each is "numeric", "nominal", "string" or "date".
    columns: list[list[str | None]]  # None stands for a question mark without quotes.
    lines: list[int]  # Each row was on this line, counted from 1.
    weights: list[float] | None  # If any row has a weight, the others have 1.


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str
    zero: str  # A sparse row that leaves the attribute out stands for this token.
    values: frozenset[str] = frozenset()  # A nominal attribute declares these.
    date_format: str = ""  # A date attribute may declare this, in Java's letters.


def read_arff(text: str, name: str, options: ReadOptions) -> Dataset:
    arff = parse_arff(text, name)
    cells = []
    for declared in dict.fromkeys(_DECLARED.values()):
        if positions := [i for i, kind in enumerate(arff.kinds) if _DECLARED[kind] == declared]:
            texts = pa.array(
                [cell for i in positions for cell in arff.columns[i]], pa.large_string()
            )
            cells.append(ArrowBand(np.array(positions), [texts.fill_null("")], declared))
    table = NumberParser(options, plain_means_plain=True).table(cells, unique_names(arff.names))
    lines, weights = arff.lines, arff.weights
    if weights and not any(weights):
        raise InputError(f"{name}: every row has the weight 0.")
    return Dataset(
        table,
        Origin.of_file(name, len(lines), lambda row: f"line {lines[row]}"),
        Choices(weights=np.divide(weights, np.mean(weights)) if weights else None),
    )


def parse_arff(text: str, name: str) -> Arff:
    lines = _tokenized(text, name)
    attributes = _header(lines, name)
    width, zeros = len(attributes), [attribute.zero for attribute in attributes]
    numbers: list[int] = []
    cells: list[str] = []
    weights: dict[int, float] = {}
    for number, row in lines:
        if len(row) > 3 and row[-1] == "}" and row[-3] == "{":
            weights[number] = _weight(row[-2], f"{name}, line {number}")
            del row[-3:]
        if row[0] == "{":
            if not numbers:  # A short file of sparse rows can stand for a huge table.
                require_memory(16 * width * max(map(text.count, "\r\n")), f"Reading {name}")
            row = _filled_in(row, zeros, f"{name}, line {number}")
        if len(row) != width:
            advice = "Write ? for a missing value" if len(row) < width else "Quote text with spaces"
            raise InputError(
                f"{name}, line {number} has {len(row)} cells, not {width}. "
                f"{advice}, or mend the line."
            )
        numbers.append(number)
        cells += row
    if not numbers:
        raise InputError(f"{name} has no rows after @data.")
    return Arff(
        [attribute.name for attribute in attributes],
        [attribute.kind for attribute in attributes],
        [_column(cells[i::width], each, numbers, name) for i, each in enumerate(attributes)],
        numbers,
        [weights.get(number, 1.0) for number in numbers] if weights else None,
    )


def _tokenized(text: str, name: str) -> _Lines:
    """The lines that hold more than a comment."""
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if line.isascii() and line.isprintable() and not _PUNCTUATION.search(line):
            tokens = line.replace(",", " ").split()  # This is the same, and faster.
        else:
            tokens = _TOKEN.findall(line)
            if tokens and tokens[-1][0] == "%":
                tokens.pop()
            if "'" in tokens or '"' in tokens:
                raise InputError(
                    f"{name}, line {number} has a quote that is never closed. Close it, or "
                    "write it as \\' or \\\" within a quoted value."
                )
        if tokens:
            yield number, tokens


def _header(lines: _Lines, name: str) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, (keyword, *rest) in lines:
        place = f"{name}, line {number}"
        if keyword.lower() == "@attribute":
            attributes.append(_attribute(rest, place))
        elif keyword.lower() == "@data":
            if rest or not attributes:
                raise InputError(f"{place}: put @data on a line of its own, below the attributes.")
            return attributes
        elif not keyword.startswith("@"):
            raise InputError(f"{place} is not a declaration. Put @data above the rows.")
    raise InputError(f"{name} has no @data line, and so no rows.")


def _attribute(tokens: list[str], place: str) -> _Attribute:
    if len(tokens) < 2:
        raise InputError(f"{place}: give the attribute both a name and a type.")
    name, declared = _unquoted(tokens[0]), tokens[1]
    if declared == "{":
        if "}" not in tokens[2:]:
            raise InputError(f"{place}: end the values of {name} with }} on the same line.")
        values = tokens[2 : tokens.index("}", 2)]
        zero = values[0] if values else "?"
        return _Attribute(name, "nominal", zero, frozenset(map(_unquoted, values)))
    if declared.lower() == "relational":
        raise InputError(
            f"{place}: {name} is a relational attribute, which dbn does not read. Flatten it "
            "with Weka's filter MultiInstanceToPropositional."
        )
    # KEEL's files follow the type with a range, as in real[0,1].
    if (kind := _KINDS.get(_unquoted(declared).lower().partition("[")[0])) is None:
        raise InputError(
            f"{place}: {name} has the unknown type {declared}. Declare it as numeric, string, "
            "date or {a,b}, and quote a name that has spaces."
        )
    date_format = _unquoted(tokens[2]) if kind == "date" and tokens[2:] else ""
    return _Attribute(name, kind, "0" if kind == "numeric" else "''", date_format=date_format)


def _weight(token: str, place: str) -> float:
    if not (_are_numbers([token]) and 0 <= float(token) < math.inf):
        raise InputError(f"{place} has the weight {token}. Give a number that is 0 or more.")
    return float(token)


def _filled_in(tokens: list[str], zeros: list[str], place: str) -> list[str]:
    """The full row that a sparse one, such as `{0 x, 3 y}`, stands for."""
    if tokens[-1] != "}" or len(tokens) % 2:
        raise InputError(f"{place} is not a whole sparse row. Write it as {{0 value, 3 value}}.")
    row, last = zeros.copy(), -1
    for index, value in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
        if not (index.isdecimal() and len(index) < 10 and last < int(index) < len(row)):
            raise InputError(
                f"{place} has the index {index}. Give rising indices from 0 to {len(row) - 1}."
            )
        last = int(index)
        row[last] = value
    return row


def _column(
    tokens: list[str], attribute: _Attribute, lines: list[int], name: str
) -> list[str | None]:
    if attribute.kind == "numeric" and _are_numbers([token for token in tokens if token != "?"]):
        return [None if token == "?" else token for token in tokens]
    cells: dict[str, str | None] = {}
    for token in dict.fromkeys(tokens):
        cell = cells[token] = None if token == "?" else _unquoted(token)
        if cell is None:
            continue
        if token in ("{", "}"):
            fault = "is a stray brace. Quote it, or remove it"
        elif attribute.kind == "numeric" and not _are_numbers([cell]):
            fault = "is not a number. Write ? for a missing value, or declare the type string"
        elif attribute.kind == "nominal" and cell not in attribute.values:
            fault = "is not among the declared values. Add it to the @attribute line"
        else:
            continue
        line = lines[tokens.index(token)]
        raise InputError(f"{name}, line {line}, column {attribute.name}: {token[:40]} {fault}.")
    if attribute.date_format and not attribute.date_format.startswith("yyyy-MM-dd"):
        cells = {token: c and _as_iso(c, attribute.date_format) for token, c in cells.items()}
    return [cells[token] for token in tokens]


def _as_iso(cell: str, date_format: str) -> str:
    """The date in a spelling that leaves no doubt, or as it is if the format does not fit it."""
    codes = re.sub(r"([a-zA-Z])\1*|'", lambda run: _DATE_CODES.get(run[0], run[0]), date_format)
    with contextlib.suppress(ValueError, re.error):
        moment = datetime.strptime(cell, codes.replace("'", ""))
        return str(moment if "y" in date_format else moment.time())
    return cell


def _are_numbers(texts: Sequence[str]) -> bool:
    try:
        sum(map(float, texts))
    except ValueError:
        return False
    joined = "".join(texts)
    return joined.isascii() and "_" not in joined  # Python takes more for a number than Weka does.


def _unquoted(token: str) -> str:
    return _ESCAPE.sub(_unescaped, token[1:-1]) if token[0] in "'\"" else token


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code, 8)) if code[0] in "01234567" else _ESCAPED.get(code, code)
