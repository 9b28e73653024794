"""However a file is cut into blocks, and wherever its rows are kept, it reads the same."""

import gzip
from dataclasses import replace

import numpy as np
import pyarrow.csv
import pyarrow.parquet
import pytest

from dbncli.data.dataset import Dataset
from dbncli.data.options import ReadOptions
from dbncli.data.reading.read import read_blocks, read_dataset
from dbncli.errors import InputError
from dbncli.inference.evaluation import evaluate
from dbncli.inference.streaming import accepted_blocks
from dbncli.system import storage
from helpers import finetune, houses, pretrain, write_csv

LINES = [
    "Survey\r\n\r\nname;size;note\r\n",
    *(
        f'n{i};{i},{500 if i > 300 else 25};"{"é" * (i > 400)}a\r\nb"\r\n' + "\r\n" * (i % 97 == 0)
        for i in range(500)
    ),
]


@pytest.fixture
def cut_small(monkeypatch):
    def cut():
        monkeypatch.setattr("dbncli.system.inputs.CHUNK_BYTES", 333)
        monkeypatch.setattr("dbncli.data.formats.typed._CELLS_PER_BATCH", 999)
        monkeypatch.setattr("dbncli.data.matrices._CELLS_PER_BLOCK", 1)
        monkeypatch.setattr(storage._pool, "budget", 0)

    return cut


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "gzip"])
def test_text(read, rows, cut_small, encoding):
    text = "".join(LINES)
    whole = read(gzip.compress(text.encode()) if encoding == "gzip" else text.encode(encoding))
    assert rows(whole)[401] == ("n401", 401.5, "éa\nb")
    cut_small()
    assert rows(read()) == rows(whole)
    blocks = list(read_blocks("data", ReadOptions()))
    assert len(blocks) > 5
    assert [row for block in blocks for row in rows(block)] == rows(whole)
    lines = [block.origin.line_of(row) for block in blocks for row in range(len(block))]
    assert lines == list(map(whole.origin.line_of, range(500)))
    assert lines[:2] == ["line 4", "line 7"]


def test_a_late_fault_names_its_line(read, cut_small):
    cut_small()
    for bad, cause in [("1,2,3", "has 3 cells"), ('1,"2', "quote")]:
        with pytest.raises(InputError, match=f"line 902.*{cause}"):
            read("a,b\n" + "1,2\n" * 900 + bad + "\n" + "1,2\n" * 900)


@pytest.mark.parametrize("name", ["h.csv", "h.parquet", "x.npz", "x.svm"])
def test_evaluation(read, cut_small, rng, name):
    write_csv("h.csv", houses(700))
    pyarrow.parquet.write_table(pyarrow.csv.read_csv("h.csv"), "h.parquet")
    values = rng.normal(size=(700, 5))
    np.savez("x.npz", X=np.vstack([values[:500].round(), values[500:]]), y=values[:, 0] > 0)
    with open("x.svm", "w") as file:
        file.writelines(f"{i % 3} {i % 3 + 1}:2 {i // 50 + 8}:3\n" for i in range(700))
    options = ReadOptions(target="price,rent" if name.startswith("h") else None)
    data = read_dataset(name, options)
    model = finetune(pretrain(data, (6,), epochs=2), data, epochs=2)
    whole = evaluate(model, [model.accept(data)], 1)
    cut_small()
    blocks = list(read_blocks(name, replace(options, schema=model.encoding.schema)))
    assert len(blocks) > 1 and all(isinstance(block, Dataset) for block in blocks)
    streamed = evaluate(model, accepted_blocks(model, blocks), 1)
    assert streamed["seen_in_training"] and streamed.keys() == whole.keys()
    assert streamed.get("confusion") == whole.get("confusion")
    numbers = {key: value for key, value in whole.items() if isinstance(value, int | float)}
    assert {key: streamed[key] for key in numbers} == pytest.approx(numbers, rel=1e-5)
