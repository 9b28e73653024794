"""MATLAB's .mat files: version 5 through SciPy, and version 7.3, which is HDF5, through h5py."""

from typing import IO, Any

import numpy as np
import scipy.io
import scipy.sparse

from dbncli.data.matrices import Matrix
from dbncli.errors import InputError
from dbncli.files import peek
from dbncli.machine import require_memory


def read_matlab(file: IO[bytes], name: str) -> dict[str, Matrix]:
    """The arrays of numbers, and lists of text, in the shapes that MATLAB shows."""
    try:
        arrays = _hdf5(file, name) if peek(file, 10) == b"MATLAB 7.3" else _version_5(file)
        for array in filter(scipy.sparse.issparse, arrays.values()):
            array.check_format()
    except (InputError, MemoryError):
        raise
    except Exception as error:  # both libraries raise nearly every kind on a damaged file
        raise InputError(f"{name} is truncated or damaged ({error}).") from error
    # Single numbers are settings saved beside the data.
    return {key: array for key, array in arrays.items() if np.prod(array.shape) > 1}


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
