"""Child processes that run one function of this package and talk to their parent by socket."""

import os
import signal
import socket
import subprocess
import sys
import weakref
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Connection as Channel

# The parent's own import path, so that a child runs this very code from any directory.
_PROGRAM = """
import sys
sys.path[:] = {path!r}
sys.modules["pandas"] = None  # sqlite-utils would load it if installed, and never use it
from {module} import serve_requests
serve_requests()
"""
NICENESS = 4  # the parent comes first
# BLAS threads wait for each other by spinning, which is ten times slower when the cores are busy.
SINGLE_THREADED = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1")


class ProcessUnavailable(Exception):
    """The parent must do the work itself: no process starts, or only its connection can."""


class ChildProcess:
    """Runs `module.serve_requests`. It is killed by `stop`, or when this object is collected."""

    def __init__(
        self, module: str, environment: Mapping[str, str] = frozendict(), is_idle: bool = False
    ) -> None:
        """With `is_idle`, it and its children run only on cores that have nothing else to do."""
        program = _PROGRAM.format(path=list(map(str, sys.path)), module=module)
        try:
            parent_end, child_end = socket.socketpair()
            with parent_end, child_end:
                self._process = subprocess.Popen(
                    [sys.executable, "-c", program],
                    stdin=child_end.fileno(),
                    env={**os.environ, **SINGLE_THREADED, **environment},
                )
                self.channel = Channel(parent_end.detach())
            self.stop = weakref.finalize(self, _kill_process, self._process, self.channel)
            _lower_priority(self._process.pid, is_idle)
            self.channel.recv()  # it is ready
        except (EOFError, OSError) as error:
            raise ProcessUnavailable from error

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None


def connect_to_parent() -> Channel:
    """The first call of a child's `serve_requests`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server to handle
    channel = Channel(0)
    channel.send("ready")
    return channel


def _lower_priority(pid: int, is_idle: bool) -> None:
    with suppress(OSError):  # some sandboxes refuse it
        os.setpriority(os.PRIO_PROCESS, pid, os.nice(0) + NICENESS)
        # A merely nice process finishes its time slice, and a page waits for that at every step.
        if is_idle and sys.platform == "linux":
            os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))


def _kill_process(process: subprocess.Popen[bytes], channel: Channel) -> None:
    process.kill()
    process.wait()
    channel.close()
