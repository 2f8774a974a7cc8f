"""What a job may use in each lane. Every job starts as a small one, until it proves otherwise."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ..progress import Cost, Progress
from .budget import Budget

SMALL_COST = Cost(memory=2**25, disk=2**23, cells=2**18)
# Of the thread's own processor time, so that a busy host does not make a job large.
SMALL_SECONDS, SMALL_SQL_SECONDS = 1.5, 0.05


class JobTooLarge(Exception):
    """The job must start again in the large lane."""

    def __init__(self, is_source_large: bool) -> None:
        super().__init__(is_source_large)
        self.is_source_large = is_source_large  # and not just this job's options


class _Attempt(Progress):
    """One run of a job. It reports to the Progress that the job's visitors see."""

    def __init__(self, job: Progress) -> None:
        super().__init__(job.time_limit)
        self._job = job

    @contextmanager
    def track_job(self) -> Iterator[None]:
        with super().track_job():
            self._job.started = self.started
            yield

    def report(self, rows_read: int, fraction: float) -> None:
        super().report(rows_read, fraction)
        self._job.report(rows_read, fraction)

    def must_stop(self) -> bool:
        self.cancelled = self._job.cancelled
        return super().must_stop()

    def check(self) -> None:
        self.cancelled = self._job.cancelled
        super().check()


class SmallAttempt(_Attempt):
    max_disk = SMALL_COST.disk

    def __init__(self, job: Progress) -> None:
        super().__init__(job)
        self._thread = threading.get_ident()
        self._deadline, self._sql_deadline = time.thread_time() + SMALL_SECONDS, math.inf

    def reserve(self, purpose: str, cost: Cost) -> None:
        if cost.exceeds(SMALL_COST):
            raise JobTooLarge(is_source_large=purpose in ("snapshot", "column_store"))

    def require_large_lane(self) -> None:
        raise JobTooLarge(is_source_large=True)

    @contextmanager
    def run_unbounded_sql(self) -> Iterator[None]:
        self._sql_deadline = time.thread_time() + SMALL_SQL_SECONDS
        try:
            yield
        finally:
            self._sql_deadline = math.inf

    def _is_out_of_time(self) -> bool:
        deadline = min(self._deadline, self._sql_deadline)
        return threading.get_ident() == self._thread and time.thread_time() > deadline

    def must_stop(self) -> bool:
        return super().must_stop() or self._is_out_of_time()

    def check(self) -> None:
        super().check()
        if self._is_out_of_time():
            raise JobTooLarge(is_source_large=self._sql_deadline < math.inf)


class LargeAttempt(_Attempt):
    def __init__(self, job: Progress, budget: Budget) -> None:
        super().__init__(job)
        self._budget = budget
        self.max_disk = budget.capacity.disk / 2  # a snapshot leaves space for its column store

    def reserve(self, purpose: str, cost: Cost) -> None:
        self._budget.reserve(self, purpose, cost)
