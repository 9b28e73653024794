"""Loads the C++ core, with the settings that its libraries read only while they load."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from dbncli._cpu import instruction_sets
from dbncli.errors import InputError

__all__ = ["core", "instruction_sets"]

# An OpenBLAS older than the CPU falls back to SSE kernels, several times slower.
_BLAS_KERNELS = {"avx2": "Haswell", "avx512": "SkylakeX", "avx512vnni": "SkylakeX"}


@contextmanager
def _load_settings() -> Iterator[None]:
    """Fill in what the user has not set, and leave the host program's environment as it was."""
    wanted = {
        "OPENBLAS_NUM_THREADS": "1",  # our threads call it; a pool of its own would fight them
        "GOMP_SPINCOUNT": "3000",  # libgomp's default spinning starves other jobs
    }
    if kernel := _BLAS_KERNELS.get(instruction_sets()[-1]):
        wanted["OPENBLAS_CORETYPE"] = kernel
    added = {name: value for name, value in wanted.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


with _load_settings():
    from dbncli import _core as core

os.register_at_fork(
    before=core.prepare_fork, after_in_parent=core.finish_fork, after_in_child=core.finish_fork
)

if _forced := os.environ.get("DBN_ISA"):
    if _forced not in instruction_sets():
        raise InputError(
            f"DBN_ISA is {_forced}, but this CPU runs {', '.join(instruction_sets())}."
        )
    core.use_instruction_set(_forced)
