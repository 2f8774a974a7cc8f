"""Applying a function to a stream of blocks on threads. numpy and file reads release the GIL."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context

THREAD_COUNT = 2


def map_on_threads[T, R](function: Callable[[T], R], items: Iterable[T]) -> Generator[R]:
    """Results in order, at most THREAD_COUNT ahead. `items` is iterated on the calling thread."""
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(THREAD_COUNT, "acp-block") as threads:
        for item in items:
            pending.append(threads.submit(copy_context().run, function, item))
            if len(pending) > THREAD_COUNT:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
