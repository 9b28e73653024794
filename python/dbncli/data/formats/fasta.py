"""Aligned sequences in FASTA: a column `name`, then a column for each position."""

import re

import numpy as np

from dbncli.data.column import Column
from dbncli.data.dataset import Dataset
from dbncli.errors import InputError


def read_fasta(text: str, name: str) -> Dataset:
    titles, sequences = [], []
    for record in re.split(r"(?m)^[ \t]*>", text)[1:]:
        title, _, letters = record.partition("\n")
        titles.append(title.strip().lstrip(">"))
        sequences.append("".join(letters.split()).upper().replace(".", "-"))
        if not sequences[-1] or len(sequences[-1]) != len(sequences[0]):
            raise InputError(
                f"{name}: sequence {len(titles)} ({titles[-1]}) has {len(sequences[-1])} letters, "
                f"and the first has {len(sequences[0])}. The sequences must be aligned."
            )
    letters = np.array(sequences).view("U1").reshape(len(sequences), -1)
    return Dataset(
        name,
        [Column.of_words(np.array(titles)), *map(Column.of_words, letters.T)],
        ["name", *(f"position{number + 1}" for number in range(letters.shape[1]))],
        line_of=lambda row: f"sequence {row + 1}",
        alphabet=True,
        ignored=(0,),
    )
