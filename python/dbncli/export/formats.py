"""The formats that a model is exported in. Each one's library is imported only when needed."""

from dataclasses import replace

from dbncli.errors import InputError
from dbncli.model.model import Model

SUFFIXES = (".onnx", ".safetensors", ".mat")
_LISTING = f"{', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}"


def export_format(name: str) -> str:
    """The suffix that names a file's format. Standard output, `-`, gets ONNX."""
    if name == "-":
        return ".onnx"
    for suffix in SUFFIXES:
        if name.lower().endswith(suffix):
            return suffix
    raise InputError(f"Cannot write {name}: its name must end in {_LISTING}.")


def as_exported(model: Model) -> Model:
    """The model with only the inputs that its export takes. Times reach nothing but a fine-tuned
    network on ramps."""
    model, _ = model.reconstructing
    if model.network and model.network.members[0][0].ramps:
        return model
    return replace(model, encoding=model.encoding.without_times)


def exported(model: Model, suffix: str) -> bytes:
    """The content of a file with a suffix from `export_format`. The same model always gives the
    same bytes."""
    model = as_exported(model)
    match suffix:
        case ".onnx":
            from dbncli.export.onnx_model import to_onnx

            return to_onnx(model)
        case ".safetensors":
            from dbncli.export.torch_model import to_safetensors

            return to_safetensors(model)
        case _:
            from dbncli.export.matlab_model import to_mat

            return to_mat(model)
