"""Synthetic data. As a script, it writes random binary rows to an .npz.

It is a script because a child's peak memory starts from its parent's, which must stay small.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from scipy import sparse

BLOCK_ROWS = 10_000
FAMILIES = 20  # of rows that are alike, which give the hidden units something to learn


def write_categories(path: Path, rows: int, columns: int, categories: int) -> None:
    """Like an alignment of sequences: in each column, a family favours a few categories."""
    generator = np.random.default_rng(0)
    shares = generator.dirichlet(np.full(categories, 0.3), (FAMILIES, columns))
    shares = 0.9 * shares + 0.1 / categories  # no category is too rare to get a unit
    families = [
        np.transpose([generator.choice(categories, rows // FAMILIES, p=each) for each in family])
        for family in shares
    ]
    np.savez(path, X=generator.permutation(np.concatenate(families)).astype(np.uint8))


def write_word_counts(path: Path, rows: int, vocabulary: int, mean_length: int) -> None:
    """Sparse documents of log-normal length. Each family varies Zipf's law in its own way."""
    generator = np.random.default_rng(0)
    odds = generator.lognormal(size=(FAMILIES, vocabulary)) / np.arange(1, vocabulary + 1)
    lengths = generator.lognormal(sigma=0.7, size=rows)
    lengths = np.ceil(lengths * mean_length / lengths.mean()).astype(int)
    documents = np.repeat(np.arange(rows), lengths)
    words = np.empty_like(documents)
    for family, shares in enumerate(odds / odds.sum(axis=1, keepdims=True)):
        own = documents % FAMILIES == family
        words[own] = generator.choice(vocabulary, own.sum(), p=shares)
    counts = sparse.csr_matrix((np.ones_like(words), (documents, words)), (rows, vocabulary))
    sparse.save_npz(path, counts, compressed=False)


def write_customers(path: Path, rows: int, seed: int) -> None:
    """A CSV file of twelve numbers and four categories, and a noisy `target` of yes or no. Its
    log-odds have curves, thresholds, products and effects of categories; three numbers and one
    category are useless. Tables of any seed follow the same rule."""
    rule, generator = np.random.default_rng(0), np.random.default_rng(seed)
    x = generator.normal(size=(12, rows))
    x[1] = 0.6 * x[0] + 0.8 * x[1]
    sizes = 3, 12, 100, 8
    kinds = [(size * generator.random(rows) ** 2).astype(int) for size in sizes]
    effects = [rule.normal(size=size)[kind] for size, kind in zip(sizes, kinds, strict=True)]
    curves = np.sin(2 * x[0]) + 0.5 * x[1] ** 2 - np.abs(x[2])
    thresholds = 1.5 * (x[3] > 0.7) - 2 * ((x[4] < -0.5) & (x[5] > 0))
    products = 0.8 * x[6] * x[7] + effects[0] * x[8]
    log_odds = curves + thresholds + products + 0.7 * effects[1] + 0.5 * effects[2] - 1

    x[2::3] = np.exp(x[2::3])  # skewed, as amounts of money are
    columns = {
        f"number{place}": pa.array(
            values.round(3), mask=generator.random(rows) < 0.01 * (place % 2)
        )
        for place, values in enumerate(x)
    }
    for place, (size, kind) in enumerate(zip(sizes, kinds, strict=True)):
        columns[f"kind{place}"] = np.array([f"level_{level}" for level in range(size)])[kind]
    columns["target"] = np.where(generator.logistic(size=rows) < log_odds, "yes", "no")
    write_csv(path, pa.table(columns))


def write_csv(path: Path, table: pa.Table) -> None:
    """Without quotes, which PyArrow would put around the names and all text."""
    with path.open("wb") as file:
        file.write(",".join(table.column_names).encode() + b"\n")
        options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
        pyarrow.csv.write_csv(table, file, options)


TABLES = {
    "groups21": partial(write_categories, rows=60_000, columns=31, categories=21),
    "groups4": partial(write_categories, rows=60_000, columns=60, categories=4),
    "words": partial(write_word_counts, rows=20_000, vocabulary=2_000, mean_length=80),
}


def table(name: str, folder: Path) -> Path:
    """One of TABLES, written once into the folder."""
    path = folder / f"{name}.npz"
    if not path.exists():
        TABLES[name](path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("rows", type=int)
    parser.add_argument("columns", type=int)
    parser.add_argument("density", type=float, help="the share of ones")
    options = parser.parse_args()

    generator = np.random.default_rng(0)
    rows = np.empty((options.rows, options.columns), np.uint8)
    for start in range(0, len(rows), BLOCK_ROWS):
        block = rows[start : start + BLOCK_ROWS]
        block[:] = generator.random(block.shape, dtype=np.float32) < options.density
    rows[0], rows[1] = 0, 1  # every column has both values, even at density 1
    np.savez(options.path, X=rows)


if __name__ == "__main__":
    main()
