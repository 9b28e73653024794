"""libsvm's sparse text: on each line a label, then `index:value` for each value that is not 0."""

from dataclasses import replace

import numpy as np
import scipy.sparse

from dbncli.data.dataset import MOST_COLUMNS, Dataset
from dbncli.errors import InputError


def read_libsvm(text: str, name: str) -> Dataset:
    labels, rows = [], []
    for number, line in enumerate(text.splitlines(), 1):
        if not (words := line.partition("#")[0].split()):
            continue
        label = "nan" if ":" in words[0] else words.pop(0)
        pairs = [word.split(":") for word in words if not word.startswith("qid:")]
        try:
            labels.append(float(label))
            rows.append(np.array(pairs, np.float64).reshape(len(pairs), 2))
        except ValueError as error:
            raise InputError(
                f"{name}, line {number}: expected a number, then pairs such as 3:1.5."
            ) from error
        indices = rows[-1][:, 0]
        if not np.all((indices >= 0) & (indices <= MOST_COLUMNS) & (indices == indices.round())):
            raise InputError(f"{name}, line {number}: indices run from 0 to {MOST_COLUMNS:,}.")
    indices, values = np.concatenate(rows).T
    first = int(indices.min(initial=1))
    starts = np.cumsum([0, *map(len, rows)])
    shape = (len(rows), int(indices.max(initial=1)) + 1 - first)
    matrix = scipy.sparse.csr_array((values, indices.astype(np.int64) - first, starts), shape)
    labelled = not np.isnan(labels).all()
    data = Dataset.from_array(matrix, np.array(labels) if labelled else None, name)
    return replace(data, first_index=first)
