"""Running a job in the calling thread, on a cached session if there is one.

The thread and process executors each run one of these.
"""

import threading
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from cachetools import LRUCache

from ..analysis.session import AnalysisSession
from ..errors import AcpError
from ..messages import _
from ..progress import Cost, Progress
from ..scan.column_store import ColumnStore
from ..scan.pool import WorkerPool
from ..sources.source import Database
from .host import measure_capacity
from .job import JobResult, JobSpec, SessionKey

# Each cached session holds a connection and up to two temporary files.
MAX_SESSIONS = 32
# SQLite's page caches and the sample take about 5 MB a session, which `session.size` cannot see.
CAPACITY_PER_SESSION = 2**25


class _Entry(NamedTuple):
    session: AnalysisSession
    size: Cost


class InlineExecutor:
    """Thread-safe: a session leaves the cache while a job uses it."""

    def __init__(self, cache_bytes: int, worker_count: int) -> None:
        self._cache_bytes, self._workers = cache_bytes, WorkerPool(worker_count)
        session_count = min(max(measure_capacity().memory / CAPACITY_PER_SESSION, 1), MAX_SESSIONS)
        self._entries: LRUCache[SessionKey, _Entry] = LRUCache(int(session_count))
        self._lock = threading.Lock()

    def run(
        self, spec: JobSpec, open_database: Callable[[], Database], progress: Progress
    ) -> JobResult:
        session = self._acquire_session(spec.key) or AnalysisSession(
            open_database(),
            spec.source,
            spec.settings,
            self._workers,
            partial(self._find_column_store, spec.key.unfiltered_key),
        )
        with progress.track_job():
            progress.check()
            try:
                value = session.run(spec.options, spec.task, spec.task.to_save)
            except MemoryError:
                raise make_out_of_memory_error() from None
            except AcpError as error:
                # A corrected request will want the same rows. After a 503 they are freed at once.
                if error.status != 503 and not progress.must_stop():
                    self._store_session(spec.key, session)
                raise
            return JobResult(value, self._store_session(spec.key, session))

    def _acquire_session(self, key: SessionKey) -> AnalysisSession | None:
        with self._lock:
            for stale in list(filter(key.supersedes, self._entries)):
                del self._entries[stale]
            entry = self._entries.pop(key, None)
        return entry.session if entry else None

    def _find_column_store(self, key: SessionKey | None) -> ColumnStore | None:
        """A filled store never changes, so it can be read while its session runs another job."""
        with self._lock:
            entry = self._entries.pop(key, None) if key else None
        if key is None or entry is None:
            return None
        store = entry.session.get_current_store()  # this uses the session's connection
        with self._lock:
            self._entries.setdefault(key, entry)
        return store

    def _store_session(self, key: SessionKey, session: AnalysisSession) -> bool:
        """Cache it if an unchanged database would give the same rows, and return whether so."""
        if not (self._cache_bytes and key.version and session.is_deterministic()):
            return False
        size = session.size
        if size.memory + size.disk < self._cache_bytes:
            with self._lock:
                self._entries[key] = _Entry(session, size)
        return True

    def get_cache_contents(self) -> dict[SessionKey, Cost]:
        with self._lock:
            # Reading through the cache would mark every entry as just used.
            peek = super(LRUCache, self._entries).__getitem__
            return {key: peek(key).size for key in self._entries}

    def evict_session(self, key: SessionKey) -> None:
        with self._lock:
            self._entries.pop(key, None)


def make_out_of_memory_error() -> AcpError:
    return AcpError(
        "out_of_memory",
        _("The analysis ran out of memory. Choose fewer columns, or filter the rows."),
        503,
    )
