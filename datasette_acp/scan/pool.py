"""Worker processes that read blocks on every core, away from the server's GIL."""

import os
import queue
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.reduction import send_handle
from typing import Any

from ..errors import AcpError
from ..messages import _
from ..processes import ChildProcess, ProcessUnavailable
from ..progress import Progress, get_progress
from .plan import BlockSummary
from .spill import SpillFile

ENVIRONMENT = {
    # glibc would hand each block's buffers back to the kernel, and fault them in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**26),
}
# How long a block may go on after its analysis was cancelled or ran out of time.
GRACE_SECONDS = 1.0


class WorkerPool:
    """A pool that starts its processes on first use."""

    def __init__(self, size: int) -> None:
        self.size = size if os.name == "posix" else 0
        self._threads = ThreadPoolExecutor(max(size, 1), "acp-worker")
        self._idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
        for _slot in range(size):
            self._idle.put(_Worker())

    def submit(self, uri: str, spill: SpillFile, offset: int, *task: Any) -> Future[BlockSummary]:
        """Run read_block(driver, *task) in a worker, and write its arrays at `offset`."""
        spill.fileno()  # moves it to disk, which two threads must not do at once
        return self._threads.submit(self._run_request, spill, (uri, offset, task), get_progress())

    def _run_request(self, spill: SpillFile, request: Any, progress: Progress) -> BlockSummary:
        worker = self._idle.get()
        try:
            return worker.run(spill, request, progress)
        finally:
            self._idle.put(worker)


class _Worker:
    _process: ChildProcess | None = None

    def run(self, spill: SpillFile, request: Any, progress: Progress) -> BlockSummary:
        if self._process is None or not self._process.is_alive:
            self._process = ChildProcess("datasette_acp.scan.worker", ENVIRONMENT)
        process, channel = self._process, self._process.channel
        try:
            channel.send(request)
            send_handle(channel, spill.fileno(), None)
            while not channel.poll(GRACE_SECONDS):
                if progress.must_stop():
                    process.stop()
                    progress.check()
            result = channel.recv()
        except EOFError, OSError, RuntimeError:  # send_handle raises the last
            process.stop()
            raise AcpError(
                "worker_died", _("A worker process stopped in mid-scan. Try again."), 503
            ) from None
        if isinstance(result, BlockSummary):
            return result
        raise result or ProcessUnavailable
