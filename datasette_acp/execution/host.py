"""The memory and temporary space that this host really has."""

import math
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
lazy import resource  # POSIX only

from ..progress import Cost

# The rest is for the server itself, idle processes and Datasette's own temporary files.
MEMORY_SHARE, DISK_SHARE = 0.5, 0.75
CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def measure_capacity() -> Cost:
    """What all running jobs, cached sessions and pending downloads may use together."""
    free_bytes = math.inf
    with suppress(OSError):  # the first job that writes there reports it
        free_bytes = shutil.disk_usage(tempfile.gettempdir()).free
    return Cost(MEMORY_SHARE * _read_memory_limit(), DISK_SHARE * free_bytes, math.inf)


def _read_memory_limit() -> float:
    if os.name != "posix":
        return math.inf
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_DATA, resource.RLIMIT_AS)]
    for path in CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # no such cgroup, or "max"
            limits.append(int(Path(path).read_text()))
    return min(limit for limit in limits if limit > 0)  # RLIM_INFINITY is −1
