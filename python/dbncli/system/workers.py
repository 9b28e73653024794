"""Running small jobs side by side, in processes: threads would queue for the interpreter."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any, TypeVar

from dbncli.errors import RunError
from dbncli.system import storage
from dbncli.system.machine import usable_cores

T = TypeVar("T")

_inherited: list[Callable[[int], Any]] = []  # in a worker, the job


def side_by_side(job: Callable[[int], T], count: int, workers: int) -> Iterator[T]:
    """job(0), job(1) and so on. Each should use one thread, since the workers fill the cores."""
    lifeline, held_end = os.pipe()
    arguments = (job, workers, lifeline, held_end)
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start, arguments)
    try:
        for future in [pool.submit(_run, number) for number in range(count)]:
            yield future.result()
        pool.shutdown()
    except BrokenExecutor as error:
        raise RunError("A worker was killed, perhaps for memory: try fewer --threads.") from error
    finally:
        os.close(held_end)
        os.close(lifeline)
        pool.shutdown()


def _start(job: Callable[[int], Any], workers: int, lifeline: int, held_end: int) -> None:
    def end_with_parent() -> None:
        os.read(lifeline, 1)
        os._exit(1)

    os.close(held_end)
    threading.Thread(target=end_with_parent, daemon=True).start()
    os.sched_setaffinity(0, usable_cores())  # OpenMP may have bound the parent to a single core.
    storage.divide_budget(workers)
    _inherited.append(job)


def _run(number: int) -> Any:
    return _inherited[0](number)
