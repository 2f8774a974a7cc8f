"""Memory as rows grow, and what the plugin adds to Datasette's start-up."""

import statistics
import subprocess
import sys
from functools import partial

from .data import Shape, prepare_shape
from .measure import RunOptions, format_duration, format_upper_target, print_table, time_once
from .server import Usage, start_server, track_peak_usage

STARTS = 7
# Datasette's own imports are the same either way, and their noise would hide the difference.
START = """
import asyncio, sys, time
sys._called_from_test = True  # Datasette then loads no plugin by itself
from datasette.app import Datasette
from datasette.cli import cli
from datasette.plugins import pm
started = time.perf_counter()
if sys.argv[1] == "with":
    from datasette_acp import plugin
    pm.register(plugin)
    pm.hook.register_commands(cli=cli)
datasette = Datasette()
asyncio.run(datasette.invoke_startup())
datasette.app()
print(time.perf_counter() - started)
"""


def measure_memory(options: RunOptions) -> None:
    sizes = [("tall", options.scale), ("tall", 4 * options.scale)]
    sizes += [("huge", options.scale)] if "huge" in options.shapes else []
    print_table(
        "Memory",
        "The peak private memory (USS) of the server and its workers over a first report page. "
        "Idle is before any analysis, so importing numpy and starting the workers count.",
        ["Table", "Idle", "Above idle", "Temporary files", "Time", "For a million rows"],
        (_measure_memory_row(prepare_shape(*each)) for each in sizes),
    )


def _measure_memory_row(shape: Shape) -> list[str]:
    with start_server(shape.path) as client:
        client.get("/-/versions.json")
        idle = Usage.measure(client).private_mb
        with track_peak_usage(client, 0.05) as peak:
            seconds = time_once(partial(client.get, shape.build_url()))
    return [
        shape.title,
        f"{idle:.0f} MB",
        format_upper_target(peak.private_mb - idle, 200, " MB"),
        f"{peak.temporary_mb:.0f} MB",
        format_duration(seconds),
        format_duration(seconds / shape.rows * 1e6),
    ]


def measure_startup(options: RunOptions) -> None:
    pairs = [(_time_startup("without"), _time_startup("with")) for _attempt in range(STARTS)]
    baseline, loaded = map(statistics.median, zip(*pairs, strict=True))
    print_table(
        "Start-up",
        "From the end of Datasette’s own imports until its application is ready.",
        ["Without the plugin", "With it", "Added"],
        [
            [
                format_duration(baseline),
                format_duration(loaded),
                format_upper_target((loaded - baseline) * 1000, 30, " ms"),
            ]
        ],
    )


def _time_startup(mode: str) -> float:
    return float(subprocess.check_output([sys.executable, "-c", START, mode]))
