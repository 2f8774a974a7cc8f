"""One total for memory and one for temporary space, shared by jobs, caches and downloads."""

import itertools
import threading
import weakref
from collections.abc import Hashable, Sequence
from typing import Protocol

from ..errors import AcpError
from ..messages import _
from ..progress import Cost, Progress
from ..scan.spill import IN_MEMORY_BYTES, SpillFile
from .job import SessionKey

WAIT_SECONDS = 0.05
DOWNLOAD_SHARE, MAX_DOWNLOAD_BYTES = 0.25, 2**28
MEGABYTE = 2**20


class CacheOwner(Protocol):
    def get_cache_contents(self) -> dict[SessionKey, Cost]: ...

    def evict_session(self, key: SessionKey) -> None: ...


class Budget:
    """Running jobs wait for each other, and cached sessions are evicted to free capacity."""

    def __init__(self, capacity: Cost, cache_bytes: int, caches: Sequence[CacheOwner]) -> None:
        self.capacity, self._cache_bytes, self._caches = capacity, cache_bytes, caches
        self._reserved: dict[Hashable, dict[str, Cost]] = {}
        self._downloads: weakref.WeakSet[SpillFile] = weakref.WeakSet()
        self._last_use: dict[SessionKey, int] = {}
        self._clock = itertools.count(1)
        self._changed = threading.Condition()

    def reserve(self, progress: Progress, purpose: str, cost: Cost) -> None:
        with self._changed:
            # Holding nothing while it waits, a job cannot deadlock with another.
            costs = self._reserved.pop(progress, {}) | {purpose: cost}
            total = sum(costs.values(), Cost())
            if total.exceeds(self.capacity):
                raise _make_capacity_error(total, self.capacity)
            while (total + self._sum_in_use()).exceeds(self.capacity):
                progress.check()
                self._changed.wait(WAIT_SECONDS)
            self._reserved[progress] = costs
            self._evict_sessions()

    def release(self, progress: Progress, key: SessionKey) -> None:
        with self._changed:
            self._reserved.pop(progress, None)
            self._last_use[key] = next(self._clock)
            if key.unfiltered_key:  # it outlives its subsets, since the next filter needs it
                self._last_use[key.unfiltered_key] = next(self._clock)
            self._evict_sessions(superseded_by=key)
            self._changed.notify_all()

    def add_download(self, file: SpillFile) -> None:
        """Count a file until it is closed. The first is always accepted."""
        with self._changed:
            pending = self._sum_downloads()
            limit = min(DOWNLOAD_SHARE * self.capacity.disk, MAX_DOWNLOAD_BYTES)
            if pending and file.size > IN_MEMORY_BYTES and pending + file.size > limit:
                raise AcpError("busy", _("Too many downloads are pending. Try again shortly."), 503)
            self._downloads.add(file)
            self._evict_sessions()

    def _sum_downloads(self) -> int:
        return sum(file.size for file in self._downloads)

    def _sum_in_use(self) -> Cost:
        costs = (cost for job in self._reserved.values() for cost in job.values())
        return sum(costs, Cost(disk=self._sum_downloads()))

    def _evict_sessions(self, superseded_by: SessionKey | None = None) -> None:
        """Keep the most recently used sessions that fit in what jobs and downloads leave."""
        entries = [
            (key, size, cache)
            for cache in self._caches
            for key, size in cache.get_cache_contents().items()
        ]
        self._last_use = {key: self._last_use.get(key, 0) for key, _size, _cache in entries}
        entries.sort(key=lambda entry: -self._last_use[entry[0]])
        available, cached_cost = self.capacity - self._sum_in_use(), Cost()
        for key, size, cache in entries:
            total = cached_cost + size
            is_stale = superseded_by is not None and superseded_by.supersedes(key)
            if (
                is_stale
                or total.exceeds(available)
                or total.memory + total.disk > self._cache_bytes
            ):
                cache.evict_session(key)
            else:
                cached_cost = total


def _make_capacity_error(cost: Cost, capacity: Cost) -> AcpError:
    if cost.memory > capacity.memory:
        message = _(
            "This analysis needs about {needed} MB of memory, and this server can give it "
            "{available} MB. Choose fewer columns.",
            needed=round(cost.memory / MEGABYTE),
            available=round(capacity.memory / MEGABYTE),
        )
        return AcpError("out_of_memory", message, 503)
    message = _(
        "This analysis needs about {needed} MB of temporary space, and this server can give it "
        "{available} MB. Filter the rows, or choose fewer columns.",
        needed=round(cost.disk / MEGABYTE),
        available=round(capacity.disk / MEGABYTE),
    )
    return AcpError("no_space", message, 503)
