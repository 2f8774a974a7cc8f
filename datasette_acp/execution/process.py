"""Running a job in a process of its own, which can be killed and can run out of memory alone."""

import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

from ..errors import AcpError
from ..messages import _
from ..processes import ChildProcess
from ..progress import Cost, Progress
from ..sources.determinism import is_portable
from ..sources.source import Database
from .channel import Channel
from .job import JobResult, JobSpec, SessionKey

POLL_SECONDS = 0.05
# How long a job may take to stop by itself, which keeps its process's cache.
GRACE_SECONDS = 0.5


class ProcessExecutor:
    """One job at a time. The process starts on first use, and again after it has died."""

    def __init__(self, cache_bytes: int, worker_count: int, is_small: bool) -> None:
        self._cache_bytes, self._worker_count, self._is_small = cache_bytes, worker_count, is_small
        self._process: ChildProcess | None = None
        self._cache_contents: dict[SessionKey, Cost] = {}
        self._lock = threading.Lock()

    @property
    def is_alive(self) -> bool:
        return self._process is not None and self._process.is_alive

    def can_run(self, spec: JobSpec, open_database: Callable[[], Database]) -> bool:
        """Whether the process, which has no plugin's functions, would read the same rows."""
        if spec.key in self._cache_contents:
            return True
        database = open_database()
        if database.uri is None:
            return False
        with closing(database.connect()) as connection:
            return is_portable(connection, spec.source)

    def _start_process(self) -> ChildProcess:
        """Raises ProcessUnavailable."""
        if self._process is None or not self._process.is_alive:
            self._cache_contents = {}
            process = ChildProcess(
                "datasette_acp.execution.job_process", is_idle=not self._is_small
            )
            self._channel = Channel(process.channel)
            self._channel.send(self._cache_bytes, self._worker_count, self._is_small)
            self._process = process
        return self._process

    def run(
        self, spec: JobSpec, open_database: Callable[[], Database], progress: Progress
    ) -> JobResult:
        process, database = self._start_process(), open_database()
        file = (database.path, database.uri, database.immutable)
        with self._lock:
            self._cache_contents.pop(spec.key, None)
        with progress.track_job():
            try:
                self._channel.send("run", spec, file, progress.time_limit, progress.max_disk)
                outcome = self._wait_for_outcome(progress)
            except EOFError, OSError:  # TimeoutError included
                process.stop()
                self._cache_contents = {}
                outcome = _make_process_died_error()
        if isinstance(outcome, JobResult):
            return outcome
        progress.check()  # to the process, a job past its time limit was merely cancelled
        raise outcome

    def _wait_for_outcome(self, progress: Progress) -> JobResult | Exception:
        kill_time = None
        while True:
            if kill_time is None and progress.must_stop():
                self._channel.send("cancel")
                kill_time = time.monotonic() + GRACE_SECONDS
            if kill_time is not None and time.monotonic() > kill_time:
                raise TimeoutError
            if not self._channel.poll(POLL_SECONDS):
                continue
            match self._channel.receive():
                case "report", rows_read, fraction:
                    progress.report(rows_read, fraction)
                case "reserve", purpose, cost:
                    self._channel.send("reserved", _try_to_reserve(progress, purpose, cost))
                case "finished", outcome, cache_contents:
                    self._cache_contents = cache_contents
                    return outcome

    def get_cache_contents(self) -> dict[SessionKey, Cost]:
        with self._lock:
            return dict(self._cache_contents)

    def evict_session(self, key: SessionKey) -> None:
        with self._lock:
            if self._cache_contents.pop(key, None) is None:
                return
        with suppress(OSError):  # a dead process has freed it already
            self._channel.send("evict", key)


def _try_to_reserve(progress: Progress, purpose: str, cost: Cost) -> AcpError | None:
    try:
        progress.reserve(purpose, cost)
    except AcpError as error:
        return error
    return None


def _make_process_died_error() -> AcpError:
    return AcpError(
        "worker_died",
        _(
            "The process that ran this analysis stopped, most likely for lack of memory. "
            "Choose fewer columns, or try again."
        ),
        503,
    )
