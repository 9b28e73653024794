"""The processes that share a training run. Each takes part of every batch."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from dbncli.arrays import Array, Floats
from dbncli.errors import InputError

# How launchers tell each process the size of its job.
_LAUNCHER_SIZES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")


class Ranks:
    """A run in one process. Every rank must make the same calls in the same order."""

    rank, count = 0, 1
    neighbours = 1  # the ranks on these same cores, this one among them

    @property
    def leads(self) -> bool:
        """Whether this is the rank that reads checkpoints, writes and speaks."""
        return self.rank == 0

    def part_of(self, total: int) -> int:
        return -(-total // self.count)

    def own_seed(self, seed: int) -> int:
        return (seed + self.rank * 0x9E3779B9) % 2**32

    def all_reduce(self, weight: float) -> Callable[[Floats], None] | None:
        """Make the function by which the core replaces a gradient, in place, with its weighted
        mean over the ranks, whose weights sum to 1. A lone rank needs none."""
        return None

    def sum(self, values: Array) -> Array:
        return values

    def gather(self, content: bytes) -> list[bytes]:
        """Return every rank's content, in rank order. All must be of one length."""
        return [content]

    def broadcast(self, content: bytes) -> bytes:
        """Return the leader's content, on every rank."""
        return content

    def abort(self, status: int) -> None:
        """End the other ranks, which would otherwise wait for this one for ever."""


class MpiRanks(Ranks):
    """A run under MPI. Only plain buffers pass between ranks, never pickles."""

    def __init__(self) -> None:
        try:
            from mpi4py import MPI
        except (ImportError, RuntimeError) as error:
            raise InputError(
                "--mpi needs mpi4py and an MPI library: pip install 'dbncli[mpi]', and mpich if "
                f"the machine has no MPI ({str(error).splitlines()[0]})."
            ) from error
        self._mpi: Any = MPI
        self._world: Any = MPI.COMM_WORLD
        self.rank, self.count = self._world.Get_rank(), self._world.Get_size()
        launched = [name for name in _LAUNCHER_SIZES if os.environ.get(name, "1") != "1"]
        if self.count == 1 and launched:
            raise InputError(
                f"{launched[0]} is {os.environ[launched[0]]}, but MPI sees this rank alone. "
                f"Start the job with the launcher of {MPI.get_vendor()[0]}, which mpi4py uses."
            )
        machine = self._world.Split_type(MPI.COMM_TYPE_SHARED)
        self.neighbours = machine.Split(min(os.sched_getaffinity(0))).Get_size()

    def all_reduce(self, weight: float) -> Callable[[Floats], None] | None:
        def average(gradient: Floats) -> None:
            gradient *= np.float32(weight)
            self._world.Allreduce(self._mpi.IN_PLACE, gradient)

        return average if self.count > 1 else None

    def sum(self, values: Array) -> Array:
        total = np.empty_like(values)
        self._world.Allreduce(values, total)
        return total

    def gather(self, content: bytes) -> list[bytes]:
        parts = np.empty((self.count, len(content)), np.uint8)
        self._world.Allgather(np.frombuffer(content, np.uint8), parts)
        return [part.tobytes() for part in parts]

    def broadcast(self, content: bytes) -> bytes:
        size = self.sum(np.array([len(content) * self.leads]))[0]
        shared = bytearray(content if self.leads else int(size))
        self._world.Bcast(shared)
        return bytes(shared)

    def abort(self, status: int) -> None:
        if self.count > 1:
            self._world.Abort(status)
