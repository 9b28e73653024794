"""Parquet: one file, or a folder of them whose subfolders may be partitions such as site=north."""

import os
import re
from typing import IO
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet

from dbncli.data.formats.typed import TypedTable, reporting_damage
from dbncli.data.options import ReadOptions


def read_parquet(file: IO[bytes], name: str, options: ReadOptions) -> TypedTable:
    with reporting_damage(name):
        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        return TypedTable(
            parquet.schema_arrow,
            lambda n: parquet.iter_batches(n, use_threads=False),
            name,
            options,
        )


def read_partitions(folder: str, files: list[str], options: ReadOptions) -> TypedTable:
    """The files one after another, with a column for each key that their subfolders name."""
    from pyarrow import dataset as datasets  # which takes long to import

    with reporting_damage(folder):
        below = (os.path.relpath(os.path.dirname(file), folder) for file in files)
        keys = dict.fromkeys(key for path in below for key in re.findall(r"([^/=]+)=[^/]*", path))
        hive = datasets.HivePartitioning(pa.schema([(unquote(key), pa.string()) for key in keys]))
        found = datasets.dataset(files, partitioning=hive, partition_base_dir=folder)
        each = [found.schema, *(part.physical_schema for part in found.get_fragments())]
        schema = pa.unify_schemas(each, promote_options="permissive")
        options.explain(f"{folder}: a data set of {len(files):,} Parquet files.")
        dataset = found.replace_schema(schema)
        return TypedTable(
            schema,
            lambda n: dataset.to_batches(batch_size=n, use_threads=False, fragment_readahead=1),
            folder,
            options,
        )
