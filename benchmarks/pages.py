"""The report page, first and again, and saving its scores."""

import statistics
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support import add_reference

from .data import Shape, copy_shape, prepare_shape
from .measure import (
    RunOptions,
    format_duration,
    format_lower_target,
    format_upper_target,
    print_table,
    time_median,
    time_once,
)
from .peers import PEERS, list_peers, save_scores
from .server import start_server
from .summary import time_plain_summary

# Each is new to the server when it is timed.
VARIANTS = {
    "Another plane": ["_y=3", "_x=2&_y=3", "_x=3&_y=4"],
    "Scaling off": ["_scale=0", "_scale=0&_ddof=1", "_scale=0&_components=4"],
    "A column unticked": ["_exclude=x1", "_exclude=x2", "_exclude=x3"],
}
SAVES = 3
Rows = Iterator[list[str]]


def run_section(options: RunOptions) -> None:
    shape = prepare_shape("tall", options.scale)
    print_table(
        "Pages and saving",
        f"On {shape.title}, except for the penguins.",
        ["Work", "Ours", "Compared with", "Result"],
        chain(
            _time_first_page(shape), _time_later_pages(shape), _time_penguins(), _time_saving(shape)
        ),
    )


def _time_first_page(shape: Shape) -> Rows:
    summary = time_plain_summary(shape)
    with start_server(shape.path, cache_mb=0) as client:
        size = len(client.get(shape.build_url()))
        our_seconds = time_median(partial(client.get, shape.build_url()))
    compared = f"our summary, {format_duration(summary)}"
    yield [
        "The first report page",
        format_duration(our_seconds),
        compared,
        format_upper_target(our_seconds / summary, 1.5),
    ]
    yield ["Its size", "", "", format_upper_target(size / 1000, 500, " KB")]


def _time_later_pages(shape: Shape) -> Rows:
    peer = min(PEERS[name](shape)[0] for name in list_peers(shape))
    with start_server(shape.path) as client:
        client.get(shape.build_url())
        for task, queries in VARIANTS.items():
            our_seconds = statistics.median(
                time_once(partial(client.get, shape.build_url("", q))) for q in queries
            )
            compared = f"the fastest peer’s fit, {format_duration(peer)}"
            yield [
                task,
                format_duration(our_seconds),
                compared,
                format_lower_target(peer / our_seconds, 4),
            ]
        our_seconds, core = (
            time_median(partial(client.get, path)) for path in (shape.build_url(), shape.page)
        )
    yield _compare_with_table_page("The same URL again", our_seconds, core)


def _time_penguins() -> Rows:
    with TemporaryDirectory() as directory:
        path = add_reference(Path(directory) / "birds.db", "penguins")
        with start_server(path, cache_mb=0) as client:
            pages = ("/birds/penguins/-/pca", "/birds/penguins")
            our_seconds, core = (time_median(partial(client.get, page)) for page in pages)
    yield _compare_with_table_page("The penguins’ page, uncached", our_seconds, core)


def _compare_with_table_page(task: str, our_seconds: float, core: float) -> list[str]:
    compared = f"Datasette’s table page, {format_duration(core)}"
    return [
        task,
        format_duration(our_seconds),
        compared,
        format_upper_target(our_seconds / core, 2),
    ]


def _time_saving(original: Shape) -> Rows:
    times = []
    with copy_shape(original) as shape:
        with start_server(shape.path) as client:
            for attempt in range(SAVES):
                client.get(shape.build_url("", "_components=5"))
                body = {"table": f"ours_{attempt}"}
                times.append(
                    time_once(partial(client.post, shape.build_url("/save", "_components=5"), body))
                )
        peer = statistics.median(
            time_once(partial(save_scores, shape, f"theirs_{attempt}")) for attempt in range(SAVES)
        )
    our_seconds = statistics.median(times)
    compared = f"ADBC read + scikit-learn + ADBC ingest, {format_duration(peer)}"
    yield [
        "Saving 5 scores after the report",
        format_duration(our_seconds),
        compared,
        format_lower_target(peer / our_seconds, 2),
    ]
