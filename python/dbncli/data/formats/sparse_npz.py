"""The .npz files of scipy.sparse.save_npz."""

from collections.abc import Mapping

from dbncli.arrays import Array
from dbncli.data.matrices import Matrix
from dbncli.errors import InputError
from dbncli.system.machine import require_memory


def is_sparse_npz(arrays: Mapping[str, Array]) -> bool:
    return all(key in arrays for key in ("format", "shape", "data"))


def read_sparse_npz(arrays: Mapping[str, Array], name: str) -> Matrix:
    """Built from checked arrays: scipy's own loader trusts their headers and their indices."""
    import scipy.sparse

    try:
        kind, (rows, columns) = arrays["format"].astype(str).item(), arrays["shape"].tolist()
        require_memory(16 * (rows + columns), f"Reading {name}")
        if kind == "coo":
            places = (arrays["row"], arrays["col"])
            return scipy.sparse.coo_array((arrays["data"], places), (rows, columns))
        make = {"csr": scipy.sparse.csr_array, "csc": scipy.sparse.csc_array}[kind]
        matrix = make((arrays["data"], arrays["indices"], arrays["indptr"]), (rows, columns))
        matrix.check_format()
    except (KeyError, OverflowError, TypeError, ValueError) as error:
        raise InputError(f"{name} is not a sound CSR, CSC or COO matrix ({error}).") from error
    return matrix
