"""A bounded queue of jobs, shared between identical requests and stopped when nobody waits."""

import asyncio
import secrets
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from ..cleanup import release_frames
from ..errors import AcpError
from ..execution.scheduler import make_busy_error
from ..progress import Progress, make_cancelled_error

MAX_JOBS = 128  # small and large; the scheduler has a lower limit for large ones
# How long a progress page may take to reload before its job is cancelled.
TICKET_SECONDS = 10
CHECK_SECONDS = 1.0
PROGRESS_TIMEOUT_SECONDS = 1.0  # before a page shows progress instead of waiting
QUEUED_REFRESH_SECONDS = 4.0  # between progress pages, while the job has not started


@dataclass(eq=False)
class Job:
    key: Any
    progress: Progress
    task: asyncio.Task[Any]
    waiter_count: int = 0


class StillRunning(Exception):
    """The request stopped waiting. Its ticket lets the next request resume waiting for the job."""

    def __init__(self, ticket: str, progress: Progress) -> None:
        self.ticket, self.progress = ticket, progress


class JobQueue:
    def __init__(self) -> None:
        self.unfinished: set[Job] = set()
        self._tickets: dict[tuple[str, Any], Job] = {}

    def join_job(
        self, key: Any, progress: Progress, work: Callable[[], Coroutine[Any, Any, Any]]
    ) -> Job:
        """The running job for this key, or a new one. A key of None is never shared."""
        for job in self.unfinished:
            if key is not None and job.key == key and not job.progress.cancelled:
                job.waiter_count += 1
                return job
        if len(self.unfinished) >= MAX_JOBS:
            raise make_busy_error()
        job = Job(
            key, progress, asyncio.create_task(_clear_frames_on_error(work())), waiter_count=1
        )
        self.unfinished.add(job)
        job.task.add_done_callback(lambda _task: self._remove_job(job))
        return job

    def redeem_ticket(self, ticket: str, purpose: Any) -> Job | None:
        """A ticket is valid once, and only for the request that it was issued to."""
        return self._tickets.pop((ticket, purpose), None)

    async def wait_for_job(
        self, job: Job, request: Any, purpose: Any, timeout: float | None
    ) -> Any:
        disconnect = asyncio.create_task(_wait_for_disconnect(request))
        # A page that already says that the job is queued would be refreshed for nothing.
        quiet_until = time.monotonic() + QUEUED_REFRESH_SECONDS if "_job" in request.args else 0
        try:
            while True:
                await asyncio.wait(
                    [job.task, disconnect],
                    timeout=CHECK_SECONDS if timeout is None else timeout,
                    return_when=asyncio.FIRST_COMPLETED,
                )
                if job.task.done():
                    return job.task.result()
                if disconnect.done():
                    raise make_cancelled_error()
                job.progress.check()  # numpy cannot be interrupted, but nobody need wait for it
                is_unchanged = job.progress.started is None and time.monotonic() < quiet_until
                if timeout is not None and not is_unchanged:
                    raise StillRunning(self._issue_ticket(job, purpose), job.progress)
        finally:
            disconnect.cancel()
            self._remove_waiter(job)

    def _issue_ticket(self, job: Job, purpose: Any) -> str:
        ticket = secrets.token_urlsafe(9)
        self._tickets[ticket, purpose] = job
        job.waiter_count += 1
        asyncio.get_running_loop().call_later(
            TICKET_SECONDS, lambda: self._remove_waiter(self.redeem_ticket(ticket, purpose))
        )
        return ticket

    def _remove_waiter(self, job: Job | None) -> None:
        if job is not None:
            job.waiter_count -= 1
            job.progress.cancelled = not job.waiter_count

    def _remove_job(self, job: Job) -> None:
        self.unfinished.discard(job)
        if not job.task.cancelled():
            job.task.exception()  # or asyncio would log the error of a job that nobody awaits


async def _clear_frames_on_error(work: Coroutine[Any, Any, Any]) -> Any:
    try:
        return await work
    except AcpError as error:
        release_frames(error)
        raise


async def _wait_for_disconnect(request: Any) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
