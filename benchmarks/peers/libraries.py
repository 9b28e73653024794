"""NumPy and PyTorch behind the few operations that they spell differently."""

import ctypes
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

Array = Any  # of either library
DTYPES = ("float32", "bfloat16")
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # as glibc numbers them


class NumPy:
    """`xp` is the library's module, and `dtype` is the type in which it multiplies matrices."""

    xp: Any = np
    dtype: Any = np.float32

    def __init__(self) -> None:
        self.generator = np.random.Generator(np.random.SFC64(0))
        np.seterr(over="ignore")  # exp overflows to infinity, and a sigmoid is then rightly 0
        # Or each large array would come as fresh pages from the kernel.
        for setting in (_TRIM_THRESHOLD, _MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, 1 << 30)

    def describe(self) -> dict[str, str]:
        kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
        return {"library": f"NumPy {np.__version__}", "kernel": ", ".join(sorted(kernels))}

    def threads(self, count: int) -> AbstractContextManager[object]:
        return threadpool_limits(count, user_api="blas")

    def uniforms(self, *shape: int) -> Array:
        return self.xp.asarray(self.generator.random(shape, np.float32))

    def normals(self, *shape: int) -> Array:
        return self.generator.standard_normal(shape, np.float32)

    def sigmoid(self, x: Array) -> Array:
        """In place."""
        return np.reciprocal(np.add(np.exp(np.negative(x, out=x), out=x), 1, out=x), out=x)

    def take(self, rows: Array, numbers: Array) -> Array:
        return rows.take(numbers, axis=0)


class PyTorch(NumPy):
    """NumPy still draws the uniform numbers, five times as fast as PyTorch does on a CPU."""

    def __init__(self, dtype: str) -> None:
        import torch  # which takes a second that the other peers need not spend

        super().__init__()
        self.xp, self.dtype = torch, getattr(torch, dtype)
        torch.set_flush_denormal(True)
        torch.manual_seed(0)

    def describe(self) -> dict[str, str]:
        kernel = self.xp.backends.cpu.get_cpu_capability()
        return {"library": f"PyTorch {self.xp.__version__}", "kernel": kernel}

    @contextmanager
    def threads(self, count: int) -> Iterator[None]:
        self.xp.set_num_threads(count)
        yield

    def normals(self, *shape: int) -> Array:
        return self.xp.randn(shape)

    def sigmoid(self, x: Array) -> Array:
        return x.sigmoid_()

    def take(self, rows: Array, numbers: Array) -> Array:
        return rows.index_select(0, numbers)
