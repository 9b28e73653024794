"""PyTorch at its best."""

import ctypes

import torch

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # as glibc numbers them


def start_torch(threads: int) -> dict[str, str | None]:
    """Returns the library's entry in a report."""
    # Or each large tensor would come as fresh pages from the kernel.
    for setting in (_TRIM_THRESHOLD, _MMAP_THRESHOLD):
        ctypes.CDLL(None).mallopt(setting, 1 << 30)
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    return {"library": "PyTorch", "version": torch.__version__, "blas_kernel": None}
