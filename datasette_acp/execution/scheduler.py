"""Where each job runs: small ones in a lane of their own, large ones in job processes."""

import asyncio
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from weakref import WeakValueDictionary

from cachetools import LRUCache

from ..errors import AcpError
from ..messages import _
from ..processes import ProcessUnavailable
from ..progress import Progress
from ..sources.source import Database
from .attempts import JobTooLarge, LargeAttempt
from .budget import Budget, CacheOwner
from .host import measure_capacity
from .inline import InlineExecutor
from .job import JobResult, JobSpec, SessionKey
from .process import ProcessExecutor
from .small_lane import SmallLane

SMALL_THREADS = 2
MAX_RUNNING_LARGE_JOBS = 3
MAX_LARGE_JOBS = 32  # running or waiting
MEMORY_PER_PROCESS = 2**28
REMEMBERED_SOURCES = 256

type OpenDatabase = Callable[[], Database]


class Scheduler:
    def __init__(self, cache_bytes: int, worker_count: int) -> None:
        capacity = measure_capacity()
        slots = int(min(max(capacity.memory / MEMORY_PER_PROCESS, 1), MAX_RUNNING_LARGE_JOBS))
        process_count = slots if worker_count and os.name == "posix" else 0
        self._inline = InlineExecutor(cache_bytes, worker_count)
        # The last is the most recently used, so sequential jobs need only one process.
        self._idle = [
            ProcessExecutor(cache_bytes, worker_count, is_small=False)
            for _slot in range(process_count)
        ]
        self._has_processes, self._idle_lock = bool(process_count), threading.Lock()
        small_process = ProcessExecutor(cache_bytes, 0, is_small=True)
        self._small_lane = SmallLane(self._inline, small_process if process_count else None)
        caches: list[CacheOwner] = [self._inline, small_process, *self._idle]
        self.budget = Budget(capacity, cache_bytes, caches)
        self._small_threads = ThreadPoolExecutor(SMALL_THREADS, "acp-small")
        self._large_threads = ThreadPoolExecutor(slots, "acp-large")
        self._large_job_count = 0
        self._large_sources: LRUCache[SessionKey, bool] = LRUCache(REMEMBERED_SOURCES)
        self._session_locks: WeakValueDictionary[object, asyncio.Lock] = WeakValueDictionary()

    async def run(self, spec: JobSpec, open_database: OpenDatabase, job: Progress) -> JobResult:
        if not (self._large_sources.get(spec.key) or self._has_unfiltered_session(spec.key)):
            try:
                return await self._submit_job(
                    self._small_threads, self._run_small, spec, open_database, job
                )
            except JobTooLarge as error:
                if error.is_source_large and spec.key.version:
                    self._large_sources[spec.key] = True
                job.started = None
        if self._large_job_count >= MAX_LARGE_JOBS:
            raise make_busy_error()
        self._large_job_count += 1
        try:
            return await self._submit_job(
                self._large_threads, self._run_large, spec, open_database, job
            )
        finally:
            self._large_job_count -= 1

    def _has_unfiltered_session(self, key: SessionKey) -> bool:
        """Whether an idle process has read the whole table, so that the job is quickest there."""
        with self._idle_lock:
            return any(key.unfiltered_key in each.get_cache_contents() for each in self._idle)

    async def _submit_job(
        self,
        threads: ThreadPoolExecutor,
        run: Callable[[JobSpec, OpenDatabase, Progress], JobResult],
        spec: JobSpec,
        open_database: OpenDatabase,
        job: Progress,
    ) -> JobResult:
        # Jobs on the same rows take turns, so that the second finds the first one's session.
        lock = asyncio.Lock()
        if spec.key.version:
            lock = self._session_locks.setdefault((threads, spec.key), lock)
        async with lock:
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(threads, run, spec, open_database, job)

    def _run_small(self, spec: JobSpec, open_database: OpenDatabase, job: Progress) -> JobResult:
        try:
            return self._small_lane.run(spec, open_database, job)
        finally:
            self.budget.release(job, spec.key)

    def _run_large(self, spec: JobSpec, open_database: OpenDatabase, job: Progress) -> JobResult:
        attempt = LargeAttempt(job, self.budget)
        attempt.check()
        try:
            if self._has_processes:
                with suppress(ProcessUnavailable), self._acquire_process(spec.key) as process:
                    if process.can_run(spec, open_database):
                        return process.run(spec, open_database, attempt)
            return self._inline.run(spec, open_database, attempt)
        finally:
            self.budget.release(attempt, spec.key)

    @contextmanager
    def _acquire_process(self, key: SessionKey) -> Iterator[ProcessExecutor]:
        """There are as many processes as threads, so one is idle."""

        def rank_process(process: ProcessExecutor) -> tuple[bool, bool]:
            contents = process.get_cache_contents()
            return key in contents, key.unfiltered_key in contents

        with self._idle_lock:
            process = max(reversed(self._idle), key=rank_process)
            self._idle.remove(process)
        try:
            yield process
        finally:
            with self._idle_lock:
                self._idle.append(process)


def make_busy_error() -> AcpError:
    return AcpError("busy", _("Too many analyses are running. Try again shortly."), 503)
