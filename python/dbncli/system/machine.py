"""What this job may use of the machine: cores and memory."""

import functools
import math
import os
import resource
from collections.abc import Iterator
from pathlib import Path

from dbncli.errors import InputError
from dbncli.system.native import core

MOST_THREADS = 64  # that the core takes
_WORK_PER_THREAD = 2e6  # with less, handing it over costs more than it saves
_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


def usable_cores() -> set[int]:
    """The affinity mask; or, under OMP_PROC_BIND or OMP_PLACES, the cores that OpenMP uses.
    OpenMP has then narrowed the main thread's own mask to the first of them."""
    return core.bound_cores() or os.sched_getaffinity(0)


def default_threads(processes: int = 1) -> int:
    """OMP_NUM_THREADS if set, else the least of the usable cores, cgroup quota and Slurm share.
    So many processes of this job have the same cores."""
    if asked := _count("OMP_NUM_THREADS"):
        return asked
    limits = [max(1, cores // processes) for cores in (len(usable_cores()), *_cpu_quotas())]
    if slurm := _count("SLURM_CPUS_PER_TASK"):
        limits.append(slurm)
    return min(limits)


def thread_count(asked: int | None, processes: int = 1) -> int:
    """The threads of --threads, or else the default, within what the core takes."""
    return min(asked or default_threads(processes), MOST_THREADS)


def useful_threads(work: float, threads: int) -> int:
    """How many to use on one update or sweep, of so many products of a weight with a state."""
    return max(1, min(threads, int(work / _WORK_PER_THREAD)))


def memory_limit() -> int:
    """The bytes that this process may use: the least of the machine's, the cgroups' and
    ulimit's."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for group in _control_groups("memory"):
        for name in ("memory.max", "memory.limit_in_bytes"):
            limits += [int(word) for word in _words(group / name) if word.isdigit()]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_DATA, resource.RLIMIT_AS)]
    return min(limit for limit in limits if limit != resource.RLIM_INFINITY)


def require_memory(needed: int, purpose: str) -> None:
    """Refuse at once what would otherwise end in the kernel killing the job."""
    if needed > (limit := memory_limit()):
        raise InputError(
            f"{purpose} needs {needed / 1e9:,.1f} GB of memory, "
            f"and this job may use {limit / 1e9:,.1f} GB."
        )


def _count(variable: str) -> int:
    first = os.environ.get(variable, "").split(",")[0].strip()
    return int(first) if first.isdecimal() else 0


@functools.cache
def _cpu_quotas() -> list[int]:
    """They are read once, since that takes longer than answering a row."""
    quotas = []
    for group in _control_groups("cpu"):
        words = _words(group / "cpu.max") or (
            _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us")
        )
        if len(words) == 2 and words[0].isdigit():
            quotas.append(max(1, math.floor(int(words[0]) / int(words[1]))))
    return quotas


def _control_groups(controller: str) -> Iterator[Path]:
    """This process's cgroup folders (version 2 or 1) and their ancestors, which all bind it."""
    for line in _words(_MEMBERSHIP):
        _, controllers, path = [*line.split(":", 2), "", ""][:3]
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            for mount in _mounts(controllers):
                yield from (mount / part for part in (group, *group.parents))


def _mounts(controllers: str) -> list[Path]:
    """Where these controllers may be mounted. Those that share a folder can be in another order
    in its name, and each usually has a link to it."""
    wanted = set(controllers.split(","))
    if not controllers:
        return [_CGROUPS]
    return [folder for folder in _CGROUPS.glob("*") if set(folder.name.split(",")) <= wanted]


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []
