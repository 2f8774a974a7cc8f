"""The program that a worker process runs. The server must never import it.

Workers read through APSW, whose calls into Python are a third cheaper than sqlite3's. It brings
its own copy of SQLite, and two copies in one process would drop each other's file locks.

A worker keeps nothing between blocks: no connection, no lock, no file. It exits when its socket
closes, which the server's death does too.
"""

import os
import select
from contextlib import closing, suppress
from multiprocessing.reduction import recv_handle
from typing import Any

import apsw

from ..processes import connect_to_parent
from ..sources.rows import SourceChanged
from ..sqlite.errors import translate_error
from .block_query import Driver
from .block_reader import read_block
from .plan import BlockSummary

FLAGS = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI | apsw.SQLITE_OPEN_NOMUTEX
BUSY_MS = 5000  # as long as Datasette waits for a lock
CACHE_PAGES = 48  # each page is read once, so the same few buffers stay in the processor's cache
MAPPED_BYTES = 2**40  # saves a copy of each page, and only those of one block are ever touched
STEPS_BETWEEN_CHECKS = 1_000_000


def serve_requests() -> None:
    channel = connect_to_parent()
    with suppress(EOFError, ConnectionError):
        while True:
            request = channel.recv()
            channel.send(_handle_request(recv_handle(channel), *request))


def _handle_request(
    descriptor: int, uri: str, offset: int, task: Any
) -> BlockSummary | Exception | None:
    try:
        return _read_to_file(descriptor, uri, offset, task)
    except SourceChanged as error:
        return error
    except apsw.BusyError:
        return translate_error(RuntimeError("database is locked"))
    except OSError as error:
        return translate_error(error)
    except apsw.Error, ValueError:
        # A plugin's function, text that is not UTF-8, a column just dropped: the server's own
        # connection can read it, or will report the error.
        return None
    finally:
        os.close(descriptor)


def _read_to_file(descriptor: int, uri: str, offset: int, task: Any) -> BlockSummary:
    with closing(apsw.Connection(uri, FLAGS)) as connection:
        connection.limit(apsw.SQLITE_LIMIT_ATTACHED, 0)
        connection.set_busy_timeout(BUSY_MS)
        connection.set_progress_handler(_is_server_disconnected, STEPS_BETWEEN_CHECKS)
        connection.pragma("cache_size", CACHE_PAGES)
        connection.pragma("mmap_size", MAPPED_BYTES)
        driver = Driver(
            lambda sql, params: connection.execute(sql, params).fetchall(),
            connection.create_scalar_function,
            connection.limit(apsw.SQLITE_LIMIT_FUNCTION_ARG),
        )
        summary, arrays = read_block(driver, *task)
    for array in arrays:
        remaining = array.data.cast("B")
        while remaining:
            written_bytes = os.pwrite(descriptor, remaining, offset)
            remaining, offset = remaining[written_bytes:], offset + written_bytes
    return summary


def _is_server_disconnected() -> bool:
    """Nothing is sent while a block is read, so a readable socket is a closed one."""
    return bool(select.select([0], [], [], 0)[0])
