"""A column reads the same whichever columns share its band, and plain ones are never taken out."""

import numpy as np
import pandas as pd
import pytest

from dbncli.data.band import Band
from dbncli.data.options import ReadOptions
from dbncli.data.reading.read import read_dataset
from dbncli.data.text.cutting import cut_cells
from dbncli.encoding.fit import fit_encoding
from dbncli.errors import InputError
from dbncli.settings.reading import InMemory
from dbncli.settings.training import EncodingSettings

SPELLINGS = [
    ["0.5", "-12.25", "3e2"],
    ["0.5", "", "NA", "7", "?"],
    ["1", "2", "255"],
    ["1", "2", "3", "4", "ND"],
    ["007", "12", "031"],
    ["red", "green", "NA", ""],
    ["5%", "$3", "(4)"],
    ["2020-01-02", "2021-03-04"],
    ["1", "inf", "2.5", "3", "4"],
    ["0.5", "0.25", "0.75", "-999"],
]


def as_text(columns, separator=";"):
    names = [f"c{number}" for number in range(len(columns))]
    return "".join(separator.join(row) + "\n" for row in [names, *zip(*columns, strict=True)])


def described(data):
    """Everything that is known of each column, and the units that it becomes."""
    encoding = fit_encoding(data, EncodingSettings(numeric="c3"))
    units = encoding.apply(data).values(slice(0, len(data)))
    columns = [
        (c.numbers.dtype, c.numbers.tobytes(), list(c.words), c.word_counts(), c.mark)
        for c in map(data.column, range(data.width))
    ]
    return columns, encoding, units.tobytes()


@pytest.mark.parametrize("threads", [1, 3])
def test_bands_change_nothing(read, rng, monkeypatch, threads):
    kinds = [*range(len(SPELLINGS)), *rng.choice([0, 0, 0, 1, 2, 4, 5, 6, 7, 8, 9], 50)]
    text = as_text([rng.choice(SPELLINGS[kind], 200) for kind in kinds])
    together = read(text)
    monkeypatch.setattr("dbncli.data.text.numbers._CELLS_PER_PIECE", 1)
    monkeypatch.setattr("dbncli.data.text.cutting._SMALLEST_PIECE", 1)
    monkeypatch.setattr("dbncli.data.text.cutting._BYTES_PER_COLUMN", 100)
    alone = read(threads=threads)
    assert len(together.content.bands) < len(alone.content.bands) == len(kinds)
    monkeypatch.setattr("dbncli.encoding.fit._CELLS_AT_ONCE", 1)
    expected = described(alone)
    monkeypatch.undo()
    assert described(together) == expected


def test_columns_of_one_band_may_have_different_decimal_marks(read):
    data = read("a;b;c\n0,5;$0.5;x\n1,25;$1.25;y\n2,75;$2.75;z\n1,234;$1,234;x\n")
    assert [data.column(i).numbers[-1] for i in range(2)] == [1.234, 1234]
    assert [data.column(i).mark for i in range(2)] == [",", None]


@pytest.mark.parametrize("gap", ["", "NA"])
def test_a_gap_does_not_hide_doubtful_points(read, gap):
    data = read(as_text([["850", "1.048", gap, "2.500", "1200"], list("abcde")]))
    with pytest.raises(InputError, match="decimals or thousands"):
        fit_encoding(data, EncodingSettings())


@pytest.mark.parametrize("form", ["text", "frame", "records"])
def test_a_wide_table_of_numbers_is_not_read_column_by_column(read, rng, monkeypatch, form):
    frame = pd.DataFrame(rng.normal(size=(30, 600)).round(2)).add_prefix("x")
    frame = frame.mask(rng.random(frame.shape) < 0.02)
    frame[frame.columns[::3]] = rng.integers(0, 9, (30, 200))
    frame[frame.columns[::7]] = rng.integers(0, 2, (30, 86))
    taken, column = [], Band.column
    monkeypatch.setattr(Band, "column", lambda *given: taken.append(1) or column(*given))
    if form == "text":
        data = read(frame.to_csv(index=False, na_rep="NA"))
    else:
        values = frame if form == "frame" else frame.to_dict("records")
        data = read_dataset([InMemory(values)], ReadOptions())
    encoding = fit_encoding(data, EncodingSettings())
    assert len(encoding.apply(data)) == 30 and data.names == list(frame)
    assert len(taken) <= 2 and len(data.content.bands) <= 2 and len(encoding.parts) <= 3
    np.testing.assert_array_equal(data.content.numbers(np.arange(600), 1), frame)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ('"a",é\n\n,""\n', [["a", ""], ["é", ""]]),
        ("1,2\n3\n", None),
        ('"1,2"\n', None),
        ('"a""b",2\n', None),
        ('5" pipe,"\n', None),
        ('","\n', None),
    ],
)
def test_only_lines_whose_separators_all_end_cells_are_cut(content, columns):
    cut = cut_cells(content.encode(), ",", 2, 1)
    assert (cut and [cut[0].column(i).cells().tolist() for i in range(2)]) == columns
