"""The formats that a model is exported in. Each one's library is imported only when needed."""

import os

from dbncli.errors import InputError
from dbncli.model import Model

SUFFIXES = (".onnx", ".safetensors", ".mat")
_LISTING = f"{', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}"


def export_format(path: str | os.PathLike[str]) -> str:
    """The suffix that names a file's format. Standard output, `-`, gets ONNX."""
    name = os.fspath(path)
    if name == "-":
        return ".onnx"
    for suffix in SUFFIXES:
        if name.lower().endswith(suffix):
            return suffix
    raise InputError(f"Cannot write {name}: its name must end in {_LISTING}.")


def exported(model: Model, suffix: str) -> bytes:
    """The content of a file with this suffix: always the same for the same model."""
    match suffix.lower():
        case ".onnx":
            from dbncli.export.onnx_model import to_onnx

            return to_onnx(model)
        case ".safetensors":
            from dbncli.export.torch_model import to_safetensors

            return to_safetensors(model)
        case ".mat":
            from dbncli.export.matlab_model import to_mat

            return to_mat(model)
    raise InputError(f"Cannot export as {suffix}: the format must be {_LISTING}.")
