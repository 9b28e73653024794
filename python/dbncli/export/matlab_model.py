"""A model as a .mat file, for MATLAB and Octave."""

from dbncli.export.description import describe
from dbncli.export.mat_file import check_size, mat_file
from dbncli.export.steps import Chain, Linear
from dbncli.model.model import Model


def to_mat(model: Model) -> bytes:
    chain = Chain.of(model)
    check_size(chain.plain_bytes)
    steps = [
        {"kind": "linear"} | vars(step) if isinstance(step, Linear) else {"kind": step.onnx.lower()}
        for step in chain.plain()
    ]
    return mat_file(describe(model, chain, first_index=1) | {"steps": steps})
