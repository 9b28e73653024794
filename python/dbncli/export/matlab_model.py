"""A model as a .mat file, for MATLAB and Octave."""

from dbncli.export.description import describe
from dbncli.export.mat_file import check_size, mat_file
from dbncli.export.steps import Chain
from dbncli.model.model import Model


def to_mat(model: Model) -> bytes:
    chain = Chain.of(model)
    check_size(chain.plain_bytes)
    steps = [{"kind": type(step).__name__.lower()} | vars(step) for step in chain.plain()]
    return mat_file(describe(model, chain, first_index=1) | {"steps": steps})
