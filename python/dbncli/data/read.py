"""From a name on the command line to a dataset. A file's format is told by its content."""

from collections.abc import Mapping
from typing import IO

from dbncli.arrays import Array
from dbncli.data import naming
from dbncli.data.dataset import Dataset
from dbncli.data.idx import is_idx, read_idx
from dbncli.data.npy import NPY_MAGIC, ZIP_MAGIC, Archive, read_npy
from dbncli.errors import InputError
from dbncli.files import display_name, open_input, peek, size_of, split_selector


def read_dataset(source: str, labels_source: str | None = None) -> Dataset:
    """Read `FILE` or `FILE:NAME`, with its own labels or those of `labels_source`."""
    path, selector = split_selector(source)
    name = display_name(path)
    with open_input(path) as file:
        arrays = _arrays_in(file, name)
        if "layer0.weight" in arrays and selector is None:
            raise InputError(f"{name} is a model, not data. The model comes first, then the data.")
        features = naming.pick_features(arrays, selector, name)
        labels: Array | None
        if labels_source is not None:
            labels = _read_labels(labels_source)
        else:
            partner = naming.labels_for(features, arrays, name)
            labels = None if partner is None else arrays[partner]
        return Dataset.from_array(arrays[features], labels, display_name(source))


def _read_labels(source: str) -> Array:
    path, selector = split_selector(source)
    name = display_name(path)
    with open_input(path) as file:
        arrays = _arrays_in(file, name)
        return arrays[naming.pick_labels(arrays, selector, name)]


def _arrays_in(file: IO[bytes], name: str) -> Mapping[str, Array]:
    head = peek(file, 8)
    if head.startswith(ZIP_MAGIC):
        return Archive(file, name)
    if head.startswith(NPY_MAGIC):
        return {"X": read_npy(file, size_of(file), name)}
    if is_idx(head):
        return {"X": read_idx(file, size_of(file), name)}
    if head.startswith(b"\x80"):
        raise InputError(f"{name} is a pickle, which is unsafe to load. Save it with numpy.savez.")
    raise InputError(f"{name} is not a .npz, .npy or IDX file.")
