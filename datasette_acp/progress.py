"""A running job: how far it is, whether it must stop, and the resources that it may use."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from .errors import AcpError
from .messages import _


@dataclass(frozen=True)
class Cost:
    memory: float = 0  # bytes
    disk: float = 0  # bytes of temporary files
    cells: float = 0  # cells to process, as a measure of time

    def __add__(self, other: Cost) -> Cost:
        return Cost(self.memory + other.memory, self.disk + other.disk, self.cells + other.cells)

    def __sub__(self, other: Cost) -> Cost:
        return Cost(self.memory - other.memory, self.disk - other.disk, self.cells - other.cells)

    def exceeds(self, limit: Cost) -> bool:
        return self.memory > limit.memory or self.disk > limit.disk or self.cells > limit.cells


@dataclass(frozen=True)
class TimeLimit:
    milliseconds: int
    setting: str = "time_limit_ms"  # the one that raises it


def make_cancelled_error() -> AcpError:
    return AcpError("cancelled", _("The analysis was cancelled. Ask for it again."), 503)


class Progress:
    """On its own it grants everything. The executors' subclasses enforce a site's budgets."""

    max_disk: float = math.inf  # bytes that one temporary file may grow to

    def __init__(self, time_limit: TimeLimit | None = None) -> None:
        self.time_limit = time_limit
        self.started: float | None = None
        self.cancelled = False
        self.rows_read = 0
        self.fraction = 0.0

    @contextmanager
    def track_job(self) -> Iterator[None]:
        """Start the clock. It is a context variable because cached results outlive their job."""
        self.started = time.monotonic()
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    @property
    def seconds(self) -> float:
        return 0.0 if self.started is None else time.monotonic() - self.started

    @property
    def seconds_left(self) -> float | None:
        if not 0 < self.fraction < 1:
            return None
        return self.seconds * (1 - self.fraction) / self.fraction

    def report(self, rows_read: int, fraction: float) -> None:
        self.rows_read, self.fraction = rows_read, fraction

    def advance(self, rows_read: int, fraction: float) -> None:
        self.report(rows_read, fraction)
        self.check()

    def reserve(self, purpose: str, cost: Cost) -> None:
        """Declare a cost before incurring it. It replaces an earlier one for the same purpose."""

    def require_large_lane(self) -> None:
        """Declare that the job is not small, whatever its estimates."""

    @contextmanager
    def run_unbounded_sql(self) -> Iterator[None]:
        """Around SQL whose cost cannot be estimated beforehand."""
        yield

    def must_stop(self) -> bool:
        return self.cancelled or self._is_overdue()

    def _is_overdue(self) -> bool:
        return self.time_limit is not None and self.seconds * 1000 > self.time_limit.milliseconds

    def check(self) -> None:
        if self.cancelled:
            raise make_cancelled_error()
        if self.time_limit and self._is_overdue():
            raise AcpError(
                "time_limit",
                _(
                    "The analysis passed its limit of {limit} ms after reading {rows} rows. "
                    "Filter the rows, choose fewer columns, or raise {setting}.",
                    limit=self.time_limit.milliseconds,
                    rows=self.rows_read,
                    setting=self.time_limit.setting,
                ),
            )


_current: ContextVar[Progress] = ContextVar("acp_progress")


def get_progress() -> Progress:
    return _current.get(None) or Progress()
