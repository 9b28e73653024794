"""The variables of a MATLAB file of version 5 to 7.2, through SciPy."""

from typing import IO, Any

import numpy as np
import scipy.io
from scipy.io.matlab import MatlabFunction, MatlabObject, MatlabOpaque, varmats_from_mat

from dbncli.data.formats.matlab.values import Cells, Structs, Unreadable, Value


def variables_in(file: IO[bytes]) -> dict[str, Value]:
    loaded = scipy.io.loadmat(file, spmatrix=False)
    # SciPy before 1.18 calls every object None, so that only the last one is left. Each has its
    # true name in the field s0.
    if isinstance(loaded.get("None"), MatlabOpaque):
        del loaded["None"]
        for key, part in varmats_from_mat(file):
            if key == "None":
                opaque = scipy.io.loadmat(part, spmatrix=False)[key]
                loaded[_text(opaque["s0"])] = opaque
    return {key: _value(each) for key, each in loaded.items() if not key.startswith("__")}


def _value(loaded: Any) -> Value:
    if loaded is None:  # SciPy gives this for a struct that has no fields.
        return Structs([])
    if isinstance(loaded, str):  # SciPy leaves its error message in the variable's place.
        return Unreadable("is damaged", "save it again")
    if isinstance(loaded, MatlabFunction):
        return Unreadable.of_class("function_handle")
    if isinstance(loaded, MatlabObject):
        return Unreadable.of_class(loaded.classname)
    if isinstance(loaded, MatlabOpaque):
        return Unreadable.of_class(_text(loaded["s2" if "s2" in loaded.dtype.names else "_Class"]))
    if fields := loaded.dtype.names:
        items = loaded.ravel(order="F")
        return Structs([{field: _value(item[field]) for field in fields} for item in items])
    if loaded.dtype.kind == "O":
        return Cells(list(map(_value, loaded.ravel(order="F"))), loaded.shape)
    if loaded.dtype.kind == "c":
        return Unreadable.complex(loaded.shape)
    if loaded.dtype.kind == "U" and loaded.size > 1:  # Spaces pad the rows of a char matrix.
        return np.strings.rstrip(loaded, " ")
    return loaded


def _text(field: Any) -> str:
    text = np.asarray(field).item()
    return text.decode("latin1") if isinstance(text, bytes) else str(text)
