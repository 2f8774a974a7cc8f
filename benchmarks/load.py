"""Fifty concurrent clients, and their effect on the latency of other pages."""

import itertools
import random
import socket
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from urllib.error import HTTPError

import numpy as np

from .data import MEAN, Shape, prepare_shape
from .measure import RunOptions, format_duration, format_upper_target, print_table, time_once
from .server import Client, Usage, start_server, track_peak_usage

CLIENTS = 50
SECONDS = 30
MEAN_PAUSE = 0.5
CACHE_MB = 512
MEMORY_LIMIT_MB = 512
HELD_REQUESTS = 3
EXTRA_ROW_PROBES = 5  # in each round, since a 95th percentile needs many samples
ROW_PAGE, SMALL_ANALYSIS = "Datasette’s row page", "An uncached small analysis"
# Out of ten requests.
MIX = {"cached": 5, "uncached, small": 2, "uncached, large": 1, "oversized": 2}


@dataclass
class _Run:
    status_counts: Counter[tuple[str, int]]
    idle: dict[str, float]
    loaded: dict[str, float]
    usage: tuple[Usage, Usage, Usage]  # before, peak and after


def run_section(options: RunOptions) -> None:
    shapes = [prepare_shape(name, options.scale) for name in ("small", "tall", "missing")]
    seconds = max(SECONDS * min(options.scale, 1), 5)
    runs = [_run_load(*shapes, seconds, limit) for limit in (None, MEMORY_LIMIT_MB * 2**20)]
    columns = [_format_run(run) for run in runs]
    print_table(
        "Load",
        f"{CLIENTS} clients on loopback for {seconds:g} s, each pausing {MEAN_PAUSE} s on average "
        f"between requests, with `cache_mb: {CACHE_MB}`, while {HELD_REQUESTS} iterative "
        f"imputations of {shapes[2].title} are held open. Small is {shapes[0].title} and large is "
        f"{shapes[1].title}; an uncached request has a filter of its own. 503 is the full queue.",
        ["Measure", "No cap", f"`prlimit --data` of {MEMORY_LIMIT_MB} MB"],
        [[title, *(column[title] for column in columns)] for title in columns[0]],
    )


def _run_load(
    small: Shape, large: Shape, costly: Shape, seconds: float, memory_limit: int | None
) -> _Run:
    oversized = replace(costly, relation="v")
    limit = {"tables": {"v": {"plugins": {"datasette-acp": {"max_cells": costly.rows}}}}}
    paths, databases = (small.path, large.path, costly.path), {costly.path.stem: limit}
    with (
        start_server(
            *paths, databases=databases, memory_limit=memory_limit, cache_mb=CACHE_MB
        ) as client,
        ExitStack() as held_requests,
    ):
        for url in (small.build_url(), large.build_url(".json"), small.page):
            client.get(url)
        unique = itertools.count()
        probes = {
            "Datasette’s table page": lambda: small.page,
            ROW_PAGE: lambda: f"{small.page}/1",
            SMALL_ANALYSIS: lambda: small.build_url(".json", f"id__gt={next(unique)}"),
        }
        idle = _measure_latencies(client, probes, time.monotonic() + seconds / 4)
        before = Usage.measure(client)
        for index in range(HELD_REQUESTS):
            url = costly.build_url(".json", f"_missing=iterative&id__gt={index}")
            held_requests.enter_context(_hold_request(client, url))
        deadline = time.monotonic() + seconds
        run_client = partial(_run_client, client, small, large, oversized, deadline)
        with track_peak_usage(client, 2) as peak, ThreadPoolExecutor(CLIENTS) as pool:
            client_counts = pool.map(run_client, range(CLIENTS))
            loaded = _measure_latencies(client, probes, deadline)
            held_requests.close()
            status_counts = sum(client_counts, Counter())
        return _Run(status_counts, idle, loaded, (before, peak, Usage.measure(client)))


def _hold_request(client: Client, path: str) -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", int(client.url.rpartition(":")[2])))
    connection.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    return connection


def _format_run(run: _Run) -> dict[str, str]:
    counts = run.status_counts
    cells = {f"Responses to {kind} requests": _format_statuses(counts, kind) for kind in MIX}
    failures = sum(count for (_kind, status), count in counts.items() if status == 500)
    cells["Responses with status 500"] = format_upper_target(failures, 0, "")
    for title, name in (("Private memory", "private_mb"), ("Temporary files", "temporary_mb")):
        sizes = " / ".join(f"{getattr(usage, name):.0f}" for usage in run.usage)
        cells[f"{title} before / peak / after"] = f"{sizes} MB"
    for name, loaded in run.loaded.items():
        cell = f"{format_duration(loaded)} against {format_duration(run.idle[name])} idle"
        if name == ROW_PAGE:
            cell += f": {format_upper_target(loaded / run.idle[name], 3)}"
        elif name == SMALL_ANALYSIS:
            cell += f": {format_upper_target(loaded, 1, ' s')}"
        cells[f"{name}, 95th percentile"] = cell
    return cells


def _run_client(
    client: Client, small: Shape, large: Shape, oversized: Shape, deadline: float, seed: int
) -> Counter[tuple[str, int]]:
    generator, status_counts = random.Random(seed), Counter[tuple[str, int]]()
    while True:
        time.sleep(generator.uniform(0, 2 * MEAN_PAUSE))
        if time.monotonic() > deadline:
            return status_counts
        (kind,) = generator.choices(list(MIX), list(MIX.values()))
        unique_filter = f"x1__gt={generator.uniform(MEAN - 5, MEAN)}"
        urls = {
            "cached": [small.build_url(), small.build_url(".json"), large.build_url(".json")],
            "uncached, small": [
                small.build_url("", unique_filter),
                small.build_url(".json", unique_filter),
            ],
            "uncached, large": [
                large.build_url("", unique_filter),
                large.build_url(".json", unique_filter),
            ],
            "oversized": [oversized.build_url(), oversized.build_url("/scores.csv")],
        }
        try:
            client.get(generator.choice(urls[kind]))
            status_counts[kind, 200] += 1
        except HTTPError as error:
            status_counts[kind, error.code] += 1
            error.close()


def _measure_latencies(
    client: Client, pages: dict[str, Callable[[], str]], deadline: float
) -> dict[str, float]:
    """Each page's 95th percentile. They are requested in turn, so that none slows another."""
    times: dict[str, list[float]] = {name: [] for name in pages}
    while time.monotonic() < deadline:
        for name in [*pages, *[ROW_PAGE] * EXTRA_ROW_PROBES]:
            times[name].append(time_once(partial(client.get, pages[name]())))
            time.sleep(0.1)
    return {name: float(np.percentile(seconds, 95)) for name, seconds in times.items()}


def _format_statuses(status_counts: Counter[tuple[str, int]], kind: str) -> str:
    return ", ".join(
        f"{n:,} × {status}" for (k, status), n in sorted(status_counts.items()) if k == kind
    )
