"""MATLAB's .mat files: version 5 through SciPy, and version 7.3, which is HDF5, through h5py."""

from typing import IO, Any

import numpy as np
import scipy.io
import scipy.sparse

from dbncli.data.formats.isolation import converted
from dbncli.data.formats.npy import Archive
from dbncli.data.formats.sparse_npz import read_sparse_npz
from dbncli.data.matrices import Matrix
from dbncli.errors import InputError
from dbncli.files import peek, size_of
from dbncli.machine import require_memory

_SPARSE_PARTS = ("format", "shape", "data", "indices", "indptr")


def read_matlab(file: IO[bytes], name: str) -> dict[str, Matrix]:
    """The arrays of numbers, and lists of text, in the shapes that MATLAB shows."""
    with converted(lambda npz: _convert(file, name, npz), name, size_of(file)) as npz:
        saved, arrays = Archive(npz, name), {}
        for entry in saved:
            part, _, key = entry.partition("/")
            if part == "dense":
                arrays[key] = saved[entry]
            elif part == "format":
                arrays[key] = read_sparse_npz({p: saved[f"{p}/{key}"] for p in _SPARSE_PARTS}, name)
        return arrays


def _convert(file: IO[bytes], name: str, npz: IO[bytes]) -> None:
    arrays = _hdf5(file, name) if peek(file, 10) == b"MATLAB 7.3" else _version_5(file)
    entries: dict[str, Any] = {}
    for key, array in arrays.items():
        if scipy.sparse.issparse(array):
            entries |= {f"{part}/{key}": getattr(array, part) for part in _SPARSE_PARTS}
        elif array.size > 1:  # single numbers are settings saved beside the data
            entries[f"dense/{key}"] = array
    np.savez(npz, allow_pickle=False, **entries)


def _version_5(file: IO[bytes]) -> dict[str, Matrix]:
    arrays = {}
    for key, value in scipy.io.loadmat(file, spmatrix=False).items():
        if key.startswith("__"):
            continue
        if value.dtype == object and all(_is_text(cell) for cell in value.flat):
            value = np.array(["".join(cell) for cell in value.flat]).reshape(value.shape)
        if value.dtype.kind in "buifU":
            arrays[key] = value
    return arrays


def _is_text(cell: Any) -> bool:
    return isinstance(cell, np.ndarray) and cell.dtype.kind == "U"


def _hdf5(file: IO[bytes], name: str) -> dict[str, Matrix]:
    import h5py

    def read(group: h5py.Group, key: str) -> Any:
        node = group[key]
        if node.external or node.is_virtual:
            raise InputError(f"{name}: {key} is stored in other files, which dbn does not follow.")
        require_memory(node.nbytes, f"Reading {name}:{key}")
        return node[()]

    arrays = {}
    with h5py.File(file) as root:
        for key in root:
            if not isinstance(root.get(key, getlink=True), h5py.HardLink):
                continue
            node = root[key]
            if "MATLAB_sparse" in node.attrs:
                parts = tuple(read(node, part) for part in ("data", "ir", "jc"))
                shape = (int(node.attrs["MATLAB_sparse"]), len(parts[2]) - 1)
                arrays[key] = scipy.sparse.csc_array(parts, shape)
            elif (
                isinstance(node, h5py.Dataset)
                and node.dtype.kind in "buif"
                and node.attrs.get("MATLAB_class") != b"char"
                and "MATLAB_empty" not in node.attrs
            ):
                arrays[key] = read(root, key).T  # MATLAB stores by columns
    return arrays
