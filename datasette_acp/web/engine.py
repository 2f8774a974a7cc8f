"""Running a request's task off the event loop, and caching its response until the data changes.

Callers hold a RequestContext, so permissions are checked before anything here is looked up.
"""

import itertools
from dataclasses import replace
from functools import partial
from typing import Any

from cachetools import LRUCache

from ..execution.job import JobSpec, SessionKey
from ..execution.scheduler import Scheduler
from ..execution.tasks import Task
from ..progress import Progress, TimeLimit
from ..scan.spill import SpillFile
from .config import get_settings
from .connections import get_data_version, open_database
from .context import RequestContext
from .jobs import JobQueue
from .priority import wait_for_other_requests
from .state import get_state

MAX_RESPONSE_BYTES = 32 * 2**20
ENTRY_OVERHEAD_BYTES = 2**12  # a key holds its options and URLs
# Rows that a visitor's query generates may be analysed for this many times sql_time_limit_ms.
QUERY_TIME_FACTOR, MIN_QUERY_TIME_MS = 20, 10_000

_database_ids = itertools.count()


async def run_task[T](context: RequestContext, task: Task[T], timeout: float | None = None) -> T:
    """After `timeout` seconds, this raises StillRunning."""
    engine = get_state(context.datasette).get_component(Engine)
    await wait_for_other_requests(context.datasette)
    try:
        return await engine.run_task(context, task, timeout)
    finally:
        await wait_for_other_requests(context.datasette)  # before the response is rendered


class Engine:
    def __init__(self, datasette: Any) -> None:
        settings = get_settings(datasette)
        cache_bytes = settings.cache_mb * 2**20
        response_bytes = min(cache_bytes // 4, MAX_RESPONSE_BYTES)
        self._responses: LRUCache[Any, str] = LRUCache(response_bytes, _measure_response)
        self._scheduler = Scheduler(cache_bytes - response_bytes, settings.workers)
        self.jobs = JobQueue()

    async def run_task(
        self, context: RequestContext, task: Task[Any], timeout: float | None
    ) -> Any:
        session_key = _make_session_key(context)
        request_key = (context.options, task if task.is_cacheable else None)
        key = (session_key, request_key) if task.is_cacheable and session_key.version else None
        purpose = (session_key._replace(version=None), request_key)
        job = self.jobs.redeem_ticket(context.request.args.get("_job", ""), purpose)
        if job is None:
            if (response := self._responses.get(key)) is not None:
                return response
            spec = JobSpec(session_key, context.source, context.settings, context.options, task)
            progress = Progress(_choose_time_limit(context))
            job = self.jobs.join_job(
                key, progress, partial(self._run_job, context, spec, key, progress)
            )
        return await self.jobs.wait_for_job(job, context.request, purpose, timeout)

    async def _run_job(
        self, context: RequestContext, spec: JobSpec, key: Any, progress: Progress
    ) -> Any:
        datasette, db = context.datasette, context.db
        value, is_repeatable = await self._scheduler.run(
            spec, partial(open_database, datasette, db), progress
        )
        if isinstance(value, SpillFile):
            self._scheduler.budget.add_download(value)
        elif (
            key is not None
            and is_repeatable
            and spec.key.version == get_data_version(datasette, db)
            and _measure_response(value) <= self._responses.maxsize
        ):
            self._responses[key] = value
        return value


def _measure_response(text: str) -> int:
    return len(text) + ENTRY_OVERHEAD_BYTES


def _make_database_id(_db: Any) -> int:
    return next(_database_ids)


def _make_session_key(context: RequestContext) -> SessionKey:
    datasette, db, source = context.datasette, context.db, context.source
    unfiltered = replace(
        source, where="", params={}, plain_where=True, mark=None, sql_limit_ms=None
    )
    # Rows that a plugin hides from this visitor must not influence even the response time.
    is_subset = source.table is not None and not source.is_actor_specific and source != unfiltered
    return SessionKey(
        database=get_state(datasette).get_database_component(_make_database_id, db),
        version=get_data_version(datasette, db),
        source=repr((context.name, source, context.settings)),
        unfiltered_source=repr((context.name, unfiltered, context.settings)) if is_subset else None,
    )


def _choose_time_limit(context: RequestContext) -> TimeLimit:
    limit, source = TimeLimit(context.settings.time_limit_ms), context.source
    if source.table is None and source.sql_limit_ms:
        query_ms = max(QUERY_TIME_FACTOR * source.sql_limit_ms, MIN_QUERY_TIME_MS)
        if query_ms < limit.milliseconds:
            return TimeLimit(query_ms, "sql_time_limit_ms")
    return limit
