"""Random tables in random dialects and formats: the same cells come back, each record gets one
result, and that result does not depend on the other records."""

import bz2
import csv
import gzip
import io
import os
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest

import dbncli

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "60"))
WORDS = [
    "red",
    "Zürich",
    "New York",
    "NA",
    "a,b",
    "x;y",
    'say "hi"',
    "two\nlines",
    "£5 off",
    "+",
    "#1",
]


def random_table(rng):
    """Columns by name, whose cells are numbers, text or None. The first has no gaps."""
    count, columns = rng.integers(25, 60), {}
    for number in range(rng.integers(2, 7)):
        kind = rng.choice(["real", "whole", "text"]) if number else "real"
        if kind == "text":
            cells = rng.choice(rng.choice(WORDS, 3, replace=False), count).tolist()
        elif kind == "whole":
            cells = rng.integers(-50, 5000, count).tolist()
        else:
            cells = rng.normal(0, 10.0 ** rng.integers(4), count).round(rng.integers(1, 5)).tolist()
        gaps = (rng.random(count) < rng.choice([0, 0.1])) & (number > 0)
        name = f"{rng.choice(['size', 'unit price', 'Größe'])} {'abcdefg'[number]}"
        columns[name] = [None if gap else cell for cell, gap in zip(cells, gaps, strict=True)]
    return columns


class Dialect:
    """One way of saving tables."""

    def __init__(self, rng):
        self.kind = rng.choice(["text", "xlsx", "parquet"], p=[0.8, 0.1, 0.1])
        self.separator, self.mark = rng.choice(list(",;\t|")), rng.choice(list(".,"))
        self.quoting = int(rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
        self.newline = rng.choice(["\n", "\r\n", "\r"])
        self.encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
        self.pack = rng.choice([bytes, gzip.compress, bz2.compress])
        self.title, self.empty_rows = rng.random(2) < 0.3

    def save(self, columns, path):
        if self.kind == "parquet":
            return pd.DataFrame(columns).to_parquet(path)
        lines = [list(columns), *map(list, zip(*columns.values(), strict=True))]
        if self.empty_rows:
            lines[2:2] = [[None] * len(columns), []]
        if self.title:
            lines[:0] = [["Results"], []]
        if self.kind == "xlsx":
            book = openpyxl.Workbook()
            for line in lines:
                book.active.append(line)
            return book.save(path)
        text = io.StringIO()
        csv.writer(text, delimiter=self.separator, quoting=self.quoting).writerows(
            [repr(c).replace(".", self.mark) if isinstance(c, float) else c for c in line]
            for line in lines
        )
        content = text.getvalue().replace("\r\n", self.newline).encode(self.encoding)
        return path.write_bytes(self.pack(content))


@pytest.mark.parametrize("seed", range(3 * ROUNDS))
def test_the_same_cells_come_back(read, rows, tmp_path, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    columns = random_table(rng)
    Dialect(rng).save(columns, tmp_path / "data")
    monkeypatch.setattr("dbncli.system.inputs.CHUNK_BYTES", int(rng.choice([97, 1 << 20])))
    data = read()
    assert (data.names, rows(data)) == (list(columns), list(zip(*columns.values(), strict=True)))


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_rows_result_is_its_own(tmp_path, seed):
    warnings.simplefilter("ignore", dbncli.DataWarning)
    rng, path = np.random.default_rng(seed), tmp_path / "data"
    columns, dialect = random_table(rng), Dialect(rng)
    dialect.save(columns, path)
    model = dbncli.pretrain(path, layers="auto,4", epochs=0, init_std=1.0, threads=1)
    whole = model.transform(path)
    assert len(whole) == len(next(iter(columns.values())))
    for size in (1, 1, 2, 5, len(whole)):
        chosen = rng.permutation(len(whole))[:size]
        names = rng.permutation(list(columns)).tolist()
        saving = dialect if size < len(whole) else Dialect(rng)
        saving.save({name: [columns[name][row] for row in chosen] for name in names}, path)
        try:
            features = model.transform(path)
        except dbncli.InputError as error:  # it may not prove a mark unlike the training file's
            assert saving is not dialect and "--decimal" in str(error)
            features = model.transform(path, decimal=str(saving.mark))
        np.testing.assert_allclose(features, whole[chosen], atol=1e-6)
