"""Small jobs: on the server's own threads while it is quiet, in a process once they queue up.

A thread that computes holds the GIL, and Datasette's pages wait for it at every step.
"""

import threading
from collections.abc import Callable
from contextlib import suppress

from ..errors import AcpError
from ..processes import ProcessUnavailable
from ..progress import Progress
from ..sources.source import Database
from .attempts import JobTooLarge, SmallAttempt
from .inline import InlineExecutor
from .job import JobResult, JobSpec
from .process import ProcessExecutor

# So many jobs must have started while another was running before a process is worth its memory.
MIN_CONCURRENT_JOBS = 4
# A job that waits this long for the process runs on its own thread.
PROCESS_TIMEOUT_SECONDS = 0.5


class SmallLane:
    def __init__(self, inline: InlineExecutor, process: ProcessExecutor | None) -> None:
        self._inline, self._process = inline, process
        self._running: set[Progress] = set()
        self._concurrent_count = 0
        self._process_lock, self._is_process_ready = threading.Lock(), False

    def run(self, spec: JobSpec, open_database: Callable[[], Database], job: Progress) -> JobResult:
        self._concurrent_count += bool(self._running)
        self._running.add(job)
        try:
            if self._concurrent_count >= MIN_CONCURRENT_JOBS:
                with suppress(ProcessUnavailable):
                    return self._run_in_process(spec, open_database, job)
            return self._inline.run(spec, open_database, SmallAttempt(job))
        finally:
            self._running.discard(job)

    def _run_in_process(
        self, spec: JobSpec, open_database: Callable[[], Database], job: Progress
    ) -> JobResult:
        process = self._process
        if not (process and process.can_run(spec, open_database)):
            raise ProcessUnavailable
        if not (self._is_process_ready and process.is_alive):
            if self._process_lock.acquire(blocking=False):
                arguments = (process, spec, open_database)
                threading.Thread(target=self._start_process, args=arguments, daemon=True).start()
            raise ProcessUnavailable
        if not self._process_lock.acquire(timeout=PROCESS_TIMEOUT_SECONDS):
            raise ProcessUnavailable
        try:
            return process.run(spec, open_database, SmallAttempt(job))
        finally:
            self._process_lock.release()

    def _start_process(
        self, process: ProcessExecutor, spec: JobSpec, open_database: Callable[[], Database]
    ) -> None:
        """Its first job loads the libraries, so it gets a duplicate that nobody waits for."""
        self._is_process_ready = False
        try:
            with suppress(AcpError, JobTooLarge):
                process.run(spec, open_database, SmallAttempt(Progress()))
            self._is_process_ready = True
        except ProcessUnavailable:
            self._process = None
        finally:
            self._process_lock.release()
