"""Weka's ARFF: declared attributes, then comma-separated rows."""

import csv
import re
from dataclasses import replace

from dbncli.data.dataset import Dataset
from dbncli.data.options import ReadOptions
from dbncli.data.table import Grid, Table
from dbncli.errors import InputError

_ATTRIBUTE = re.compile(r"""@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(\{?)""", re.IGNORECASE)


def read_arff(text: str, name: str, options: ReadOptions) -> Dataset:
    numbered = enumerate(map(str.strip, text.splitlines()), 1)
    lines = ((number, line) for number, line in numbered if line and not line.startswith("%"))
    names, nominal = [], []
    for _, line in lines:
        if line.lower() == "@data":
            break
        if attribute := _ATTRIBUTE.match(line):
            names.append(attribute[1].strip("'\""))
            nominal.append(bool(attribute[2]))
    numbers, rows = [], []
    for number, line in lines:
        if line.startswith("{"):
            raise InputError(f"{name}, line {number}: dbn does not read sparse ARFF; use libsvm.")
        quote = '"' if re.search(r'(^|,)\s*"', line) else "'"
        try:
            (row,) = csv.reader([line], quotechar=quote, escapechar="\\", skipinitialspace=True)
        except csv.Error as error:
            raise InputError(f"{name}, line {number}: {error}.") from error
        if len(row) != len(names):
            raise InputError(f"{name}, line {number} has {len(row)} cells, not {len(names)}.")
        numbers.append(number)
        rows.append(row)
    if not rows or not names:
        raise InputError(f"{name} has no rows after @data.")
    data = Table(names, [Grid.of_rows(rows, numbers)], name, options).whole()
    pairs = zip(data.content, nominal, strict=False)
    return replace(data, content=[replace(column, categorical=flag) for column, flag in pairs])
