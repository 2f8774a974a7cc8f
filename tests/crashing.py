"""Run one POST many times, each in a process that is killed at a different moment of its write.

Usage: crashing.py DATABASE URL BODY. Prints the path of each database left behind; the last one is
from the run that survived.
"""

import asyncio
import itertools
import json
import os
import resource
import shutil
import signal
import sys
from pathlib import Path

from datasette import hookimpl
from datasette.plugins import pm
from support import ROOT_ACTOR, Site

import datasette_acp.web.routes  # noqa: F401  (loaded once, before the forks)

WRITES = ("begin", "drop", "create", "insert", "delete", "commit")


class KillOnWrite:
    """Kills the process just before its nth kind of write, or once `limit` bytes are on disk."""

    __name__ = "KillOnWrite"

    def __init__(self, nth=None, limit=None):
        self.nth, self.limit, self.seen = nth, limit, set()

    @hookimpl
    def prepare_connection(self, conn, database):
        if database == "data":
            conn.execute("pragma cache_size = 2")  # so that half-written pages reach the file
            conn.set_trace_callback(self.trace_statement)

    def trace_statement(self, sql):
        sql = sql.lower()
        if sql == "begin immediate" or (self.seen and sql.startswith(WRITES)):
            self.seen.add(sql[:40])
            if self.limit:
                signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                resource.setrlimit(resource.RLIMIT_FSIZE, (self.limit, self.limit))
            if len(self.seen) == self.nth:
                os.kill(os.getpid(), signal.SIGKILL)


def run_until_killed(original, directory, url, body, plugin):
    """Returns True if the write completed first."""
    directory.mkdir()
    path = shutil.copy(original, directory / "data.db")
    print(path, flush=True)
    if not (child := os.fork()):
        pm.register(plugin)
        response = asyncio.run(Site(path).post(url, ROOT_ACTOR, json=body))
        os._exit(0 if response.json()["ok"] else 1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL, -signal.SIGXFSZ), code
    return code == 0


if __name__ == "__main__":
    original, url, body = Path(sys.argv[1]), sys.argv[2], json.loads(sys.argv[3])
    for fraction in (0.05, 0.2, 1.05):
        plugin = KillOnWrite(limit=int(original.stat().st_size * fraction))
        run_until_killed(original, original.parent / f"bytes-{fraction}", url, body, plugin)
    for nth in itertools.count(2):
        if run_until_killed(
            original, original.parent / f"write-{nth}", url, body, KillOnWrite(nth)
        ):
            break
