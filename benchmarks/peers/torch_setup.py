"""PyTorch at its best."""

import torch


def start_torch(threads: int) -> dict[str, str | None]:
    """Returns the library's entry in a report."""
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    return {"library": "PyTorch", "version": torch.__version__, "blas_kernel": None}
