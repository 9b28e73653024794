"""Aligned sequences in FASTA: a column `name`, then a column for each position."""

import re

import numpy as np

from dbncli.data.band import Band
from dbncli.data.choices import Choices
from dbncli.data.column import Column
from dbncli.data.content import Table
from dbncli.data.dataset import Dataset
from dbncli.data.origin import Origin
from dbncli.errors import InputError

_GAPS = str.maketrans(".~", "--")
_UNKNOWN = "?"


def read_fasta(text: str, name: str) -> Dataset:
    titles, sequences = [], []
    for record in re.split(r"(?m)^[ \t]*>", re.sub(r"(?m)^;.*", "", text))[1:]:
        title, _, letters = record.partition("\n")
        titles.append(title.strip().lstrip(">"))
        sequences.append("".join(letters.split()).upper().translate(_GAPS))
        if not sequences[-1] or len(sequences[-1]) != len(sequences[0]):
            raise InputError(
                f"{name}: sequence {len(titles)} ({titles[-1]}) has {len(sequences[-1])} letters, "
                f"and the first has {len(sequences[0])}. The sequences must be aligned."
            )
    if not sequences:
        raise InputError(f"{name} holds no sequences: in FASTA, each follows a line like >name.")
    letters = np.array(sequences).view("U1").reshape(len(sequences), -1)
    letters[letters == _UNKNOWN] = ""
    columns = [np.array(titles), *letters.T]
    table = Table(
        [Band.of_column(position, Column.of_words(each)) for position, each in enumerate(columns)],
        ["name", *(f"position{number + 1}" for number in range(letters.shape[1]))],
        alphabet=True,
    )
    origin = Origin.of_file(name, len(table), lambda row: f"sequence {row + 1}")
    return Dataset(table, origin, Choices(ignored=(0,)))
