"""The variables of a MATLAB file of version 7.3, which is HDF5, through h5py.

MATLAB stores arrays by columns, so HDF5 shows each of them transposed.
"""

from typing import IO, Any

import h5py
import numpy as np
import scipy.sparse

from dbncli.arrays import Array
from dbncli.data.formats.matlab.values import Cells, Structs, Unreadable, Value
from dbncli.system.machine import memory_limit

_NUMBER_CLASSES = {"double", "single", "logical"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
_PLAIN_CLASSES = _NUMBER_CLASSES | {"char", "cell", "struct", ""}  # Other writers give no class.


def variables_in(file: IO[bytes]) -> dict[str, Value]:
    with h5py.File(file) as root:
        # The groups #refs# and #subsystem# hold the contents of cells and objects.
        return {key: _value(node, root) for key, node in _members(root).items() if key[0] != "#"}


def _value(node: Any, root: h5py.File) -> Value:
    if "MATLAB_empty" in node.attrs:
        return np.empty(0)
    if (matlab_class := _class_of(node)) not in _PLAIN_CLASSES:
        return Unreadable.of_class(matlab_class)
    if isinstance(node, h5py.Group):
        return _sparse(node) if "MATLAB_sparse" in node.attrs else _structs(node, root)
    if obstacle := _obstacle(node):
        return obstacle
    if h5py.check_ref_dtype(node.dtype):
        return Cells(_referred_to(node, root), node.shape[::-1])
    return _texts(node[()].T) if matlab_class == "char" else np.asarray(node[()]).T


def _class_of(node: Any) -> str:
    name = node.attrs.get("MATLAB_class", "")
    return name.decode("latin1") if isinstance(name, bytes) else str(name)


def _members(group: h5py.Group) -> dict[str, Any]:
    """Links are left out, since they may lead to other files."""
    return {
        key: group[key] for key in group if isinstance(group.get(key, getlink=True), h5py.HardLink)
    }


def _obstacle(node: h5py.Dataset) -> Unreadable | None:
    """The reason why the dataset's content cannot be used, if there is one."""
    if node.external or node.is_virtual:
        return Unreadable("is stored in other files", "save it in this file", node.size)
    if node.dtype.names == ("real", "imag") or node.dtype.kind == "c":
        return Unreadable.complex(node.shape)
    if node.dtype.kind not in "buif" and not h5py.check_ref_dtype(node.dtype):
        return Unreadable("is of no type that MATLAB writes", "save it as a plain matrix")
    if node.nbytes > memory_limit():
        what = f"takes {node.nbytes / 1e9:,.1f} GB, more than this job's memory"
        return Unreadable(what, "save a part of it", node.size)
    return None


def _referred_to(references: h5py.Dataset, root: h5py.File) -> list[Value]:
    return [_value(root[reference], root) for reference in references[()].flat]


def _structs(group: h5py.Group, root: h5py.File) -> Structs:
    fields = _members(group)
    # In a struct array, each field is an array of references that, unlike a cell, has no class.
    if fields and all(
        isinstance(node, h5py.Dataset)
        and h5py.check_ref_dtype(node.dtype)
        and not _class_of(node)
        and not _obstacle(node)
        for node in fields.values()
    ):
        items = zip(*(_referred_to(node, root) for node in fields.values()), strict=True)
        return Structs([dict(zip(fields, item, strict=True)) for item in items])
    return Structs([{field: _value(node, root) for field, node in fields.items()}])


def _sparse(group: h5py.Group) -> Value:
    parts = _members(group)
    if obstacle := next(filter(None, map(_obstacle, parts.values())), None):
        return obstacle
    starts = parts["jc"][()]
    shape = int(group.attrs["MATLAB_sparse"]), len(starts) - 1
    if not starts.any():  # A matrix of zeros is saved without values and row numbers.
        return scipy.sparse.csc_array(shape)
    return scipy.sparse.csc_array((parts["data"][()], parts["ir"][()], starts), shape)


def _texts(codes: Array) -> Array:
    """The rows of a char matrix, which is in UTF-16, without the spaces that pad them."""
    rows = [row.astype("<u2").tobytes().decode("utf-16-le", "replace") for row in codes]
    return np.array([row.rstrip(" ") for row in rows] if len(rows) > 1 else rows, str)
