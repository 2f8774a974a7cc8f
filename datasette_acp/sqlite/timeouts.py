"""Interrupting SQLite when an analysis is cancelled or passes a time limit."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..errors import AcpError
from ..messages import _
from ..progress import get_progress
from .connection import Connection
from .errors import translate_errors


@contextmanager
def enforce_timeout(
    connection: Connection,
    limit_ms: int | None = None,
    find_error: Callable[[], AcpError | None] = lambda: None,
) -> Iterator[None]:
    """Interrupt SQLite on cancellation, after `limit_ms`, or when `find_error` returns an error."""
    progress = get_progress()
    deadline = time.monotonic() + limit_ms / 1000 if limit_ms else math.inf
    error: AcpError | None = None

    def should_interrupt() -> bool:
        nonlocal error
        error = _make_timeout_error(limit_ms) if time.monotonic() > deadline else find_error()
        return bool(error) or progress.must_stop()

    connection.set_progress_handler(should_interrupt, 1000 if limit_ms else 100_000)
    try:
        with translate_errors(connection):
            yield
    except AcpError:
        progress.check()
        if error:
            raise error from None
        raise
    finally:
        connection.set_progress_handler(None, 0)


def _make_timeout_error(limit_ms: int | None) -> AcpError:
    return AcpError(
        "sql_time_limit",
        _(
            "The SQL ran past this site's limit of {limit} ms (sql_time_limit_ms). "
            "Simplify it, or use the table's own filters.",
            limit=limit_ms,
        ),
    )
