"""Sharing array work among threads. NumPy, Arrow and the core release the interpreter's lock."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def in_threads(
    compute: Callable[[Item], Outcome], items: Sequence[Item], threads: int
) -> Iterator[Outcome]:
    """As `map`. The threads keep one item each ahead of the caller, so few outcomes are held at
    once, and they end with the last item, so none is missed in a forked child."""
    if threads == 1 or len(items) <= 1:
        yield from map(compute, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Outcome]] = deque()
        for item in items:
            running.append(pool.submit(compute, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
