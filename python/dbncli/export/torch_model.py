"""A model as a .safetensors file that loads into a torch.nn.Sequential."""

from typing import Any

import msgspec
import numpy as np
import safetensors.numpy

from dbncli.arrays import Floats
from dbncli.errors import InputError
from dbncli.export.description import describe
from dbncli.export.steps import SOFTMAX, Chain, Linear, Plain
from dbncli.model.model import Model

_LARGEST_HEADER = 99_000_000  # readers stop at 100 MB, which includes the list of tensors


def to_safetensors(model: Model) -> bytes:
    chain = Chain.of(model)
    modules = []
    tensors: dict[str, Floats] = {}
    for index, step in enumerate(chain.plain()):
        name, arguments, state = _module(step)
        modules.append([name, arguments])
        tensors |= {f"{index}.{key}": np.ascontiguousarray(each) for key, each in state.items()}
    description = describe(model, chain, first_index=0) | {"modules": modules}
    # One entry, because the library writes several in an order that changes from run to run.
    metadata = {"dbn": msgspec.json.encode(description, enc_hook=np.ndarray.tolist).decode()}
    if len(msgspec.json.encode(metadata)) > _LARGEST_HEADER:
        raise InputError(
            f"Describing this model's {model.encoding.units:,} visible units takes more than the "
            "100 MB that a .safetensors file has for it. Export it as .onnx or .mat."
        )
    return safetensors.numpy.save(tensors, metadata)


def _module(step: Plain) -> tuple[str, dict[str, Any], dict[str, Floats]]:
    """The step's class in torch.nn, the arguments of its constructor, and its state."""
    if isinstance(step, Linear):
        sizes = {"in_features": len(step.weight), "out_features": len(step.bias)}
        return "Linear", sizes, {"weight": step.weight.T, "bias": step.bias}
    return step.torch, {"dim": 1} if step == SOFTMAX else {}, {}
