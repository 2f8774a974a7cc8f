"""The program that a job process runs: one job at a time, on its own cache of sessions.

A second thread listens to the server, so the process ends with it even from inside LAPACK.
"""

import os
import queue
import sqlite3
import threading
import traceback
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..cleanup import release_frames
from ..errors import AcpError
from ..processes import connect_to_parent
from ..progress import Cost, Progress, TimeLimit
from ..sources.connections import make_owning_database
from ..sqlite.connection import Connection, decode_lossy
from ..sqlite.errors import translate_error
from .attempts import JobTooLarge, SmallAttempt
from .channel import Channel
from .inline import InlineExecutor
from .job import JobSpec


class _RemoteProgress(Progress):
    """Reports to the server, which holds the budgets."""

    def __init__(self, channel: Channel, time_limit: TimeLimit | None, max_disk: float) -> None:
        super().__init__(time_limit)
        self._channel, self.max_disk = channel, max_disk
        self.replies: queue.SimpleQueue[AcpError | None] = queue.SimpleQueue()

    def report(self, rows_read: int, fraction: float) -> None:
        self._channel.send("report", rows_read, fraction)
        super().report(rows_read, fraction)

    def reserve(self, purpose: str, cost: Cost) -> None:
        self._channel.send("reserve", purpose, cost)
        if error := self.replies.get():
            raise error


def serve_requests() -> None:
    with suppress(OSError):  # only Linux has it: when memory runs out, kill this before the server
        Path("/proc/self/oom_score_adj").write_text("1000")
    channel = Channel(connect_to_parent())
    cache_bytes, worker_count, is_small = channel.receive()
    executor = InlineExecutor(cache_bytes, worker_count)
    jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen_to_server, args=(channel, executor, jobs), daemon=True).start()
    while True:
        spec, file, progress = jobs.get()
        _run_job(channel, executor, spec, file, SmallAttempt(progress) if is_small else progress)


def _listen_to_server(
    channel: Channel, executor: InlineExecutor, jobs: queue.SimpleQueue[Any]
) -> None:
    progress = _RemoteProgress(channel, None, 0)
    try:
        while True:
            match channel.receive():
                case "run", spec, file, time_limit, max_disk:
                    progress = _RemoteProgress(channel, time_limit, max_disk)
                    jobs.put((spec, file, progress))
                case "reserved", error:
                    progress.replies.put(error)
                case "evict", key:
                    executor.evict_session(key)
                case ("cancel",):
                    progress.cancelled = True
    finally:
        os._exit(0)


def _run_job(
    channel: Channel,
    executor: InlineExecutor,
    spec: JobSpec,
    file: tuple[str, str, bool],
    progress: Progress,
) -> None:
    open_database = partial(make_owning_database, partial(_open_connection, file[1]), *file)
    try:
        result = executor.run(spec, open_database, progress)
        channel.send("finished", result, executor.get_cache_contents())
    except (AcpError, JobTooLarge) as error:
        channel.send("finished", error, executor.get_cache_contents())
        release_frames(error)
    except Exception:
        failure = RuntimeError(f"In a job process:\n{traceback.format_exc()}")
        channel.send("finished", failure, executor.get_cache_contents())


def _open_connection(uri: str) -> Connection:
    try:
        connection = sqlite3.connect(uri, uri=True, check_same_thread=False)
    except sqlite3.Error as error:
        raise translate_error(error) from error
    connection.text_factory = decode_lossy
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    return connection
